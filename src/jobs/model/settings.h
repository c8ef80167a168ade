/* What the configuration says to the scheduler. */
#ifndef JOBS_MODEL_SETTINGS_H
#define JOBS_MODEL_SETTINGS_H

#include <stddef.h>

#include "proto/names.h"
#include "store/database.h"

struct queue_settings {
	char *name;
	int64_t slots;	 /* zero for no limit; negative if not given */
	char **launcher; /* ended by NULL, or NULL */
};

struct job_settings {
	uint32_t slots; /* of the queue for commands */
	struct queue_settings *queues;
	size_t queue_count;

	Vix__Policy drain;
	int64_t drain_timeout;	/* or FOREVER */
	Vix__Policy drain_then; /* detach or interrupt */
	int64_t kill_grace;

	uint64_t max_queued;
	uint64_t max_log;
	struct retention retention;
};

/* Whether a queue may have this name. */
bool queue_name_check(const void *name, size_t size, struct problem *problem);

#endif
