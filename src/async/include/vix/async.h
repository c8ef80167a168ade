/*
 * An event loop with timers, signals, sockets, names and a thread pool. See vix-async(3).
 *
 * Operations. A function that takes a struct vix_op either returns an error and does nothing, or
 * returns VIX_OK and calls `done` exactly once: on the loop, and never inside a call of yours.
 * `token` and `done` may be NULL. A token ends an operation with its reason, vix_op_cancel as
 * CANCELLED, a stopping service as STOPPED, and closing its socket as CLOSED.
 *
 * Ownership. You own each struct that is defined here, and zero it before its first use. You lend
 * it, with all else that you pass, until its callback begins; the callback may free it or use it
 * again. Using one that is still lent gives BUSY. Fields named `internal` are not yours.
 *
 * Threads. "The loop" is the thread inside vix_context_run or, while there is none, the one that
 * holds the context. Functions belong to the loop unless they say "Any thread".
 *
 * Times and durations are nanoseconds, or VIX_FOREVER.
 */
#ifndef VIX_ASYNC_H
#define VIX_ASYNC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <vix/error.h>
#include <vix/pool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The context */

struct vix_context;

struct vix_context_options {
	unsigned threads; /* of the pool; 0 for one on each usable core */
	int64_t spin;	  /* how long the loop may look for more work before it sleeps */
};

enum vix_context_state {
	VIX_CONTEXT_RUNNING,
	VIX_CONTEXT_STOPPING,
	VIX_CONTEXT_STOPPED,
};

/* In the order in which a shutdown stops them. */
enum vix_service {
	VIX_SERVICE_NETWORK,
	VIX_SERVICE_SIGNALS,
	VIX_SERVICE_TIMERS,
	VIX_SERVICE_CPU,
};

/* What a shutdown was still waiting for when its time ran out. */
struct vix_unfinished {
	size_t operations; /* whose callback has not run; CPU work and flows are among them */
	size_t pool_tasks; /* queued or running on the pool */
};

/* `options` may be NULL. */
enum vix_error vix_context_create(const struct vix_context_options *options,
				  struct vix_context **context);

/* Shuts down, closes the sockets that are left, and frees. Not from a callback. Accepts NULL. */
void vix_context_destroy(struct vix_context *context);

/* Runs callbacks until a stop or the end of a shutdown. BUSY if it is being run. Any thread. */
enum vix_error vix_context_run(struct vix_context *context);

/* Whether some thread is running the loop. Any thread. */
bool vix_context_is_running(const struct vix_context *context);

/* It only moves forward. Any thread. */
enum vix_context_state vix_context_get_state(const struct vix_context *context);

/* Ends the current run, or else the next, after the work that is ready. Any thread. */
void vix_context_stop(struct vix_context *context);

/*
 * Stops every service, runs the callbacks that this releases, joins the pool and ends the run. It
 * runs the loop itself if nobody does. After NOT_READY, `unfinished` (which may be NULL) is filled
 * in, and the call may be repeated. From a callback or the pool it cannot wait: it returns
 * WOULD_DEADLOCK, and the shutdown goes ahead. Any thread.
 */
enum vix_error vix_context_shutdown(struct vix_context *context, int64_t timeout,
				    struct vix_unfinished *unfinished);

/*
 * For good. Its operations end as STOPPED, and new ones fail with that. The CPU service instead
 * finishes the work it has, and new work fails with REJECTED.
 */
void vix_context_stop_service(struct vix_context *context, enum vix_service service);

/* Changes the option `spin`. */
void vix_context_set_spin(struct vix_context *context, int64_t spin);

/* The context owns it and shuts it down. Any thread. */
struct vix_pool *vix_context_pool(struct vix_context *context);

/* Calls on the loop. These never fail and never allocate. */

struct vix_post;
typedef void vix_post_function(struct vix_post *post);

struct vix_post {
	struct {
		struct vix_post *next;
		vix_post_function *run;
	} internal;
};

/*
 * Calls `run` once, in the order of posting. The struct must not be lent already: this cannot be
 * checked. What is posted after a shutdown runs in vix_context_destroy at the latest. Any thread.
 */
void vix_post(struct vix_context *context, struct vix_post *post, vix_post_function *run);

struct vix_deferred;
typedef void vix_deferred_function(struct vix_deferred *deferred);

struct vix_deferred {
	struct {
		struct vix_deferred *prev, *next;
		struct vix_context *context;
		vix_deferred_function *run;
	} internal;
};

/*
 * Calls `run` at the end of this turn, before the loop polls; does nothing if that is arranged
 * already. What a deferred call defers runs a turn later, with no sleep in between.
 */
void vix_defer(struct vix_context *context, struct vix_deferred *deferred,
	       vix_deferred_function *run);

/* Takes the struct back at once, with no call. Harmless if it is not lent. */
void vix_deferred_cancel(struct vix_deferred *deferred);

/* Callback timers */

struct vix_timer;
typedef void vix_timer_function(struct vix_timer *timer);

struct vix_timer {
	struct {
		struct vix_timer *child, *prev, *next;
		struct vix_timer_queue *queue;
		int64_t deadline;
		uint64_t serial;
		vix_timer_function *fire, *release;
	} internal;
};

/*
 * Calls `fire` after a delay on the monotonic clock: by deadline, then in the order of starting. If
 * the service stops first, it calls `release` instead, which may be NULL. Starting a timer that is
 * pending moves it.
 */
enum vix_error vix_timer_start(struct vix_context *context, struct vix_timer *timer, int64_t delay,
			       vix_timer_function *fire, vix_timer_function *release);

/* The same at a time since the Unix epoch, however the clock is stepped or suspended meanwhile. */
enum vix_error vix_timer_start_at(struct vix_context *context, struct vix_timer *timer,
				  int64_t wall_time, vix_timer_function *fire,
				  vix_timer_function *release);

/* The same at a value of CLOCK_BOOTTIME, which counts time suspended and is never stepped. */
enum vix_error vix_timer_start_at_boottime(struct vix_context *context, struct vix_timer *timer,
					   int64_t boottime, vix_timer_function *fire,
					   vix_timer_function *release);

/* Takes the struct back at once, with no call. Returns whether it was pending. */
bool vix_timer_cancel(struct vix_timer *timer);

/* Operations */

struct vix_op;
struct vix_socket;
typedef void vix_done_function(struct vix_op *op, enum vix_error error);

struct vix_op {
	/* Valid from the callback on. Each operation says which member it sets. */
	union {
		size_t size;
		size_t count;
		size_t index;
		int signal;
		struct vix_socket *socket;
	} result;
	enum vix_error error; /* as passed to the callback */
	struct {
		unsigned char phase;
		bool noticed, watches;
		struct vix_post post;
		struct vix_context *context;
		const struct vix_op_kind *kind;
		vix_done_function *done;
		struct vix_op *group, *prev_member, *next_member;
		size_t member_index;
		struct vix_op *prev, *next;
		struct vix_subscription subscription;
		struct vix_timer expiry;
		union {
			struct vix_timer timer;
			struct {
				struct vix_socket *socket;
				struct vix_op **queue;
				enum vix_error (*attempt)(struct vix_op *op);
				struct iovec bytes;
				struct vix_address *address;
				struct vix_descriptors *descriptors;
			} io;
			struct {
				struct vix_op *members;
				bool any, cancels_others;
			} group;
			struct {
				struct vix_work_batch *work_batch;
				unsigned place;
				struct vix_post post;
			} work;
			struct vix_query *query;
			int signal;
		} of;
	} internal;
};

/* Whether the struct is lent: its operation has begun and its callback has not. */
bool vix_op_is_pending(const struct vix_op *op);

/* Ends the operation as CANCELLED, unless it has its outcome already. Harmless if not pending. */
void vix_op_cancel(struct vix_op *op);

enum vix_error vix_sleep(struct vix_context *context, struct vix_op *op, int64_t delay,
			 struct vix_token *token, vix_done_function *done);
enum vix_error vix_sleep_until(struct vix_context *context, struct vix_op *op, int64_t wall_time,
			       struct vix_token *token, vix_done_function *done);

/* CPU work */

struct vix_work;
typedef enum vix_error vix_work_function(struct vix_work *work, struct vix_token *token);

struct vix_work {
	struct vix_op op;
	struct {
		int64_t member[4];
		vix_work_function *run;
		struct vix_token token;
	} internal;
};

/*
 * Calls `run` on the pool, then `done` on the loop with what it returned. Work reaches the pool at
 * the end of the turn. Cancelled before it has begun, it never runs and ends as CANCELLED; after
 * that, any cancellation sets the token that `run` was given, and only `run` can end it. The 256
 * bytes that follow the struct are the quickest place for what `run` reads and writes.
 *
 * The symbol is versioned by name, so that a libvix with a larger struct vix_work is refused.
 */
enum vix_error vix_work_submit(struct vix_context *context, struct vix_work *work,
			       vix_work_function *run, enum vix_priority priority,
			       struct vix_token *token,
			       vix_done_function *done) __asm__("vix_work_submit_0_2");

/* Hands the work that has gathered to the pool now. */
void vix_work_flush(struct vix_context *context);

/* Cancels the work only if it has not begun. True means that it never runs. */
bool vix_work_withdraw(struct vix_work *work);

/* Whether `run` has been called. It may be asked until the struct is used again. */
bool vix_work_has_begun(const struct vix_work *work);

/* Signals */

/*
 * Catches the signal and unblocks it in this thread, so one that came while it was blocked counts.
 * BUSY if another context has it. Once the service has stopped, it is caught and dropped.
 */
enum vix_error vix_signal_add(struct vix_context *context, int number);

/*
 * Ends the waits for this signal as CANCELLED, and gives it back its earlier action and blocking,
 * as vix_context_destroy does. An action that the program has set since, such as SIG_IGN, stays.
 */
enum vix_error vix_signal_remove(struct vix_context *context, int number);

/*
 * Waits for a signal that was added, or for any of them if `number` is 0, and sets result.signal.
 * A signal ends every wait for it. Each one that finds no wait is kept for the next.
 */
enum vix_error vix_signal_wait(struct vix_context *context, struct vix_op *op, int number,
			       struct vix_token *token, vix_done_function *done);

/* Addresses and names */

struct vix_address {
	struct sockaddr_storage storage;
	socklen_t size;
};

struct vix_address_text {
	char text[112];
};

/* These four need no context. `host` is a numeric IPv4 or IPv6 address. */
enum vix_error vix_address_ip(struct vix_address *address, const char *host, uint16_t port);
enum vix_error vix_address_unix(struct vix_address *address, const char *path);
uint16_t vix_address_port(const struct vix_address *address);
struct vix_address_text vix_address_host(const struct vix_address *address); /* or the path */

/*
 * Stores up to `capacity` addresses, as getaddrinfo gives them, and sets result.count. NOT_FOUND if
 * the name has none; -EREMOTEIO if its servers failed, which may pass.
 */
enum vix_error vix_resolve(struct vix_context *context, struct vix_op *op, const char *host,
			   uint16_t port, struct vix_address *addresses, size_t capacity,
			   struct vix_token *token, vix_done_function *done);

/* Asks up to three servers in place of the system's; none undoes it. BUSY during a query. */
enum vix_error vix_resolve_use_servers(struct vix_context *context,
				       const struct vix_address *servers, size_t count);

/* Sockets. Descriptors are non-blocking and close on exec, and nothing here raises SIGPIPE. */

#define VIX_MAX_DESCRIPTORS 8

/*
 * Descriptors that travel with bytes on a Unix socket. Sent or received, they are yours to close.
 */
struct vix_descriptors {
	size_t count;
	int numbers[VIX_MAX_DESCRIPTORS];
	bool truncated; /* more were sent than could be received */
};

/* A TCP or Unix listener. A socket file is yours to remove. */
enum vix_error vix_socket_listen(struct vix_context *context, const struct vix_address *address,
				 struct vix_socket **socket);

/* A UDP socket. */
enum vix_error vix_socket_bind(struct vix_context *context, const struct vix_address *address,
			       struct vix_socket **socket);

/*
 * Takes over a stream, a listener or a datagram socket; or a pidfd, a pipe or the like, for
 * vix_wait_readable. It is closed with the socket, never shut down. On failure it is still yours.
 */
enum vix_error vix_socket_adopt(struct vix_context *context, int descriptor,
				struct vix_socket **socket);

/* Frees it at once. The callbacks of its operations follow, with CLOSED. Accepts NULL. */
void vix_socket_close(struct vix_socket *socket);

int vix_socket_descriptor(const struct vix_socket *socket);
enum vix_error vix_socket_address(const struct vix_socket *socket, struct vix_address *address);

/*
 * These two set result.socket, which is yours to close, or NULL on failure. When accept reports a
 * lack of descriptors or memory, the listener pauses for 100 ms: just accept again.
 */
enum vix_error vix_accept(struct vix_socket *listener, struct vix_op *op, struct vix_token *token,
			  vix_done_function *done);
enum vix_error vix_connect(struct vix_context *context, struct vix_op *op,
			   const struct vix_address *address, struct vix_token *token,
			   vix_done_function *done);

/*
 * Reads at least one byte and sets result.size, or ends as END_OF_STREAM. Descriptors that come
 * along are stored in `received`, or closed if that is NULL.
 */
enum vix_error vix_read(struct vix_socket *socket, struct vix_op *op, void *buffer, size_t capacity,
			struct vix_descriptors *received, struct vix_token *token,
			vix_done_function *done);

/*
 * Writes every byte, after those of earlier writes; result.size says how many went, on failure too.
 * `passed` may be NULL, and goes with the first byte.
 */
enum vix_error vix_write(struct vix_socket *socket, struct vix_op *op, const void *data,
			 size_t size, const struct vix_descriptors *passed, struct vix_token *token,
			 vix_done_function *done);

/*
 * Writes what fits now. If nothing does, or a vix_write is under way, that is VIX_OK with
 * `*written` 0, and `passed` has not gone.
 */
enum vix_error vix_try_write(struct vix_socket *socket, const void *data, size_t size,
			     const struct vix_descriptors *passed, size_t *written);

/* One datagram each; both set result.size. One that is too long is cut, and gives -EMSGSIZE. */
enum vix_error vix_send_to(struct vix_socket *socket, struct vix_op *op, const void *data,
			   size_t size, const struct vix_address *to, struct vix_token *token,
			   vix_done_function *done);
enum vix_error vix_receive_from(struct vix_socket *socket, struct vix_op *op, void *buffer,
				size_t capacity, struct vix_address *from, struct vix_token *token,
				vix_done_function *done);

/* Reads nothing. */
enum vix_error vix_wait_readable(struct vix_socket *socket, struct vix_op *op,
				 struct vix_token *token, vix_done_function *done);

/*
 * Ends once the peer has closed, even with bytes unread. A Unix peer that has only finished sending
 * has not hung up; TCP cannot tell the two apart.
 */
enum vix_error vix_wait_hangup(struct vix_socket *socket, struct vix_op *op,
			       struct vix_token *token, vix_done_function *done);

/* Composition */

/* An operation of your own, made of other operations: what a coroutine would be. */
struct vix_flow;
typedef void vix_flow_function(struct vix_flow *flow, struct vix_token *token);

struct vix_flow {
	struct vix_op op;
	struct {
		vix_flow_function *start;
		struct vix_post post;
		struct vix_token token;
	} internal;
};

/*
 * Calls `start` on the loop, with a token to pass to each step, which is set when the flow is
 * cancelled. The last step calls vix_flow_finish. A shutdown ends a flow as STOPPED once no other
 * operation is left that could finish it. To detach a flow, free it in `done`.
 */
enum vix_error vix_flow_spawn(struct vix_context *context, struct vix_flow *flow,
			      vix_flow_function *start, struct vix_token *token,
			      vix_done_function *done);
void vix_flow_finish(struct vix_flow *flow, enum vix_error error);

/*
 * Ends after the callbacks of all `members`, which are pending operations of any kind and keep
 * their own results. Its error is the first to occur. Cancelling it cancels them.
 */
enum vix_error vix_when_all(struct vix_context *context, struct vix_op *op,
			    struct vix_op *const *members, size_t count, struct vix_token *token,
			    vix_done_function *done);

enum vix_others {
	VIX_OTHERS_GO_ON,
	VIX_OTHERS_CANCEL,
};

/*
 * Ends as the first member to end does, and sets result.index. The others stay lent until theirs.
 */
enum vix_error vix_when_any(struct vix_context *context, struct vix_op *op,
			    struct vix_op *const *members, size_t count, enum vix_others others,
			    struct vix_token *token, vix_done_function *done);

#ifdef __cplusplus
}
#endif

#endif
