/*
 * One run of a handler, on the pool or on the loop, in the caller's memory. Everything here belongs
 * to the loop. Zero a call before its first use; after call_release it may begin again as it is.
 *
 *	call_begin -> [call_cancel | call_stop | call_withdraw] -> done -> call_release
 */
#ifndef HANDLERS_CALL_H
#define HANDLERS_CALL_H

#include <stdalign.h>

#include "base/cache.h"
#include "handlers/progress.h"
#include "handlers/registry.h"

enum call_outcome {
	CALL_COMPLETED, /* also if the handler gave its result in spite of its token */
	CALL_FAILED,
	CALL_CANCELLED,
	CALL_TIMED_OUT,
	CALL_STOPPED,
	CALL_WITHDRAWN,
};

struct call_identity {
	uint64_t job;
	uint32_t attempt;
};

/* Whoever began a call. What few handlers need is asked of it, to keep each call small. */
struct call_owner {
	/* Runs once, on the loop, never inside a function of this header. It may free the call. */
	void (*done)(struct vix_call *call);
	progress_function *progress;				       /* before `done` */
	struct call_identity (*identify)(const struct vix_call *call); /* on the handler's thread */
};

/* Only the owner and the payload's bytes are borrowed, until `done`. */
struct call_order {
	struct vix_context *context;
	const struct handler *handler;
	const void *payload;
	size_t payload_size;
	enum vix_priority priority;
	int64_t timeout;	 /* from when the handler begins; 0 or FOREVER for none */
	_Atomic uint32_t *begun; /* is set to 1 just before the handler; or NULL */
	const struct call_owner *owner;
};

enum {
	CALL_INLINE_SIZE = 128, /* a result up to this size never needs an allocation */
};

enum call_runner {
	CALL_RUNNER_NONE,
	CALL_RUNNER_WORK,
	CALL_RUNNER_FLOW,
};

/* What a worker touches follows the work, where the pool expects it, and is kept small. */
struct vix_call {
	/* These are private. */
	alignas(CACHE_LINE) const struct call_owner *owner;
	enum call_runner runner; /* which member of the union was used last */
	bool withdrawn;

	/* These two are valid from `done` until call_release. */
	int64_t started_at; /* wall time, which may be early; 0 if the handler never began */
	int64_t finished_at;

	union {
		struct vix_flow flow;
		struct vix_post refusal;
		struct vix_work work;
	};

	/* And so are these. */
	const char *error; /* a sentence if it failed, and otherwise NULL */
	uint8_t *result;   /* empty unless it completed */
	uint32_t result_size;
	enum call_outcome outcome;
	bool starved; /* it met a shortage of memory or descriptors */
	bool fatal;   /* the handler wants no retry */

	/* The rest is private. */
	bool result_is_allocated;
	bool has_relay; /* so that a call without one never touches the cache line of `relay` */
	uint32_t result_capacity;
	uint32_t payload_size;
	const void *payload;
	struct vix_context *context;
	const struct handler *handler;
	int64_t timeout;
	_Atomic uint32_t *begun;
	struct vix_token token;
	struct call_block *blocks;
	uint8_t bytes[2 * CALL_INLINE_SIZE]; /* a small payload, and then a small result */
	struct progress_relay *relay;
};

/* Work for the pool gathers until the end of the turn, or until vix_work_flush. */
void call_begin(struct vix_call *call, const struct call_order *order);

/*
 * These two set the token, to `cancelled` or to `stopped`; whichever comes first stands. A handler
 * that has not begun never does, and the outcome is then CALL_CANCELLED or CALL_STOPPED too.
 */
void call_cancel(struct vix_call *call);
void call_stop(struct vix_call *call);

/* True if it had neither begun nor been ended. It never begins, and ends as CALL_WITHDRAWN. */
bool call_withdraw(struct vix_call *call);

/* From call_begin until call_release. */
bool call_has_begun(const struct vix_call *call);

/* Frees what the call holds. Harmless if repeated, or if the call never began. */
void call_release(struct vix_call *call);

#endif
