/*
 * Input is attempted only when the descriptor is reported readable, so no read is wasted. A
 * registration outlasts its operation and is dropped only when it fires for nobody, so an exchange
 * of requests and replies makes no epoll_ctl call.
 *
 * A wait for a hang-up with no read pending watches input by edge, and asks poll() each time.
 * EV_CLOSED would not do: libevent drops it when the peer resets, and then spins.
 */
#include "async/socket.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "async/address.h"
#include "base/cleanup.h"
#include "base/macros.h"

static const struct timeval pause_time = {.tv_usec = 100000};

static void on_event(evutil_socket_t descriptor, short what, void *argument);

void socket_end_op(struct vix_op *op, enum vix_error error)
{
	OP_LIST_REMOVE(*op->internal.of.io.queue, op);
	op_finish(op, error);
}

static void end_queue(struct vix_op **queue, enum vix_error error)
{
	while (*queue)
		socket_end_op(*queue, error);
}

static void end_everything(struct vix_socket *socket, enum vix_error error)
{
	end_queue(&socket->inputs, error);
	end_queue(&socket->outputs, error);
	end_queue(&socket->hangups, error);
	event_del(&socket->event);
	event_del(&socket->pause);
	socket->armed = 0;
	socket->paused = false;
}

/* `idle` holds the directions that fired with nobody waiting. */
static int choose_flags(const struct vix_socket *socket, int idle)
{
	int flags = socket->armed & EV_ET ? socket->armed & EV_WRITE : socket->armed;

	flags &= ~idle;
	if (socket->inputs && !socket->paused)
		flags |= EV_READ;
	if (socket->outputs)
		flags |= EV_WRITE;
	if (socket->hangups && !(flags & EV_READ))
		flags |= EV_READ | EV_ET;
	return flags;
}

static void arm(struct vix_socket *socket, int idle)
{
	int flags = choose_flags(socket, idle);

	if (flags == socket->armed)
		return;
	event_del(&socket->event);
	event_assign(&socket->event, socket->context->loop.base, socket->descriptor,
		     (short)(flags | EV_PERSIST), on_event, socket);
	socket->armed = flags;
	if (flags && event_add(&socket->event, NULL) < 0)
		end_everything(socket, last_system_error());
}

static enum vix_error serve(struct vix_op *op)
{
	enum vix_error error = op->internal.of.io.attempt(op);

	if (error != SOCKET_AGAIN)
		socket_end_op(op, error);
	return error;
}

static bool has_hung_up(int descriptor)
{
	struct pollfd state = {.fd = descriptor, .events = POLLRDHUP};
	int family = AF_UNIX;

	if (poll(&state, 1, 0) <= 0)
		return false;
	getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
	return state.revents & (POLLHUP | POLLERR) || family != AF_UNIX;
}

/* One operation for each report, since only the next poll tells whether there is more. */
static bool serve_input(struct vix_socket *socket)
{
	bool wanted = socket->inputs && !socket->paused;
	bool flowing = wanted && serve(socket->inputs) == VIX_OK;

	if (socket->hangups && !flowing && has_hung_up(socket->descriptor))
		end_queue(&socket->hangups, VIX_OK);
	return wanted;
}

static bool serve_output(struct vix_socket *socket)
{
	bool wanted = socket->outputs;

	while (socket->outputs && serve(socket->outputs) != SOCKET_AGAIN)
		continue;
	return wanted;
}

static void on_event(evutil_socket_t descriptor UNUSED, short what, void *argument)
{
	struct vix_socket *socket = argument;
	int idle = 0;

	if (what & EV_READ && !serve_input(socket))
		idle |= EV_READ;
	if (what & EV_WRITE && !serve_output(socket))
		idle |= EV_WRITE;
	arm(socket, idle);
}

void socket_enqueue(struct vix_socket *socket, struct vix_op **queue, struct vix_op *op,
		    socket_attempt_function *attempt)
{
	op->internal.of.io.queue = queue;
	op->internal.of.io.attempt = attempt;
	OP_LIST_APPEND(*queue, op);

	/* A registration by edge says nothing of what has happened already; a new one does. */
	if (queue == &socket->hangups && socket->armed & EV_ET)
		socket->armed = 0;
	arm(socket, 0);
}

bool socket_begin(struct vix_socket *socket, struct vix_op *op, struct vix_token *token,
		  vix_done_function *done)
{
	static const struct vix_op_kind kind = {.cancel = socket_end_op};

	op->internal.of.io.socket = socket;
	return op_begin(socket->context, op, &kind, token, done);
}

enum vix_error socket_await(struct vix_socket *socket, struct vix_op **queue, struct vix_op *op,
			    socket_attempt_function *attempt, struct vix_token *token,
			    vix_done_function *done)
{
	enum vix_error error = op_check(socket->context, op, VIX_SERVICE_NETWORK);

	if (!error && socket_begin(socket, op, token, done))
		socket_enqueue(socket, queue, op, attempt);
	return error;
}

static void end_pause(evutil_socket_t descriptor UNUSED, short what UNUSED, void *argument)
{
	struct vix_socket *socket = argument;

	socket->paused = false;
	arm(socket, 0);
}

void socket_pause(struct vix_socket *socket)
{
	socket->paused = evtimer_add(&socket->pause, &pause_time) == 0;
}

enum vix_error socket_create(struct vix_context *context, int descriptor,
			     struct vix_socket **socket)
{
	struct vix_socket *made = calloc(1, sizeof *made);

	if (!made)
		return VIX_ERROR_NO_MEMORY;
	made->context = context;
	made->descriptor = descriptor;
	event_assign(&made->event, context->loop.base, descriptor, 0, on_event, made);
	evtimer_assign(&made->pause, context->loop.base, end_pause, made);
	DL_APPEND(context->sockets, made);
	*socket = made;
	return VIX_OK;
}

static void turn_on(int descriptor, int level, int option)
{
	setsockopt(descriptor, level, option, &(int){1}, sizeof(int));
}

static int open_descriptor(int family, int type)
{
	return socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

enum vix_error socket_open(struct vix_context *context, int family, int type,
			   struct vix_socket **socket)
{
	CLEANUP(close_scoped) int descriptor = open_descriptor(family, type);

	if (descriptor < 0)
		return last_system_error();
	if (family != AF_UNIX && type == SOCK_STREAM) {
		turn_on(descriptor, IPPROTO_TCP, TCP_NODELAY);
		turn_on(descriptor, SOL_SOCKET, SO_REUSEADDR);
	}

	enum vix_error error = socket_create(context, descriptor, socket);

	if (!error)
		take_descriptor(&descriptor);
	return error;
}

void vix_socket_close(struct vix_socket *socket)
{
	if (!socket)
		return;
	end_everything(socket, VIX_ERROR_CLOSED);
	DL_DELETE(socket->context->sockets, socket);
	close(socket->descriptor);
	free(socket);
}

DEFINE_CLEANUP(struct vix_socket *, vix_socket_close)

static enum vix_error open_bound(struct vix_context *context, const struct vix_address *address,
				 int type, struct vix_socket **socket)
{
	CLEANUP(vix_socket_close_scoped) struct vix_socket *made = NULL;

	*socket = NULL;
	if (!context_serves(context, VIX_SERVICE_NETWORK))
		return VIX_ERROR_STOPPED;

	enum vix_error error = socket_open(context, address->storage.ss_family, type, &made);

	if (!made)
		return error;
	if (bind(made->descriptor, address_raw(address), address->size) < 0 ||
	    (type == SOCK_STREAM && listen(made->descriptor, SOMAXCONN) < 0))
		return last_system_error();
	*socket = TAKE(made);
	return VIX_OK;
}

enum vix_error vix_socket_listen(struct vix_context *context, const struct vix_address *address,
				 struct vix_socket **socket)
{
	return open_bound(context, address, SOCK_STREAM, socket);
}

enum vix_error vix_socket_bind(struct vix_context *context, const struct vix_address *address,
			       struct vix_socket **socket)
{
	return open_bound(context, address, SOCK_DGRAM, socket);
}

enum vix_error vix_socket_adopt(struct vix_context *context, int descriptor,
				struct vix_socket **socket)
{
	int flags = fcntl(descriptor, F_GETFL);

	*socket = NULL;
	if (!context_serves(context, VIX_SERVICE_NETWORK))
		return VIX_ERROR_STOPPED;
	if (flags < 0 || fcntl(descriptor, F_SETFL, flags | O_NONBLOCK) < 0 ||
	    fcntl(descriptor, F_SETFD, FD_CLOEXEC) < 0)
		return last_system_error();
	return socket_create(context, descriptor, socket);
}

int vix_socket_descriptor(const struct vix_socket *socket)
{
	return socket->descriptor;
}

enum vix_error vix_socket_address(const struct vix_socket *socket, struct vix_address *address)
{
	*address = (struct vix_address){.size = sizeof address->storage};
	if (getsockname(socket->descriptor, (struct sockaddr *)&address->storage, &address->size) <
	    0)
		return last_system_error();
	return VIX_OK;
}

void sockets_stop(struct vix_context *context)
{
	struct vix_socket *socket;

	DL_FOREACH(context->sockets, socket)
		end_everything(socket, VIX_ERROR_STOPPED);
}

void sockets_close(struct vix_context *context)
{
	struct vix_socket *socket, *next;

	DL_FOREACH_SAFE(context->sockets, socket, next)
		vix_socket_close(socket);
}
