/*
 * The store thread: the loop hands it tasks and never waits for the disk.
 *
 * Tasks run in the order given. All the writes that have gathered share one transaction and one
 * sync, and `done` is called on the loop, in the same order, only after that sync. A read sees
 * every write given before it and none given after.
 *
 * While writes fail, those with a STORE_KEEP_TRYING mode are held, in order, and retried; reads go
 * on, and see what is on disk. But a write whose `run` fails with a problem that has no errno is
 * itself at fault: it is undone and fails alone, whatever its mode.
 *
 * A write that calls database_request_scrub is committed in its turn, but is done only when the
 * scrub is, so later tasks may be done before it.
 */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include <sys/queue.h>
#include <vix/async.h>

#include "store/database.h"

enum store_mode {
	STORE_READ,	    /* needs no transaction; may read job output instead of the database */
	STORE_WRITE,	    /* fails if it, or any write before it, cannot be committed now */
	STORE_WRITE_LAZILY, /* the same, but waits a few milliseconds for another task's sync */
	STORE_KEEP_TRYING,  /* is tried until it is committed or the store is abandoned */
	STORE_KEEP_TRYING_LAZILY,
};

struct store_failure {
	struct problem problem;
	bool uncertain; /* the sync failed, so the write may yet turn up after a crash */
};

/* The caller owns it, and leaves it and all that `run` reads alone until `done` is called. */
struct store_task {
	/*
	 * On the store thread. A write may be run again after a rollback, so it starts afresh each
	 * time. NULL makes a barrier: a task that only waits for those before it.
	 */
	bool (*run)(struct store_task *task, struct database *database, struct problem *problem);
	/* On the loop, exactly once, never inside store_submit. The failure is NULL on success. */
	void (*done)(struct store_task *task, const struct store_failure *failure);
	enum store_mode mode;

	/* Private. */
	bool awaits_scrub;
	STAILQ_ENTRY(store_task) link;
	const struct store_failure *failure;
};

struct store;

/* Borrows the database, which only the thread may use until store_free has returned. */
struct store *store_new(struct vix_context *context, struct database *database,
			struct problem *problem);

/* Cannot fail. The tasks of one turn of the loop reach the thread together, as that turn ends. */
void store_submit(struct store *store, struct store_task *task);

/* Whether the task may still be changed: it was the last submitted, and is still on the loop. */
bool store_may_amend(const struct store *store, const struct store_task *task);

/* Lazy writes that were given so far wait no longer. */
void store_hurry(struct store *store);

/* Whether the thread spins for more tasks for a moment before it sleeps. At first it does not. */
void store_set_spinning(struct store *store, bool spinning);

/* Why writes are failing, or NULL. The store finds out by itself when they work again. */
const char *store_trouble(const struct store *store);

/* Calls back on the loop whenever store_trouble changes between NULL and a text. */
void store_on_trouble(struct store *store, void (*changed)(void *data), void *data);

/* From now on no write is retried more than once, and a scrub gets one more step. */
void store_abandon(struct store *store);

/* Abandons, runs what is left, calls its `done` functions and joins the thread. Accepts NULL. */
void store_free(struct store *store);

#endif
