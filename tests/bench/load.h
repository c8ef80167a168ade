/* The load loop that every server is driven by, and what it needs from each one's protocol. */
#ifndef BENCH_LOAD_H
#define BENCH_LOAD_H

#include <stddef.h>
#include <sys/types.h>

#include "tests/bench/workload.h"

/* The start of each payload, as far as that has room. The rest is a fixed pattern. */
struct stamp {
	uint32_t client; /* tells a peer's worker where to send the answer */
	uint32_t serial;
	int64_t task; /* tells the plugin how long to compute */
};

struct client {
	const struct shape *shape;
	uint32_t number;
	void *connection; /* the protocol's own */
	uint64_t sent;
	uint64_t answered;
	uint64_t serials; /* the sum of those that were sent and have not come back */
};

struct protocol {
	/* Starts the server, and returns when it listens. If `held`, its jobs stay queued. */
	pid_t (*start)(const struct shape *shape, bool held);
	void (*connect)(struct client *client);
	/* Adds one job to what `exchange` will write. */
	void (*send)(struct client *client, const void *payload);
	/* Writes, and waits for answers. Each goes to client_returned or client_accepted. */
	void (*exchange)(struct client *client);
	/* Waits until so many jobs have finished, and checks that no more did. */
	void (*settle)(uint64_t jobs);
};

extern const struct protocol beanstalk_protocol;
extern const struct protocol gearman_protocol;
extern const struct protocol redis_protocol;
extern const struct protocol vixd_protocol;
extern const struct protocol vixd_worker_protocol; /* its jobs go to a worker written in C */

/* The answer to a `submit`, which is checked, and to any other verb. */
void client_returned(struct client *client, const void *payload, size_t size);
void client_accepted(struct client *client);

/* Fails unless these are the bytes of some job. */
struct stamp payload_check(const void *payload, size_t size);

/* Starts a server, and leaves `jobs` queued in it. Records the memory that each takes. */
pid_t load_backlog(const struct protocol *protocol, const struct shape *shape);

measure_function measure_calls;
measure_function measure_memory;

#endif
