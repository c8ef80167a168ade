/* Jobs and queues in words. Strings are the caller's to free, and may need escaping for display. */
#ifndef VIXCTL_DESCRIBE_H
#define VIXCTL_DESCRIBE_H

#include <vix/client.h>

/* Words that end with NULL, quoted so that bash reads back the same bytes. Needs no escaping. */
char *describe_words(const char *const *words);

/* For a crowded line: the quoted command, with "sh" for /bin/sh, or "call NAME". */
char *describe_work(const struct vixc_status *status);

/* What follows "job 7": "failed with exit code 3", "was skipped: job 6 failed". */
char *describe_outcome(const struct vixc_status *status);

/* What to add to the job's error: "; for shell text use --shell", or "". Not to be freed. */
const char *error_advice(const struct vixc_status *status);

/* The exit codes that are not retried: "2,64-78". */
char *describe_fatal_codes(const struct vixc_options *options);

#define MISSING_OUTPUT_CAUSES "passed max-log, met a full disk or was removed"

/* The exit code or the signal's name; "" if there is neither, or no attempt. */
struct vixc_name describe_ending(const struct vixc_attempt *attempt);

/* How long it ran, or has run so far. */
int64_t attempt_duration(const struct vixc_attempt *attempt, int64_t now);

/* An escape sequence, or NULL. */
const char *state_colour(enum vixc_state state);

#define COLOUR_RESET "\033[0m"

#endif
