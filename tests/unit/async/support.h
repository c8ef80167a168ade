/* Each test gets a fresh context with one worker. */
#ifndef TESTS_ASYNC_SUPPORT_H
#define TESTS_ASYNC_SUPPORT_H

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vix/async.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/runner.h"

#define OK(call) ck_assert_int_eq(call, VIX_OK)
#define FAILS(call, name) ck_assert_int_eq(call, VIX_ERROR_##name)

/* Runs the loop until the operation has called `note`, which it must do once, with this error. */
#define ENDS(op, expected) ck_assert_int_eq(await(op), expected)

extern struct vix_context *context;
void replace_context(struct vix_context_options options);

/* A callback that records its operation, and ends the run. */
void note(struct vix_op *op, enum vix_error error);
int times_noted(const struct vix_op *op);
int place_noted(const struct vix_op *op); /* from 0 */
enum vix_error await(struct vix_op *op);

/* Runs what is ready, and what that makes ready, for a few turns. */
void take_turns(void);

/* Runs the loop for a while. It is for showing that something does not happen. */
void run_for(int64_t duration);

/* A string that callbacks add to, to show their order. */
extern char trace[256];
void add_to_trace(char letter);

struct letter {
	char letter;
	struct vix_post post;
	struct vix_deferred deferred;
	struct vix_timer timer;
};

void trace_post(struct vix_post *post);
void trace_timer(struct vix_timer *timer);

/* CPU work that holds its worker until the gate is opened, and then returns its token's state. */
struct gate {
	struct vix_work work;
	sem_t entered, opened;
};

void gate_enter(struct gate *gate, struct vix_token *token); /* returns once it is running */
void gate_open(struct gate *gate);
enum vix_error do_nothing(struct vix_work *work, struct vix_token *token);

/* The loop on a thread of its own. The first returns once it is running. */
void start_loop_thread(void);
void join_loop_thread(void);

struct pair {
	struct vix_socket *near;
	int far; /* blocking */
};

struct pair make_pair(void);
struct vix_address loopback(void);
struct vix_address address_of(const struct vix_socket *socket);
struct vix_socket *make_listener(struct vix_address address);
struct vix_socket *make_udp(void);

/* A name server that the context asks in place of the system's. It answers nothing by itself. */
struct vix_socket *make_name_server(void);

/* The loop's system calls so far. */
struct calls {
	atomic_int epoll_ctl, epoll_wait, sleeps, naps, recvmsg, timerfd_settime;
};

extern struct calls calls;

#endif
