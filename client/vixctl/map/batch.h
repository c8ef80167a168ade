/* The jobs of one `map`: which are outstanding, and what became of the others. */
#ifndef VIXCTL_MAP_BATCH_H
#define VIXCTL_MAP_BATCH_H

#include <sys/queue.h>
#include <vix/client.h>

#include "client/vixctl/events.h"
#include "client/vixctl/map/id_set.h"
#include "client/vixctl/map/printer.h"

enum {
	LISTED_FAILURES = 10
};

struct batch_failure {
	uint64_t id;
	uint64_t position; /* among the items */
	int code;
	char *description;
};

/* It starts zeroed. Its callbacks may run until the client is closed, and it must last as long. */
struct batch {
	bool prints_ids; /* its futures end with an id, not with an outcome */
	bool of_calls;
	LIST_HEAD(, batch_job) outstanding;
	uint64_t posted, accepted, ended;
	uint64_t unanswered; /* of the outstanding, those without an id */
	uint64_t joined; /* of the outstanding, those that a key found and that we did not make */
	uint64_t completed, cancelled, failed;
	struct id_set ids, made_ids, failed_ids;
	struct batch_failure failures[LISTED_FAILURES]; /* the earliest items, in order */
	struct {
		uint64_t id, position;
	} differing; /* the first job that was joined though it is not the same */
	char *error; /* the first that the daemon or library gave */
	int error_code;
};

static inline uint64_t batch_outstanding(const struct batch *batch)
{
	return batch->posted - batch->ended;
}

/* The printout, unless it is NULL, is given the outcome. */
void batch_add(struct batch *batch, struct vixc_future *future, struct printout *printout);

/* Cancels each job of our making that is known by now and has not been cancelled so urgently. */
void batch_cancel(struct batch *batch, struct vixc_client *client, enum urgency urgency);

/* The same, of those that are not running. */
void batch_withdraw(struct batch *batch, struct vixc_client *client);

/* "job 7" or "jobs 3,5-9", of them all or of those outstanding. For the caller to free. */
char *batch_name_jobs(const struct batch *batch);
char *batch_name_outstanding(const struct batch *batch);

/* Lists the failures, and returns the exit code. */
int batch_report(const struct batch *batch);

#endif
