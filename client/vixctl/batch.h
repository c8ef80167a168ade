/* The jobs of one `map`: which are still out, and what became of the others. */
#ifndef VIXCTL_BATCH_H
#define VIXCTL_BATCH_H

#include <sys/queue.h>
#include <vix/client.h>

#include "client/vixctl/events.h"

enum {
	LISTED_FAILURES = 10
};

struct batch_failure {
	uint64_t id;
	uint64_t position; /* among the items */
	int code;
	char *description;
};

/* It starts zeroed. */
struct batch {
	bool prints_ids; /* its futures end with an id, not with an outcome */
	LIST_HEAD(, batch_job) outstanding;
	uint64_t posted, accepted, ended;
	uint64_t completed, cancelled, failed;
	struct batch_failure failures[LISTED_FAILURES]; /* the earliest items, in order */
	char *error; /* the first that the daemon or library gave */
	int error_code;
};

void batch_add(struct batch *batch, struct vixc_future *future);

/* Cancels each job that is known by now and has not been cancelled so urgently. */
void batch_cancel(struct batch *batch, struct vixc_client *client, enum urgency urgency);

/* Lists the failures, and returns the exit code. */
int batch_report(const struct batch *batch);

/* Jobs that are still out go on unwatched. */
void batch_release(struct batch *batch);

#endif
