#include "keeper/worker/feed.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "keeper/procfs.h"
#include "keeper/worker/parser.h"

#define SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

bool feed_begin(struct feed *feed, int socket, const Keeper__Call *call)
{
	const ProtobufCBinaryData payload = call->payload;
	uint8_t *bytes = malloc(MAX_LINE_SIZE + payload.len);

	if (!bytes)
		return false;

	const size_t line_size =
		(size_t)snprintf((char *)bytes, MAX_LINE_SIZE, "job %zu %" PRIu64 " %" PRIu32 "\n",
				 payload.len, call->id, call->attempt);
	const size_t size = line_size + payload.len;

	if (payload.len > 0)
		memcpy(bytes + line_size, payload.data, payload.len);

	const ssize_t written = send(socket, bytes, size, SEND_FLAGS);

	feed->written = (size_t)MAX(written, 0);
	feed->size = size;
	if (written > 0 && (size_t)written < size)
		feed->rest = bytes;
	else
		free(bytes);
	return written > 0;
}

void feed_continue(struct feed *feed, int socket)
{
	const ssize_t written =
		send(socket, feed->rest + feed->written, feed->size - feed->written, SEND_FLAGS);

	feed->written += (size_t)MAX(written, 0);
	if (feed->written == feed->size)
		feed_stop(feed);
}

enum intake feed_intake(const struct feed *feed)
{
	int unread = 0;

	if (feed->far_end >= 0)
		ioctl(feed->far_end, FIONREAD, &unread);
	if (feed->abandoned || (unread > 0 && (size_t)unread >= feed->written))
		return INTAKE_NONE;
	return unread > 0 || feed->written < feed->size ? INTAKE_PART : INTAKE_ALL;
}

static bool is_held_by(const struct feed *feed, pid_t reader)
{
	_Static_assert(WORKER_DESCRIPTOR == 3, "the path below names it");
	struct stat ours, theirs;

	return fstat(feed->far_end, &ours) == 0 &&
	       stat(proc_path(reader, "fd/3").text, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

void feed_check_reader(struct feed *feed, int socket, pid_t reader)
{
	if (feed->far_end < 0 || is_held_by(feed, reader))
		return;

	const bool untouched = feed_intake(feed) == INTAKE_NONE;
	struct pollfd hangup = {.fd = socket};

	close_scoped(&feed->far_end);
	/* It may have read since. POLLERR says that the end was closed with bytes still in it. */
	feed->abandoned = untouched && poll(&hangup, 1, 0) > 0 && (hangup.revents & POLLERR);
}

void feed_stop(struct feed *feed)
{
	free(TAKE(feed->rest));
}
