/* What the configuration says to the scheduler. */
#ifndef JOBS_MODEL_SETTINGS_H
#define JOBS_MODEL_SETTINGS_H

#include <stddef.h>

#include "proto/limits.h"
#include "proto/names.h"
#include "store/database.h"

enum hook {
	HOOK_FAILURE,
	HOOK_FINISH,
	HOOK_COUNT,
};

/* A hook is a list of these that ends with NULL. An empty text stands for none. */
enum hook_part {
	HOOK_TEXT,
	HOOK_DIRECTORY,
};

struct queue_settings {
	char *name;
	int64_t slots;		  /* zero for no limit; negative if not given */
	int64_t interval;	  /* likewise */
	char **launcher;	  /* ended by NULL, or NULL */
	char **hooks[HOOK_COUNT]; /* each NULL if not given */
};

/* What each process of a worker holds. Unused bytes are zero. */
struct worker_needs {
	size_t count;
	struct worker_need {
		char resource[MAX_NAME_SIZE + 1];
		uint64_t amount;
	} list[MAX_NEEDS];
};

struct worker_limits {
	uint32_t processes;
	bool idempotent;
	struct worker_needs needs;
	uint64_t max_jobs; /* zero for no limit, as is the next */
	uint64_t max_memory;
	int64_t start_timeout;
	int64_t idle_timeout; /* or FOREVER, and then it starts with the daemon */
};

struct worker_settings {
	char *name;
	char **command; /* ended by NULL */
	struct worker_variables {
		char **list; /* likewise, or NULL */
		size_t count;
	} environment;
	char *directory;
	struct worker_limits limits;
};

/* It has either items or an amount. */
struct resource_settings {
	char *name;
	char **items; /* ended by NULL, or NULL */
	uint64_t amount;
	char *variable; /* or NULL */
};

struct job_settings {
	uint32_t slots; /* of the queue for commands */
	struct queue_settings *queues;
	size_t queue_count;
	char **hooks[HOOK_COUNT];
	uint64_t memory;
	struct resource_settings *resources;
	size_t resource_count;
	struct worker_settings *workers;
	size_t worker_count;

	Vix__Policy drain;
	int64_t drain_timeout;	/* or FOREVER */
	Vix__Policy drain_then; /* detach or interrupt */
	int64_t kill_grace;

	uint64_t max_queued;
	uint64_t max_log;
	struct retention retention;
};

/* Whether a resource, a queue or a worker may have this name. */
bool resource_name_check(const void *name, size_t size, struct problem *problem);
bool queue_name_check(const void *name, size_t size, struct problem *problem);
bool worker_name_check(const void *name, size_t size, struct problem *problem);

struct registry;

bool worker_name_is_free(const struct registry *registry, const char *name,
			 struct problem *problem);

#endif
