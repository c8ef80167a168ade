/* What a keeper tells its daemon about the execution, and what it has told so far. */
#ifndef KEEPER_PROCESS_REPORTER_H
#define KEEPER_PROCESS_REPORTER_H

#include "keeper/process/execution.h"
#include "keeper/process/link.h"

/* It starts zeroed but for the first two members. */
struct reporter {
	const struct execution *execution;
	struct link *link;

	bool watched;	/* the daemon wants to hear of the next output */
	bool was_brief; /* the last command */

	/* As last reported on this connection. */
	bool ended;
	uint64_t visible_output;
	uint64_t usage_changes;
	char remark[REMARK_SIZE];
	pid_t process_id;
	int64_t process_id_at; /* when a change of that is to be reported, or FOREVER */
};

/* For a new order or a new connection, of which nothing has been reported. */
void reporter_reset(struct reporter *reporter);

/* For a worker's next call, whose output starts from nothing. */
void reporter_reset_output(struct reporter *reporter);

void reporter_send_hello(struct reporter *reporter);
void reporter_send_unstarted(struct reporter *reporter, const struct problem *cause);
void reporter_send_ended(struct reporter *reporter, bool retiring);

/* For an active execution: what has changed since the last reports. */
void reporter_send_changes(struct reporter *reporter);

#endif
