/* What is measured, and on which systems. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <stdbool.h>
#include <stdint.h>

enum verb {
	VERB_SUBMIT,
	VERB_POST,
	VERB_HANDLE,
};

/* The numbers of a workload. The command line can change each. */
struct shape {
	enum verb verb;
	const char *handler; /* of the benchmark's plugin; NULL for echo */
	uint64_t payload;    /* bytes */
	int64_t task;	     /* how long each task, or the plugin's handler, computes */
	uint64_t clients;    /* connections, or a pool's producers */
	uint64_t window;     /* requests in flight on each connection */
	uint64_t jobs;	     /* the most that a run makes; 0 for no bound */
	int64_t duration;    /* after which a run of calls makes no more */
	bool blocking;	     /* a peer's clients and worker never spin */
	bool busy;	     /* another process spins on each core */
};

struct system {
	const char *name;
	const char *program; /* that a peer needs: on PATH, or a module of the build */
	const char *package; /* Debian's, for that program */
	bool yardstick;	     /* it does less, so it is shown but is never the best peer */
	union {
		const struct protocol *protocol;
		const struct script *script;
		const struct drainer *drainer;
		const struct pool_driver *pool; /* NULL for the one in the module */
	};
};

/*
 * One run, as trial.h describes. It records at least one figure; systems are ranked by the first.
 */
typedef void measure_function(const struct system *system, const struct shape *shape);

enum {
	MAX_SYSTEMS = 4,
};

struct workload {
	const char *name;
	measure_function *measure;
	const struct system *systems[MAX_SYSTEMS]; /* ours first */
	struct shape shape;
};

/* Each list ends with a workload that has no name. */
extern const struct workload main_workloads[];
extern const struct workload wide_workloads[];

#endif
