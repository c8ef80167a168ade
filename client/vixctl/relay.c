#include "client/vixctl/relay.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/units.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/events.h"
#include "client/vixctl/output.h"

enum {
	LARGE_PIPE_SIZE = 1 << 20
};

static const char *stream_name(int descriptor)
{
	return descriptor == STDOUT_FILENO ? "standard output" : "standard error";
}

static void write_out(struct relay *relay, const void *data, size_t size)
{
	if (relay->failed || size == 0 ||
	    (relay->interruptible ? events_write : io_write_all)(relay->descriptor, data, size))
		return;
	relay->failed = true;
	problem_system(&relay->problem, "cannot write to %s", stream_name(relay->descriptor));
}

bool relay_flush(struct relay *relay)
{
	write_out(relay, relay->buffer, relay->size);
	relay->size = 0;
	return !relay->failed;
}

/* With room for a whole piece in the pipe, the next is fetched while the reader takes this one. */
static void enlarge_pipe(struct relay *relay)
{
	if (relay->descriptor == STDOUT_FILENO && !relay->enlarged) {
		relay->enlarged = true;
		fcntl(STDOUT_FILENO, F_SETPIPE_SZ, LARGE_PIPE_SIZE);
	}
}

static void append(struct relay *relay, int descriptor, const char *data, size_t size)
{
	if (descriptor != relay->descriptor || size > sizeof(relay->buffer) - relay->size)
		relay_flush(relay);
	relay->descriptor = descriptor;
	if (size > sizeof(relay->buffer)) {
		enlarge_pipe(relay);
		write_out(relay, data, size);
	} else {
		memcpy(relay->buffer + relay->size, data, size);
		relay->size += size;
	}
}

void relay_write(struct relay *relay, int descriptor, struct vixc_bytes bytes, const char *prefix)
{
	const char *data = bytes.data;

	for (size_t left = bytes.size; left > 0;) {
		const char *newline = prefix ? memchr(data, '\n', left) : NULL;
		const size_t size = newline ? (size_t)(newline - data) + 1 : left;

		if (prefix && !relay->within_line[descriptor])
			append(relay, descriptor, prefix, strlen(prefix));
		append(relay, descriptor, data, size);
		relay->within_line[descriptor] = data[size - 1] != '\n';
		data += size;
		left -= size;
	}
}

static void relay_stream(struct relay *relay, int descriptor, const struct vixc_stream *stream,
			 const char *prefix)
{
	if (stream->missing > 0 && relay_flush(relay))
		say("%s of %s is missing here: it " MISSING_OUTPUT_CAUSES,
		    size_format(stream->missing).text, stream_name(descriptor));
	relay_write(relay, descriptor, stream->bytes, prefix);
}

void relay_output(struct relay *relay, const struct vixc_output *output, const char *prefix)
{
	relay_stream(relay, STDOUT_FILENO, &output->out, prefix);
	relay_stream(relay, STDERR_FILENO, &output->err, prefix);
}

void relay_end_line(struct relay *relay, int descriptor)
{
	if (relay->within_line[descriptor])
		relay_write(relay, descriptor, (struct vixc_bytes){"\n", 1}, NULL);
}
