#include "keeper/daemon/io_thread.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/thread.h"

STAILQ_HEAD(io_tasks, io_task);

struct io_thread {
	struct vix_context *context;
	pthread_t thread;
	struct vix_post post;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct io_tasks waiting; /* the first stays here while it runs */
	struct io_tasks finished;
	bool posted;
	bool stopped;
	bool joined;
};

static void destroy(struct io_thread *thread)
{
	pthread_cond_destroy(&thread->changed);
	pthread_mutex_destroy(&thread->lock);
	free(thread);
}

/* A `done` may stop the thread, whose memory this then frees. */
static void on_post(struct vix_post *post)
{
	struct io_thread *thread = CONTAINER_OF(post, struct io_thread, post);
	struct io_task *task;

	pthread_mutex_lock(&thread->lock);
	while (!thread->stopped && (task = STAILQ_FIRST(&thread->finished))) {
		STAILQ_REMOVE_HEAD(&thread->finished, link);
		pthread_mutex_unlock(&thread->lock);
		if (task->done)
			task->done(task);
		pthread_mutex_lock(&thread->lock);
	}
	thread->posted = false;
	pthread_mutex_unlock(&thread->lock);
	if (thread->joined)
		destroy(thread);
}

/* Called with the lock, which it gives up meanwhile. */
static void run_task(struct io_thread *thread, struct io_task *task)
{
	pthread_mutex_unlock(&thread->lock);
	task->run(task);
	pthread_mutex_lock(&thread->lock);
	STAILQ_REMOVE_HEAD(&thread->waiting, link);
	STAILQ_INSERT_TAIL(&thread->finished, task, link);
	pthread_cond_signal(&thread->changed);
	if (!thread->posted && !thread->stopped) {
		thread->posted = true;
		vix_post(thread->context, &thread->post, on_post);
	}
}

static void *run_thread(void *data)
{
	struct io_thread *thread = data;

	pthread_setname_np(pthread_self(), "vixd-keepers");
	pthread_mutex_lock(&thread->lock);
	while (!thread->stopped) {
		if (STAILQ_EMPTY(&thread->waiting))
			pthread_cond_wait(&thread->changed, &thread->lock);
		else
			run_task(thread, STAILQ_FIRST(&thread->waiting));
	}
	pthread_mutex_unlock(&thread->lock);
	return NULL;
}

struct io_thread *io_thread_new(struct vix_context *context)
{
	struct io_thread *thread = malloc(sizeof(*thread));

	if (!thread)
		return NULL;
	*thread = (struct io_thread){
		.context = context,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.waiting = STAILQ_HEAD_INITIALIZER(thread->waiting),
		.finished = STAILQ_HEAD_INITIALIZER(thread->finished),
	};

	int error = thread_start(&thread->thread, run_thread, thread);

	if (!error)
		return thread;
	destroy(thread);
	errno = error;
	return NULL;
}

void io_thread_submit(struct io_thread *thread, struct io_task *task, io_function *run,
		      io_function *done)
{
	*task = (struct io_task){.run = run, .done = done};
	pthread_mutex_lock(&thread->lock);
	STAILQ_INSERT_TAIL(&thread->waiting, task, link);
	pthread_cond_signal(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
}

bool io_thread_stop(struct io_thread *thread, int64_t deadline)
{
	const struct timespec end = clock_timespec(deadline);

	if (!thread)
		return true;
	pthread_mutex_lock(&thread->lock);
	while (!STAILQ_EMPTY(&thread->waiting) && clock_monotonic() < deadline)
		pthread_cond_clockwait(&thread->changed, &thread->lock, CLOCK_MONOTONIC, &end);

	const bool idle = STAILQ_EMPTY(&thread->waiting);

	thread->stopped = true;
	pthread_cond_signal(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
	if (!idle)
		return false;
	pthread_join(thread->thread, NULL);
	thread->joined = true;
	if (!thread->posted)
		destroy(thread);
	return true;
}
