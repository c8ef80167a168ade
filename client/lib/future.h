/*
 * One request, from the call that makes it until its reply is freed.
 *
 *	NEW --> HELD <--> SENT <--> DEFERRED
 *	 |       |         |           |
 *	 +-------+---------+-----------+--> ENDED --> DUE, if it has a callback --> a spare
 *
 * HELD: until a daemon has said who it is. SENT: the connection's, whether or not it has been
 * written. DEFERRED: until this daemon can take it, or else HELD for the next.
 */
#ifndef CLIENT_LIB_FUTURE_H
#define CLIENT_LIB_FUTURE_H

#include <sys/queue.h>
#include <vix/client.h>

#include "base/macros.h"
#include "base/problem.h"
#include "proto/arena.h"
#include "proto/vix.pb-c.h"

enum stage {
	STAGE_NEW,
	STAGE_HELD,
	STAGE_SENT,
	STAGE_DEFERRED,
	STAGE_ENDED,
	STAGE_DUE,
};

enum trait {
	/* What kind of request it is. */
	TRAIT_CHANGES = 1 << 0,	    /* once it is written, only its reply tells what happened */
	TRAIT_RESUMES = 1 << 1,	    /* the next daemon may be asked the same */
	TRAIT_DURABLE = 1 << 2,	    /* a job that the daemon has yet to acknowledge */
	TRAIT_INHERITS = 1 << 3,    /* it has the caller's environment, which is not for others */
	TRAIT_HAS_RESULT = 1 << 4,  /* a call whose payload the daemon keeps */
	TRAIT_AWAITS_EXIT = 1 << 5, /* it ends with the connection, not with its reply */
	TRAIT_ANSWERED = 1 << 6,    /* its outcome has come, and what follows leaves that alone */
	TRAIT_READS_FILE = 1 << 7,  /* it may take output from the daemon's file */

	/* What its reply holds. */
	WANTS_ID = 1 << 8,
	WANTS_OUTCOME = 1 << 9,
	WANTS_STATUS = 1 << 10,
	WANTS_OUTPUT = 1 << 11,
	WANTS_TALLY = 1 << 12,
	WANTS_PAGE = 1 << 13,
	WANTS_QUEUES = 1 << 14,
	WANTS_HANDLERS = 1 << 15,
	WANTS_METRICS = 1 << 16,
	WANTS_DAEMON = 1 << 17,
	WANTS_EVENTS = 1 << 18,
};

struct callback {
	vixc_callback *function;
	void *context;
};

struct vixc_future {
	struct vixc_reply reply;
	struct vixc_client *client;
	TAILQ_ENTRY(vixc_future) link;
	enum stage stage;
	unsigned traits;
	uint32_t tag;	  /* zero unless the daemon owes it a reply */
	bool handed_over; /* by vixc_then or vixc_discard, so the library frees it */
	uint64_t offset;  /* of its frame in the connection's stream */
	uint32_t frame_size;
	int64_t deadline;	 /* of a wait with a timeout, on the monotonic clock */
	int64_t check_at;	 /* when the client acts on any timeout; or zero */
	uint64_t reads_at_probe; /* the client's read_count when it last probed the daemon */
	struct callback on_end;
	struct callback on_progress;

	uint8_t *packed; /* the request, while it may have to be sent */
	size_t packed_size;
	struct parcel *parcel; /* likewise */
	uint64_t serial;       /* rises in the order of making */
	uint64_t number;       /* of a post or handle, once it has been sent */
	int64_t first_sent_at; /* on CLOCK_BOOTTIME */
	int64_t give_up_at;    /* on an absent or draining daemon; zero for at once */
	bool was_written;      /* and has had no answer, so any later sending is a resend */
	bool in_doubt;	       /* and it may have had its effect */
	bool met_exit;	       /* a daemon went without taking it */

	struct transcript *transcript;
	struct arena arena; /* for the reply */
	char small[96];	    /* so that a small payload needs no allocation */
};

TAILQ_HEAD(future_list, vixc_future);

/* The body may move or end the future. */
#define FOR_EACH_FUTURE(future, list)                                       \
	for (struct vixc_future * following, *(future) = TAILQ_FIRST(list); \
	     (future) && (following = TAILQ_NEXT(future, link), true); (future) = following)

/* Without memory, the client's one future that has ended with that error. */
struct vixc_future *future_create(struct vixc_client *client, unsigned traits);

/* Among the stages before ENDED. A future that leaves SENT lets go of its tag. */
void future_move(struct vixc_future *future, enum stage stage);

/* Makes it the first that is HELD. */
void future_hold_first(struct vixc_future *future);

/* Replaces the traits of a future that has not ended. */
void future_set_traits(struct vixc_future *future, unsigned traits);

/* These keep a copy of the request, in place of any other. False without memory. */
bool future_keep_request(struct vixc_future *future, const Vix__Request *request);
bool future_keep_control(struct vixc_future *future, Vix__Control *control);

/* The request that it keeps. NULL without memory. */
Vix__Request *future_unpack_request(const struct vixc_future *future, struct arena *arena);

/* With its descriptors. */
void future_drop_request(struct vixc_future *future);

/* Sets `give_up_at`, unless an earlier setback has. */
void future_start_patience(struct vixc_future *future);

/*
 * After these the future may be gone, unless it is NEW. Whatever makes one that is in doubt fail,
 * its error is that the outcome is unknown.
 */
void future_end(struct vixc_future *future);
void future_fail(struct vixc_future *future, enum vixc_code code, const char *format, ...)
	PRINTF_LIKE(3);
void future_fail_for_memory(struct vixc_future *future);

/* For a request that could not be made: its arguments are invalid, unless memory ran out. */
void future_fail_to_encode(struct vixc_future *future, const struct problem *problem);

/* Calls the progress callback, if there is one. */
void future_show_progress(struct vixc_future *future, const struct vixc_reply *reply);

static inline bool future_is_discarded(const struct vixc_future *future)
{
	return future->handed_over && !future->on_end.function;
}

/* Whether it is a post, handle or submit, and its job is not known to have been accepted. */
static inline bool future_makes_job(const struct vixc_future *future)
{
	return future->traits & TRAIT_CHANGES && future->traits & (WANTS_ID | WANTS_OUTCOME) &&
	       !future->reply.id;
}

/* Runs the callbacks that are due now; those that become due meanwhile wait for the next turn. */
void futures_run_callbacks(struct vixc_client *client);

/* For a closed client: runs every callback, and frees the client if no future is left. */
void futures_wind_up(struct vixc_client *client);

#endif
