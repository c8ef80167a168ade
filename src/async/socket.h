/* A descriptor, the operations that wait on it, and its registration with libevent. */
#ifndef ASYNC_SOCKET_H
#define ASYNC_SOCKET_H

#include <event2/event.h>
#include <event2/event_struct.h>

#include "async/op.h"

/* Makes the system call. Returns the operation's outcome, or SOCKET_AGAIN to go on waiting. */
typedef enum vix_error socket_attempt_function(struct vix_op *op);
#define SOCKET_AGAIN ((enum vix_error)(-EAGAIN))

struct vix_socket {
	struct vix_context *context;
	struct vix_socket *prev, *next;
	int descriptor;
	struct vix_op *inputs, *outputs, *hangups;
	struct event event;
	int armed; /* the flags of `event`, or 0 */
	struct event pause;
	bool paused;
};

/* Takes a non-blocking descriptor, unless it fails. */
enum vix_error socket_create(struct vix_context *context, int descriptor,
			     struct vix_socket **socket);
enum vix_error socket_open(struct vix_context *context, int family, int type,
			   struct vix_socket **socket);

/* op_begin for an operation on a socket. */
bool socket_begin(struct vix_socket *socket, struct vix_op *op, struct vix_token *token,
		  vix_done_function *done);

/*
 * Puts an operation that has begun in one of the socket's queues. No attempt comes before a poll.
 */
void socket_enqueue(struct vix_socket *socket, struct vix_op **queue, struct vix_op *op,
		    socket_attempt_function *attempt);

/* Checks, begins and enqueues. */
enum vix_error socket_await(struct vix_socket *socket, struct vix_op **queue, struct vix_op *op,
			    socket_attempt_function *attempt, struct vix_token *token,
			    vix_done_function *done);

/* Takes it out again and finishes it. */
void socket_end_op(struct vix_op *op, enum vix_error error);

/* Serves no input for a while. */
void socket_pause(struct vix_socket *socket);

void sockets_stop(struct vix_context *context);
void sockets_close(struct vix_context *context);

#endif
