/* Bytes, datagrams and descriptors, in and out. */
#include <string.h>

#include "async/address.h"
#include "async/socket.h"
#include "base/macros.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(VIX_MAX_DESCRIPTORS * sizeof(int))];
};

static void collect_descriptors(struct msghdr *message, struct vix_descriptors *received)
{
	received->truncated = message->msg_flags & MSG_CTRUNC;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part))
		if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS) {
			received->count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
			memcpy(received->numbers, CMSG_DATA(part), received->count * sizeof(int));
		}
}

static enum vix_error receive(struct vix_op *op, struct msghdr *message)
{
	message->msg_iov = &op->internal.of.io.bytes;
	message->msg_iovlen = 1;

	ssize_t size = recvmsg(op->internal.of.io.socket->descriptor, message,
			       MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (size < 0)
		return last_system_error();
	op->result.size = (size_t)size;
	return message->msg_flags & MSG_TRUNC ? vix_error_from_errno(EMSGSIZE) : VIX_OK;
}

static enum vix_error attempt_read(struct vix_op *op)
{
	struct vix_descriptors *received = op->internal.of.io.descriptors;
	union control control;
	struct msghdr message = {
		.msg_control = &control,
		.msg_controllen = received ? sizeof control : 0,
	};
	enum vix_error error = receive(op, &message);

	if (op->result.size == 0)
		return error ? error : VIX_ERROR_END_OF_STREAM;
	if (received)
		collect_descriptors(&message, received);
	return error;
}

static enum vix_error attempt_receive_from(struct vix_op *op)
{
	struct vix_address from = {0};
	struct msghdr message = {.msg_name = &from.storage, .msg_namelen = sizeof from.storage};
	enum vix_error error = receive(op, &message);

	from.size = message.msg_namelen;
	if (op->internal.of.io.address)
		*op->internal.of.io.address = from;
	return error;
}

enum vix_error vix_read(struct vix_socket *socket, struct vix_op *op, void *buffer, size_t capacity,
			struct vix_descriptors *received, struct vix_token *token,
			vix_done_function *done)
{
	if (capacity == 0)
		return VIX_ERROR_INVALID_ARGUMENT;

	enum vix_error error = socket_await(socket, &socket->inputs, op, attempt_read, token, done);

	if (error)
		return error;
	op->internal.of.io.bytes = (struct iovec){buffer, capacity};
	op->internal.of.io.descriptors = received;
	if (received)
		*received = (struct vix_descriptors){0};
	return VIX_OK;
}

enum vix_error vix_receive_from(struct vix_socket *socket, struct vix_op *op, void *buffer,
				size_t capacity, struct vix_address *from, struct vix_token *token,
				vix_done_function *done)
{
	enum vix_error error =
		socket_await(socket, &socket->inputs, op, attempt_receive_from, token, done);

	if (error)
		return error;
	op->internal.of.io.bytes = (struct iovec){buffer, capacity};
	op->internal.of.io.address = from;
	return VIX_OK;
}

static enum vix_error attempt_nothing(struct vix_op *op UNUSED)
{
	return VIX_OK;
}

enum vix_error vix_wait_readable(struct vix_socket *socket, struct vix_op *op,
				 struct vix_token *token, vix_done_function *done)
{
	return socket_await(socket, &socket->inputs, op, attempt_nothing, token, done);
}

enum vix_error vix_wait_hangup(struct vix_socket *socket, struct vix_op *op,
			       struct vix_token *token, vix_done_function *done)
{
	return socket_await(socket, &socket->hangups, op, NULL, token, done);
}

static bool can_pass(const struct vix_descriptors *passed, size_t size)
{
	return !passed || passed->count == 0 || (passed->count <= VIX_MAX_DESCRIPTORS && size > 0);
}

static ssize_t send_bytes(int descriptor, struct iovec bytes, const struct vix_descriptors *passed)
{
	if (!passed || passed->count == 0)
		return send(descriptor, bytes.iov_base, bytes.iov_len, MSG_DONTWAIT | MSG_NOSIGNAL);

	size_t size = passed->count * sizeof(int);
	union control control = {.bytes = {0}};
	const struct msghdr message = {
		.msg_iov = &bytes,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(size),
	};

	control.header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
	memcpy(control.bytes + CMSG_LEN(0), passed->numbers, size);
	return sendmsg(descriptor, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

enum vix_error vix_try_write(struct vix_socket *socket, const void *data, size_t size,
			     const struct vix_descriptors *passed, size_t *written)
{
	*written = 0;
	if (!can_pass(passed, size))
		return VIX_ERROR_INVALID_ARGUMENT;
	if (!context_serves(socket->context, VIX_SERVICE_NETWORK))
		return VIX_ERROR_STOPPED;
	if (socket->outputs)
		return VIX_OK;

	ssize_t sent = send_bytes(socket->descriptor, (struct iovec){(void *)data, size}, passed);

	if (sent < 0)
		return errno == EAGAIN ? VIX_OK : last_system_error();
	*written = (size_t)sent;
	return VIX_OK;
}

static enum vix_error attempt_write(struct vix_op *op)
{
	struct iovec *rest = &op->internal.of.io.bytes;
	ssize_t sent = send_bytes(op->internal.of.io.socket->descriptor, *rest,
				  op->result.size ? NULL : op->internal.of.io.descriptors);

	if (sent < 0)
		return last_system_error();
	op->result.size += (size_t)sent;
	if ((size_t)sent == rest->iov_len)
		return VIX_OK;
	*rest = (struct iovec){(char *)rest->iov_base + sent, rest->iov_len - (size_t)sent};
	return SOCKET_AGAIN;
}

static enum vix_error attempt_send_to(struct vix_op *op)
{
	const struct vix_address *to = op->internal.of.io.address;
	struct iovec bytes = op->internal.of.io.bytes;
	ssize_t sent = sendto(op->internal.of.io.socket->descriptor, bytes.iov_base, bytes.iov_len,
			      MSG_DONTWAIT | MSG_NOSIGNAL, address_raw(to), to->size);

	if (sent < 0)
		return last_system_error();
	op->result.size = (size_t)sent;
	return VIX_OK;
}

/* Output is attempted at once: a socket nearly always has room. */
static void start_output(struct vix_socket *socket, struct vix_op *op, const void *data,
			 size_t size, socket_attempt_function *attempt)
{
	op->internal.of.io.bytes = (struct iovec){(void *)data, size};

	enum vix_error error = socket->outputs ? SOCKET_AGAIN : attempt(op);

	if (error == SOCKET_AGAIN)
		socket_enqueue(socket, &socket->outputs, op, attempt);
	else
		op_finish(op, error);
}

enum vix_error vix_write(struct vix_socket *socket, struct vix_op *op, const void *data,
			 size_t size, const struct vix_descriptors *passed, struct vix_token *token,
			 vix_done_function *done)
{
	enum vix_error error = op_check(socket->context, op, VIX_SERVICE_NETWORK);

	if (!can_pass(passed, size))
		return VIX_ERROR_INVALID_ARGUMENT;
	if (!error && socket_begin(socket, op, token, done)) {
		op->internal.of.io.descriptors = (struct vix_descriptors *)passed;
		start_output(socket, op, data, size, attempt_write);
	}
	return error;
}

enum vix_error vix_send_to(struct vix_socket *socket, struct vix_op *op, const void *data,
			   size_t size, const struct vix_address *to, struct vix_token *token,
			   vix_done_function *done)
{
	enum vix_error error = op_check(socket->context, op, VIX_SERVICE_NETWORK);

	if (!error && socket_begin(socket, op, token, done)) {
		op->internal.of.io.address = (struct vix_address *)to;
		start_output(socket, op, data, size, attempt_send_to);
	}
	return error;
}
