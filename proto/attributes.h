/* What a command inherits from its submitter's process, as a child would. */
#ifndef PROTO_ATTRIBUTES_H
#define PROTO_ATTRIBUTES_H

#include <sched.h>
#include <sys/resource.h>

#include "base/problem.h"
#include "proto/arena.h"
#include "proto/vix.pb-c.h"

enum {
	LIMIT_COUNT = 16, /* RLIMIT_CPU to RLIMIT_RTTIME */
	MAX_CPUS = 8192,  /* that Linux can be built for */

	/* IOPRIO_WHO_PROCESS, which only the headers of Linux 5.15 and later have. */
	IO_PRIORITY_OF_THREAD = 1,
};

/* Which Linux keeps for each thread. */
struct scheduling {
	int niceness;
	int io_priority;
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
};

struct attributes {
	rlim_t soft_limits[LIMIT_COUNT];
	struct scheduling scheduling;
};

/* Of the calling thread. These fail with errno. */
bool scheduling_read(struct scheduling *scheduling);
bool attributes_read(struct attributes *attributes);

/* The message is in the arena. NULL if that is exhausted. */
Vix__Attributes *attributes_encode(const struct attributes *attributes, struct arena *arena);

/* Refuses a message that says what cannot be. */
bool attributes_decode(struct attributes *attributes, const Vix__Attributes *message,
		       struct problem *problem);

#endif
