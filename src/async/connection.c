/* The two operations that make a stream: accept and connect. */
#include <unistd.h>

#include "async/address.h"
#include "async/socket.h"

static bool is_shortage(enum vix_error error)
{
	return error == VIX_ERROR_NO_MEMORY || -error == EMFILE || -error == ENFILE ||
	       -error == ENOBUFS || -error == ENOMEM;
}

static enum vix_error accept_one(struct vix_socket *listener, struct vix_socket **accepted)
{
	int descriptor = accept4(listener->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (descriptor < 0)
		return errno == ECONNABORTED ? SOCKET_AGAIN : last_system_error();

	enum vix_error error = socket_create(listener->context, descriptor, accepted);

	if (error)
		close(descriptor);
	return error;
}

/* The connection stays in the backlog, so without a pause the listener would be readable forever.
 */
static enum vix_error attempt_accept(struct vix_op *op)
{
	enum vix_error error = accept_one(op->internal.of.io.socket, &op->result.socket);

	if (is_shortage(error))
		socket_pause(op->internal.of.io.socket);
	return error;
}

enum vix_error vix_accept(struct vix_socket *listener, struct vix_op *op, struct vix_token *token,
			  vix_done_function *done)
{
	return socket_await(listener, &listener->inputs, op, attempt_accept, token, done);
}

static enum vix_error attempt_connect(struct vix_op *op)
{
	int number = 0;

	if (getsockopt(op->internal.of.io.socket->descriptor, SOL_SOCKET, SO_ERROR, &number,
		       &(socklen_t){sizeof number}) < 0)
		return last_system_error();
	return vix_error_from_errno(number);
}

static void settle_connect(struct vix_op *op)
{
	if (op->error)
		vix_socket_close(op->internal.of.io.socket);
	else
		op->result.socket = op->internal.of.io.socket;
}

enum vix_error vix_connect(struct vix_context *context, struct vix_op *op,
			   const struct vix_address *address, struct vix_token *token,
			   vix_done_function *done)
{
	static const struct vix_op_kind kind = {.cancel = socket_end_op, .settle = settle_connect};
	struct vix_socket *socket = NULL;
	enum vix_error error = op_check(context, op, VIX_SERVICE_NETWORK);

	if (!error)
		error = socket_open(context, address->storage.ss_family, SOCK_STREAM, &socket);
	if (error)
		return error;
	op->internal.of.io.socket = socket;
	if (!op_begin(context, op, &kind, token, done))
		return VIX_OK;
	if (connect(socket->descriptor, address_raw(address), address->size) == 0)
		op_finish(op, VIX_OK);
	else if (errno == EINPROGRESS)
		socket_enqueue(socket, &socket->outputs, op, attempt_connect);
	else
		op_finish(op, last_system_error());
	return VIX_OK;
}
