/* From the daemon's replies to messages and exit codes. Each int here is an exit code. */
#ifndef VIXCTL_REPLY_H
#define VIXCTL_REPLY_H

#include <vix/client.h>

#include "base/cleanup.h"
#include "client/vixctl/values.h"

DEFINE_CLEANUP(struct vixc_reply *, vixc_reply_free)
#define SCOPED_REPLY CLEANUP(vixc_reply_free_scoped) struct vixc_reply

/* Awaits a request that waits for no job, so that a daemon which hangs does not hang vixctl. */
struct vixc_reply *ask(struct vixc_future *future);

/* Says the reply's error, if it has one. */
int report_error(const struct vixc_reply *reply);

/* Asks, when only success matters. */
int report_request(struct vixc_future *future);

/* Says the first refusals in a tally, and prints its count if that is wanted. */
int report_tally(struct vixc_future *future, bool print_count);

/* The same, for a reply that has come. */
int report_changes(const struct vixc_reply *reply, bool print_count);

/* Says what is noted of the job's last attempt, such as a process that was left running. */
void report_note(const struct vixc_reply *reply);

/* The same, and why the job did not complete, unless its own exit code says enough. */
int report_outcome(const struct vixc_reply *reply);

/* The same, having written what a call returned. */
int report_result(const struct vixc_reply *reply);

/* To standard output, unbuffered. */
int write_payload(const struct vixc_reply *reply);

/* The id in a list of at most one; or 0, which is the newest job. */
int single_id(const struct id_list *list, uint64_t *id);

/* The same, but asks which job is the newest. */
int single_id_or_newest(struct vixc_client *client, const struct id_list *list, uint64_t *id);

#endif
