#include "keeper/process/link.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/io.h"

bool link_accept(struct link *link, int listener)
{
	link->socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	return link->socket >= 0;
}

static void keep_descriptors(struct link *link, const struct cmsghdr *header)
{
	if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
		return;

	int received[DESCRIPTORS_IN_A_WRITE];
	const size_t size = header->cmsg_len - CMSG_LEN(0);

	memcpy(received, CMSG_DATA(header), size);
	descriptor_set_add(&link->descriptors, received, size / sizeof(int));
}

bool link_receive(struct link *link)
{
	_Alignas(struct cmsghdr) char control[CMSG_LEN(DESCRIPTORS_IN_A_WRITE * sizeof(int))];
	struct iovec space;
	struct msghdr message = {
		.msg_iov = &space,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};

	space.iov_base = frame_input_space(&link->input, &space.iov_len);

	ssize_t size = space.iov_base ? recvmsg(link->socket, &message, MSG_CMSG_CLOEXEC) : -1;

	if (size <= 0)
		return false;
	keep_descriptors(link, CMSG_FIRSTHDR(&message));
	frame_input_commit(&link->input, (size_t)size);
	return true;
}

bool link_next(struct link *link, struct arena *arena, Keeper__Request **request)
{
	struct frame frame;
	enum frame_status status = frame_input_next(&link->input, &frame);

	*request = NULL;
	if (status == FRAME_READY)
		*request = keeper__request__unpack(&arena->allocator, frame.size, frame.data);
	return *request || status == FRAME_INCOMPLETE;
}

bool link_has_room(const struct link *link)
{
	return poll(&(struct pollfd){.fd = link->socket, .events = POLLOUT}, 1, 0) > 0;
}

/* Only a call's result is large enough to wait for the daemon. A loss ends the connection. */
void link_send(struct link *link, const Keeper__Report *report)
{
	if (link->socket < 0)
		return;

	bool packed = frame_output_append(&link->output, &report->base);
	size_t size = frame_output_pending(&link->output);

	if (!packed || !io_write_all(link->socket, frame_output_data(&link->output), size))
		shutdown(link->socket, SHUT_RDWR);
	frame_output_consume(&link->output, size);
}

void link_close(struct link *link)
{
	close_scoped(&link->socket);
	descriptor_set_close(&link->descriptors);
	frame_input_release(&link->input);
	frame_output_release(&link->output);
}
