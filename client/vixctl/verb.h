/* Each verb is a file under verbs/ with one descriptor, for dispatch, help and completion. */
#ifndef VIXCTL_VERB_H
#define VIXCTL_VERB_H

#include <vix/client.h>

#include "client/vixctl/values.h"

/* A list of these ends with a zeroed one. */
struct verb_option {
	const char *name;
	char letter;
	const struct value_type *type; /* NULL for a flag, whose target is a bool */
	void *target;
	const char *help;
};

struct verb {
	const char *name;
	const char *usage;   /* its forms, one to a line */
	const char *summary; /* NULL hides the verb */
	const char *remarks; /* lines that its help adds, or NULL */
	const char *example;
	const char *known_as; /* words that people try for it, which earn a suggestion */
	const struct verb_option *options;

	/* Operands are read into the target. Those of a verb that starts jobs go to `run`. */
	const struct value_type *operand;
	void *operand_target;
	bool one_operand;
	bool selects; /* takes the options of selection.h */

	/* It takes the job options, then a command: only after --, if it has an operand too. */
	bool starts_jobs;

	/* Nothing is lost if SIGPIPE ends it, as it would end ls. */
	bool only_prints;

	/* Returns the exit code, having said why where that is due. The words end with NULL. */
	int (*run)(struct vixc_client *client, char **words);
};

/* In the order of the help. */
/* clang-format off */
#define FOR_EACH_VERB(DO) \
	DO(post) DO(submit) DO(handle) DO(map) DO(list) DO(show) DO(logs) DO(wait) \
	DO(result) DO(events) DO(edit) DO(hold) DO(release) DO(cancel) DO(retry) DO(forget) DO(clear) \
	DO(queue) DO(pause) DO(resume) DO(handlers) DO(metrics) DO(reload) \
	DO(shutdown) DO(stop) DO(start) DO(help) DO(complete)
/* clang-format on */

#define DECLARE_VERB(name) extern const struct verb verb_##name;
FOR_EACH_VERB(DECLARE_VERB)

extern const struct verb *const verbs[]; /* ends with NULL */

/* A problem suggests the nearest. */
const struct verb *verb_find(const char *name, struct problem *problem);

#endif
