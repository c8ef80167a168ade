#include "keeper/worker/feed.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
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

	if (written > 0 && (size_t)written < size)
		*feed = (struct feed){bytes, (size_t)written, size};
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
		feed_release(feed);
}

void feed_release(struct feed *feed)
{
	free(TAKE(feed->rest));
}
