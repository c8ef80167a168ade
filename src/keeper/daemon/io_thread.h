/*
 * A thread for the calls that can block for long: spawning, the keepers' files, searches of /proc.
 * It is not the pool, whose threads may all be busy with calls. Tasks run one at a time, in order.
 */
#ifndef KEEPER_DAEMON_IO_THREAD_H
#define KEEPER_DAEMON_IO_THREAD_H

#include <sys/queue.h>
#include <vix/async.h>

struct io_thread;
struct io_task;
typedef void io_function(struct io_task *task);

/* It is lent from io_thread_submit until `done` begins. */
struct io_task {
	STAILQ_ENTRY(io_task) link;
	io_function *run, *done;
};

/* Sets errno on failure. */
struct io_thread *io_thread_new(struct vix_context *context);

/* Calls `run` on the thread and then `done`, which may be NULL, on the loop. */
void io_thread_submit(struct io_thread *thread, struct io_task *task, io_function *run,
		      io_function *done);

/*
 * Waits until every task has run, and frees the thread. No `done` follows. False if the monotonic
 * deadline came first: a task is then still running, and what it uses must never be freed.
 * Accepts NULL.
 */
bool io_thread_stop(struct io_thread *thread, int64_t deadline);

#endif
