#include "client/lib/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "proto/address.h"

enum {
	/* A large buffer that is freed goes back to the kernel, and new pages are dear. */
	KEPT_CAPACITY = 8 << 20
};

void wire_init(struct wire *wire)
{
	*wire = (struct wire){.descriptor = -1};
	wire->input.window.kept_capacity = wire->output.window.kept_capacity = KEPT_CAPACITY;
	STAILQ_INIT(&wire->parcels);
}

static bool check_listener(int descriptor, const char *path, struct problem *problem)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return problem_system(problem, "cannot tell who listens on %s", path);
	if (peer.uid == geteuid())
		return true;
	problem_set(problem, "%s belongs to user %u, not to you; to use it, name it in %s", path,
		    peer.uid, SOCKET_VARIABLE);
	problem->number = EPERM;
	return false;
}

bool wire_dial(struct wire *wire, const char *path, bool must_be_own, struct problem *problem)
{
	CLEANUP(close_scoped)
	int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (descriptor < 0)
		return problem_system(problem, "cannot make a socket");
	if (!address_connect(descriptor, path, problem) ||
	    (must_be_own && !check_listener(descriptor, path, problem)))
		return false;
	wire->descriptor = take_descriptor(&descriptor);
	return true;
}

struct parcel *wire_take_parcel(struct wire *wire)
{
	struct parcel *parcel = STAILQ_FIRST(&wire->parcels);

	if (parcel) {
		STAILQ_REMOVE_HEAD(&wire->parcels, link);
		wire->parcel_count--;
	}
	return parcel;
}

void wire_close(struct wire *wire)
{
	close_scoped(&wire->descriptor);
	frame_input_release(&wire->input);
	frame_output_release(&wire->output);
	while (wire->parcel_count > 0)
		parcel_release(wire_take_parcel(wire));
	wire_init(wire);
}

bool wire_append(struct wire *wire, const ProtobufCMessage *message, struct parcel *parcel)
{
	uint64_t start = wire_position(wire);

	if (!frame_output_append(&wire->output, message))
		return false;
	wire->unflushed += (size_t)(wire_position(wire) - start);
	if (parcel) {
		parcel->references++;
		parcel->start = start;
		parcel->end = wire_position(wire);
		STAILQ_INSERT_TAIL(&wire->parcels, parcel, link);
		wire->parcel_count++;
	}
	return true;
}

/* Sends a parcel's next descriptors. Each earlier byte of its frame took DESCRIPTORS_IN_A_WRITE. */
static ssize_t send_parcel(struct wire *wire, const struct parcel *parcel, size_t size)
{
	const size_t first =
		(size_t)(frame_output_sent(&wire->output) - parcel->start) * DESCRIPTORS_IN_A_WRITE;
	const size_t count = MIN(parcel->descriptors.count - first, DESCRIPTORS_IN_A_WRITE);
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(DESCRIPTORS_IN_A_WRITE * sizeof(int))];
	} control = {.space = {0}};
	struct iovec frame = {(void *)frame_output_data(&wire->output), size};
	struct msghdr message = {
		.msg_iov = &frame,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = CMSG_SPACE(count * sizeof(int)),
	};

	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(count * sizeof(int));
	memcpy(CMSG_DATA(&control.header), parcel->descriptors.numbers + first,
	       count * sizeof(int));

	ssize_t sent = sendmsg(wire->descriptor, &message, MSG_NOSIGNAL);

	if (sent > 0 && first + count == parcel->descriptors.count)
		parcel_release(wire_take_parcel(wire));
	return sent;
}

/*
 * Where a write must end, so that the receiver can tell whose descriptors it carries: before a
 * parcel's frame, after that frame, or after each byte of it if they take several writes.
 */
static uint64_t end_of_stretch(const struct wire *wire, const struct parcel *parcel,
			       uint64_t offset)
{
	if (!parcel)
		return wire_position(wire);
	if (offset < parcel->start)
		return parcel->start;
	return parcel->descriptors.count > DESCRIPTORS_IN_A_WRITE ? offset + 1 : parcel->end;
}

/* True if all of the stretch was taken. */
static bool send_stretch(struct wire *wire)
{
	const struct parcel *parcel = STAILQ_FIRST(&wire->parcels);
	uint64_t offset = frame_output_sent(&wire->output);
	size_t size = (size_t)(end_of_stretch(wire, parcel, offset) - offset);
	ssize_t sent = parcel && parcel->start <= offset
			       ? send_parcel(wire, parcel, size)
			       : send(wire->descriptor, frame_output_data(&wire->output), size,
				      MSG_NOSIGNAL);

	if (sent < 0) {
		wire->write_error = errno == EAGAIN ? 0 : errno;
		return false;
	}
	frame_output_consume(&wire->output, (size_t)sent);
	return (size_t)sent == size;
}

void wire_flush(struct wire *wire)
{
	wire->unflushed = 0;
	while (frame_output_pending(&wire->output) > 0 && !wire->write_error && send_stretch(wire))
		continue;
}

enum wire_event wire_read(struct wire *wire, struct problem *problem)
{
	size_t size;
	void *space = frame_input_space(&wire->input, &size);
	ssize_t received = space ? recv(wire->descriptor, space, size, 0) : -1;

	if (received > 0) {
		frame_input_commit(&wire->input, (size_t)received);
		return WIRE_RECEIVED;
	}
	if (received < 0 && errno == EAGAIN) {
		if (!wire->write_error)
			return WIRE_QUIET;
		errno = wire->write_error;
	}
	if (received == 0 || errno == ECONNRESET || errno == EPIPE)
		problem_set(problem, "vixd closed the connection");
	else
		problem_system(problem, "the connection to vixd failed");
	return WIRE_ENDED;
}
