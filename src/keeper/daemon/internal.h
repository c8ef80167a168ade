/*
 * What the parts of the daemon's side share:
 *
 *	keepers.c	the public functions, and the idle keepers
 *	assignment.c	the event that ends an assignment
 *	keeper.c	one keeper, while it starts and while it is connected
 *	hosts.c		what a keeper that hosts a worker has besides
 *	absent.c	one keeper without a connection: it is reached again, or found dead
 *	budget.c	how many keepers may have a descriptor
 *	adoption.c	which of an earlier daemon's attempts is where
 *	survivors.c	waiting for processes that no keeper has
 *
 * They run on the loop, and leave whatever can block to the I/O thread.
 */
#ifndef KEEPER_DAEMON_INTERNAL_H
#define KEEPER_DAEMON_INTERNAL_H

#include "keeper/daemon/channel.h"
#include "keeper/daemon/contact.h"
#include "keeper/daemon/hosts.h"
#include "keeper/daemon/io_thread.h"
#include "keeper/daemon/orphans.h"

#define RETRY_INTERVAL (10 * MILLISECOND)
#define WAKE_INTERVAL SECOND
#define PATIENCE (30 * SECOND) /* with a keeper that owes an answer */

struct assignment {
	LIST_ENTRY(assignment) in_list;
	struct keepers *keepers;
	struct keeper *keeper; /* NULL while no keeper is known to have the attempt */
	uint64_t id;
	uint32_t attempt;
	const struct keeper_events *events;
	void *owner;
	int64_t kill_grace;
	int64_t timeout_at; /* FOREVER if there is no timeout, or it is not known */
	int64_t suspended_at;
	char *remark;
	Keeper__Usage usage;
	uint32_t process_id;
	bool cannot_suspend; /* its keeper is of an older version */

	/* What the owner has asked for, to be sent on each new connection. */
	Vix__State end_state;
	bool force;
	bool watching;
	bool suspended;

	bool may_lack_record; /* so the lack of one does not prove that it never ran */
	bool needs_origin;    /* its outcome rests on the old `boot`, which must stay until then */
	bool decided;	      /* its event has come, or is on its way */

	/* Of a call to a worker. */
	const struct call_events *call_events;
	TAILQ_ENTRY(assignment) among_calls;
	size_t returned_size;

	/* For assignment_lose. */
	struct io_task task;
	Vix__Attempt lost;
};

/*
 *	STARTING --> CONNECTED --lost, or its turn is over--> ABSENT --> SWEEPING --> DEAD
 *	                 ^-------------reached again------------+  +------------------^
 */
enum keeper_state {
	KEEPER_STARTING, /* the I/O thread spawns it, and its channel keeps what is sent */
	KEEPER_CONNECTED,
	KEEPER_ABSENT,
	KEEPER_SWEEPING, /* it has died, and its job's processes are being killed */
	KEEPER_DEAD,	 /* only its files remain, until the attempt is released */
};

TAILQ_HEAD(keeper_queue, keeper);

struct hosting {
	uint64_t worker_id;		    /* zero if the keeper hosts none */
	const struct worker_events *events; /* NULL after the last, and for an adopted keeper */
	void *owner;
	int64_t kill_grace;
	bool serving; /* the worker has been ready */
	bool over;    /* it has gone */

	TAILQ_HEAD(call_list, assignment) calls; /* that are not released, the oldest first */
	size_t call_count;
	size_t held_bytes;
};

struct keeper {
	LIST_ENTRY(keeper) in_all;
	TAILQ_ENTRY(keeper) in_queue;
	struct keeper_queue *queue; /* the idle keepers, one of the budget's, or NULL */
	struct keepers *keepers;
	struct process_name name;
	enum keeper_state state;
	struct channel *channel;
	struct assignment *assignment;
	struct hosting hosting;

	bool adopted;  /* an earlier daemon started it */
	bool silent;   /* it is adopted, and has not said which attempt it has */
	bool fresh;    /* this is the connection that it was started with */
	bool greeted;  /* it has said hello, which it does before it reads an order */
	bool visible;  /* its id is valid here, which one from another container's is not */
	bool retiring; /* it gets no other order */
	bool budgeted; /* it counts against the budget */
	bool overdue;  /* give_up_at had passed when the timer last fired */
	bool killed;   /* for that reason */
	bool resting;  /* it is connected, and has no tick */
	int64_t idle_since;

	struct vix_timer timer;
	int64_t give_up_at; /* on an answer, or on the orphans */

	struct io_task task;
	struct contact contact; /* lent with the task */
	struct orphans orphans; /* lent to the sweep */
};

struct budget {
	size_t used, used_by_adopted;
	struct keeper_queue waiting;   /* adopted, for a turn to be connected */
	struct keeper_queue connected; /* adopted, the longest connected first */
	struct vix_timer timer;
};

/* One search of /proc serves all the keepers that have died meanwhile. */
struct sweep {
	struct orphans_list waiting, running;
	struct vix_timer timer;
	struct io_task task;
	bool busy; /* the timer or the task is pending */
};

struct adoption {
	LIST_HEAD(, assignment) unclaimed;
	enum origin origin;
	struct boot_file last;
	char started_there[200], maybe_started_there[200]; /* for ORIGIN_OTHER_MACHINE */
	size_t silent_count;
	size_t needing_origin;
	bool offered; /* every start in the store has been */
	bool settled;
	struct vix_deferred settle;
	struct io_task vouch, disclaim;
};

struct keepers {
	struct vix_context *context;
	struct keeper_events events;
	char *socket_path;
	struct io_thread *thread;
	struct directory directory;

	LIST_HEAD(, keeper) all;
	LIST_HEAD(, assignment) assignments; /* all but the unclaimed */
	struct keeper_queue idle;	     /* the longest idle first */
	struct vix_timer idle_timer;
	bool idle_timer_running;
	struct budget budget;
	struct sweep sweep;
	struct adoption adoption;
	LIST_HEAD(, survivors) survivors;
};

static inline bool keeper_is_host(const struct keeper *keeper)
{
	return keeper->hosting.worker_id != 0;
}

/* Whether some attempt of it has not been released. */
static inline bool keeper_is_assigned(const struct keeper *keeper)
{
	return keeper->assignment || keeper->hosting.call_count > 0;
}

/* ---- assignment.c ---- */

struct assignment *assignment_new(struct keepers *keepers, uint64_t id, uint32_t attempt,
				  void *owner);
void assignment_free(struct assignment *assignment);

/* Whether there is an assignment, and it is that attempt's. */
bool assignment_is(const struct assignment *assignment, uint64_t id, uint32_t attempt);

/* Each is the last thing that its caller does: the owner may release or free in the event. */
void assignment_end(struct assignment *assignment, const Vix__Attempt *attempt);
void assignment_return(struct assignment *assignment, const char *cause);
void assignment_withdraw(struct assignment *assignment); /* asked to end, and never sent */

/* For an attempt that left no result. The event comes later, so `cause` must last. */
void assignment_lose(struct assignment *assignment, int64_t started_at, const char *cause,
		     bool unconfirmed);

/* ---- keeper.c ---- */

/* Nothing happens to it before keeper_reach. */
struct keeper *keeper_new(struct keepers *keepers, struct process_name name);

/* A new keeper, which takes an order at once. Sets errno on failure. */
struct keeper *keeper_start(struct keepers *keepers);

/* Takes the socket from the keeper's contact. If that fails, the keeper is absent. */
void keeper_connect(struct keeper *keeper);
void keeper_disconnect(struct keeper *keeper);

/* Leaves the process and its files as they are. */
void keeper_free(struct keeper *keeper);

/* Moves it to the end of a queue, or out of any with NULL. */
void keeper_enqueue(struct keeper *keeper, struct keeper_queue *queue);

/* Unless it answers within that time, keeper_wake kills it. */
void keeper_expect(struct keeper *keeper, int64_t within);

/* Continues a keeper that may have been stopped. False if it was overdue, and has been killed. */
bool keeper_wake(struct keeper *keeper);
void keeper_kill(struct keeper *keeper);

/* Ends its rest, if it had one. */
void keeper_tick(struct keeper *keeper);

/* The order or the call has been sent. A timeout of zero is none. */
void keeper_assign(struct keeper *keeper, struct assignment *assignment, int64_t timeout,
		   int64_t kill_grace);

void keeper_send_plain(struct keeper *keeper, Keeper__Request__KindCase kind);
void keeper_send_end(struct keeper *keeper);
void keeper_send_watch(struct keeper *keeper);
void keeper_send_suspend(struct keeper *keeper);

/* Expects the end of its attempt by the timeout, if it has one. */
void keeper_expect_timeout(struct keeper *keeper);

/* Parts it from its assignment. Returns whether it can take another order; if not, it exits. */
bool keeper_unassign(struct keeper *keeper);
void keeper_dismiss(struct keeper *keeper);

/* ---- hosts.c ---- */

/* False for a report that means the same as from any keeper. */
bool hosting_take_report(struct keeper *keeper, const Keeper__Report *report);

/* Gives the worker's owner its last event, unless it has had that. */
void hosting_part(struct keeper *keeper, const char *cause);

/* Gives a silent keeper the adopted calls that its hello or its record names. */
void hosting_claim(struct keeper *keeper, const Keeper__Hosting *hosting);
void hosting_release(struct keeper *keeper, struct assignment *call);

/* These two accept NULL for the message. */
bool hosting_names(const Keeper__Hosting *hosting, const struct assignment *call);
void hosting_take_saved(struct keeper *keeper, const Keeper__Outcomes *saved);

/* NULL if there is none. */
struct assignment *hosting_first_undecided(const struct keeper *keeper);

/* ---- absent.c ---- */

/* Connects to an absent keeper, or finds out what it left. */
void keeper_reach(struct keeper *keeper);
void keeper_reach_after(struct keeper *keeper, int64_t delay);

/* Removes a dead keeper's files, and then frees it. */
void keeper_remove(struct keeper *keeper);

/* ---- budget.c ---- */

/* False if it must do without. An adopted keeper then waits, and gets keeper_reach in its turn. */
bool budget_take(struct keeper *keeper);
void budget_return(struct keeper *keeper);

/* It may be disconnected for the sake of those that wait. */
void budget_note_connected(struct keeper *keeper);

/* If it waits, it is the next. */
void budget_hurry(struct keeper *keeper);

/* ---- survivors.c ---- */

void survivors_forget(struct keepers *keepers, bool may_free);

/* ---- adoption.c ---- */

bool adoption_begin(struct keepers *keepers, const char *state_directory, struct problem *problem);

/* A silent keeper, or its record, has named its attempt. This gives it that assignment, if any. */
void adoption_claim(struct keeper *keeper, uint64_t id, uint32_t attempt,
		    const Keeper__Hosting *hosting);
struct assignment *adoption_take(struct keepers *keepers, uint64_t id, uint32_t attempt);
bool adoption_is_unclaimed(const struct keepers *keepers, uint64_t id, uint32_t attempt);

/* What some silent keeper had cannot be known. */
void adoption_doubt(struct keepers *keepers);

/* Decides an attempt that was running in another boot, as this record says. */
void adoption_lose(struct assignment *assignment, const Keeper__Record *record, int64_t started_at);

/* Has the attempts that no keeper claimed decided, as soon as that is possible. */
void adoption_settle_soon(struct keepers *keepers);

#endif
