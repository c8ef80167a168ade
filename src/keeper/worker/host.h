/*
 * A keeper that hosts a worker. The worker is its execution, from the order until the last process
 * has gone. Meanwhile the host hands it the daemon's calls, one at a time, and keeps each outcome
 * until that is released. All of these but host_start do nothing in any other keeper.
 */
#ifndef KEEPER_WORKER_HOST_H
#define KEEPER_WORKER_HOST_H

#include "keeper/process/execution.h"
#include "keeper/worker/feed.h"
#include "keeper/worker/ledger.h"
#include "keeper/worker/news.h"
#include "keeper/worker/parser.h"

/*
 *	STARTING --ready--> SERVING --either side closes--> EXITING --> OVER
 *	    |                  |                               |         ^
 *	    '------------------+--it has to be ended-----------+--> ENDING
 */
enum host_phase {
	HOST_NONE,
	HOST_STARTING,
	HOST_SERVING,
	HOST_EXITING,
	HOST_ENDING,
	HOST_OVER,
};

/* It starts zeroed but for the first two members. */
struct host {
	struct execution *execution;
	struct link *link;

	enum host_phase phase;
	int64_t limit;	  /* how long the phase or the call may take */
	int64_t limit_at; /* or FOREVER */
	int socket;	  /* to the worker, while it starts or serves */
	int64_t check_at; /* whether the worker still has its end of that */
	struct parser parser;
	struct feed feed;
	struct news news;
	struct ledger ledger;

	bool busy; /* with the last call in the ledger */
	bool attached;
	int64_t started_at;
	struct tail call_output; /* a copy, in case the call turns out not to have begun */

	bool was_ready;
	bool retiring;	      /* it gets no other call */
	Vix__State imposed;   /* if the keeper ends the worker: the state of its call */
	struct problem cause; /* why it does */

	uint64_t calls_left; /* zero for no limit, as in the next */
	uint64_t max_memory;
	int64_t measure_at;
};

void host_start(struct host *host, const struct execution_shared *shared,
		const Keeper__Order *order, struct arena *arena);

static inline bool host_is_used(const struct host *host)
{
	return host->phase != HOST_NONE;
}

/* One that cannot begin gets an outcome without a result. */
void host_call(struct host *host, const Keeper__Call *call);

/* Ends the call, if one is running, and with it the worker. The reason may be "". */
void host_end_call(struct host *host, Vix__State state, bool force, const char *reason);

/* The worker is to exit, after its call if it has one. */
void host_retire(struct host *host);

/* Tells a daemon that has just had its hello all that it may have missed. */
void host_repeat(struct host *host);

struct pollfd host_poll(const struct host *host);
int64_t host_next_time(const struct host *host);

/* After execution_advance and each request, with the events of host_poll if there were any. */
void host_advance(struct host *host, short events);

#endif
