/*
 * The store's thread, and the hand-over in each direction. A task goes from `gathered` on the loop
 * to the inbox, through the committer to the outbox, and to `arrived` on the loop: each time as a
 * whole list, under one lock.
 */
#include "store/store.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/spin.h"
#include "base/thread.h"
#include "store/committer.h"

#define LAZY_DELAY (3 * MILLISECOND)

/* Long enough for a reply to reach a client, and its next request to come back. */
#define SPIN_LIMIT (150 * MICROSECOND)

struct store {
	struct vix_context *context;
	pthread_t thread;

	/* The loop's. */
	struct task_list gathered;
	struct task_list arrived;
	const struct store_task *newest;
	bool gathered_urgent;
	struct vix_deferred hand_over;
	bool known_troubled;
	struct problem known_trouble;
	void (*trouble_changed)(void *data);
	void *trouble_data;
	bool delivering;
	bool freed; /* store_free has run; a pending post frees the memory */

	/* Under the lock. */
	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct task_list inbox;
	struct task_list outbox;
	atomic_bool urgent; /* the thread should look at once; it spins on this without the lock */
	int64_t lazy_until;
	bool abandoned;
	bool quitting;
	bool troubled;
	struct problem trouble;
	bool posted;
	struct vix_post post;

	/* The thread's. */
	struct committer committer;
	struct spin spin;
	atomic_bool spinning; /* the loop sets it */
};

static void destroy(struct store *store)
{
	pthread_cond_destroy(&store->wake);
	pthread_mutex_destroy(&store->lock);
	free(store);
}

/* ---- Completions, on the loop ---- */

/* Trouble is announced before the tasks that failed by it are completed. */
static void deliver(struct store *store)
{
	bool was_troubled = store->known_troubled;
	struct store_task *task;

	pthread_mutex_lock(&store->lock);
	STAILQ_CONCAT(&store->arrived, &store->outbox);
	store->known_troubled = store->troubled;
	if (store->troubled)
		store->known_trouble = store->trouble;
	pthread_mutex_unlock(&store->lock);

	if (store->known_troubled != was_troubled && store->trouble_changed)
		store->trouble_changed(store->trouble_data);
	while ((task = STAILQ_FIRST(&store->arrived))) {
		STAILQ_REMOVE_HEAD(&store->arrived, link);
		task_complete(task);
	}
}

static void on_post(struct vix_post *post)
{
	struct store *store = CONTAINER_OF(post, struct store, post);

	pthread_mutex_lock(&store->lock);
	store->posted = false;
	pthread_mutex_unlock(&store->lock);

	store->delivering = true;
	deliver(store);
	store->delivering = false;
	if (store->freed && !store->posted)
		destroy(store);
}

/* ---- The thread ---- */

static void publish(struct store *store)
{
	struct committer *committer = &store->committer;

	pthread_mutex_lock(&store->lock);

	bool news = !STAILQ_EMPTY(&committer->finished) || store->troubled != committer->troubled;
	bool post = news && !store->posted && !store->quitting;

	STAILQ_CONCAT(&store->outbox, &committer->finished);
	store->troubled = committer->troubled;
	if (committer->troubled)
		store->trouble = committer->trouble;
	store->posted |= post;
	pthread_mutex_unlock(&store->lock);
	if (post)
		vix_post(store->context, &store->post, on_post);
}

/* Empties the inbox, unless all in it is lazy and not yet due. False once the thread should end. */
static bool collect(struct store *store, int64_t now)
{
	pthread_mutex_lock(&store->lock);
	if (store->urgent || now >= store->lazy_until) {
		STAILQ_CONCAT(&store->committer.waiting, &store->inbox);
		store->committer.abandoned = store->abandoned;
		store->lazy_until = FOREVER;
		store->urgent = false;
	}

	bool quitting = store->quitting;

	pthread_mutex_unlock(&store->lock);
	return !quitting;
}

/* Does all that was collected, and then at most one step of what is due by the clock. */
static bool work(struct store *store, int64_t now)
{
	bool worked = false;
	bool had_tasks;

	do {
		had_tasks = !STAILQ_EMPTY(&store->committer.waiting);
		if (!committer_step(&store->committer, now))
			break;
		publish(store);
		worked = true;
	} while (had_tasks);
	return worked;
}

static bool is_urgent(void *data)
{
	struct store *store = data;

	return atomic_load_explicit(&store->urgent, memory_order_relaxed);
}

/* It may return early. */
static void sleep_until(struct store *store, int64_t deadline)
{
	pthread_mutex_lock(&store->lock);
	deadline = MIN(deadline, store->lazy_until);

	const struct timespec end = clock_timespec(deadline);

	if (!store->urgent && deadline == FOREVER)
		pthread_cond_wait(&store->wake, &store->lock);
	else if (!store->urgent)
		pthread_cond_timedwait(&store->wake, &store->lock, &end);
	pthread_mutex_unlock(&store->lock);
}

static void *run_thread(void *data)
{
	struct store *store = data;

	pthread_setname_np(pthread_self(), "vixd-store");
	while (collect(store, clock_monotonic())) {
		if (work(store, clock_monotonic()) && store->spinning &&
		    spin_until(&store->spin, is_urgent, store))
			continue;
		sleep_until(store, committer_rest(&store->committer, clock_monotonic()));
	}
	return NULL;
}

/* ---- Requests, on the loop ---- */

static void hand_over(struct store *store)
{
	bool wake = store->gathered_urgent;

	pthread_mutex_lock(&store->lock);
	STAILQ_CONCAT(&store->inbox, &store->gathered);
	if (store->gathered_urgent) {
		store->urgent = true;
	} else if (store->lazy_until == FOREVER) {
		store->lazy_until = clock_monotonic() + LAZY_DELAY;
		wake = true;
	}
	pthread_mutex_unlock(&store->lock);
	store->gathered_urgent = false;
	if (wake)
		pthread_cond_signal(&store->wake);
}

static void on_end_of_turn(struct vix_deferred *deferred)
{
	hand_over(CONTAINER_OF(deferred, struct store, hand_over));
}

void store_submit(struct store *store, struct store_task *task)
{
	if (STAILQ_EMPTY(&store->gathered))
		vix_defer(store->context, &store->hand_over, on_end_of_turn);
	task->failure = NULL;
	STAILQ_INSERT_TAIL(&store->gathered, task, link);
	store->newest = task;
	store->gathered_urgent |=
		task->mode != STORE_WRITE_LAZILY && task->mode != STORE_KEEP_TRYING_LAZILY;
}

bool store_may_amend(const struct store *store, const struct store_task *task)
{
	return !STAILQ_EMPTY(&store->gathered) && store->newest == task;
}

void store_hurry(struct store *store)
{
	store->gathered_urgent = true;
	vix_defer(store->context, &store->hand_over, on_end_of_turn);
}

void store_set_spinning(struct store *store, bool spinning)
{
	store->spinning = spinning;
}

const char *store_trouble(const struct store *store)
{
	return store->known_troubled ? store->known_trouble.text : NULL;
}

void store_on_trouble(struct store *store, void (*changed)(void *data), void *data)
{
	store->trouble_changed = changed;
	store->trouble_data = data;
}

void store_abandon(struct store *store)
{
	pthread_mutex_lock(&store->lock);
	store->abandoned = true;
	pthread_mutex_unlock(&store->lock);
	store_hurry(store);
}

/* ---- Start and end ---- */

static void init_wake(pthread_cond_t *wake)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(wake, &attributes);
	pthread_condattr_destroy(&attributes);
}

struct store *store_new(struct vix_context *context, struct database *database,
			struct problem *problem)
{
	struct store *store = calloc(1, sizeof(*store));

	if (!store) {
		problem_no_memory(problem);
		return NULL;
	}
	store->context = context;
	store->lazy_until = FOREVER;
	store->spin.limit = SPIN_LIMIT;
	STAILQ_INIT(&store->gathered);
	STAILQ_INIT(&store->arrived);
	STAILQ_INIT(&store->inbox);
	STAILQ_INIT(&store->outbox);
	committer_init(&store->committer, database);
	pthread_mutex_init(&store->lock, NULL);
	init_wake(&store->wake);
	errno = thread_start(&store->thread, run_thread, store);
	if (errno == 0)
		return store;
	problem_system(problem, "cannot start the store's thread");
	destroy(store);
	return NULL;
}

static void join_thread(struct store *store)
{
	pthread_mutex_lock(&store->lock);
	store->abandoned = true;
	store->quitting = true;
	store->urgent = true;
	pthread_mutex_unlock(&store->lock);
	pthread_cond_signal(&store->wake);
	pthread_join(store->thread, NULL);
}

/* The caller's thread does what is left, since each `done` may give another task. */
void store_free(struct store *store)
{
	if (!store)
		return;
	join_thread(store);
	store->trouble_changed = NULL;
	do {
		store->gathered_urgent = true;
		hand_over(store);
		collect(store, FOREVER);
		work(store, clock_monotonic());
		deliver(store);
	} while (!STAILQ_EMPTY(&store->gathered));
	vix_deferred_cancel(&store->hand_over);
	store->freed = true;
	if (!store->posted && !store->delivering)
		destroy(store);
}
