/* Copies jobs' output to our own two streams, in the order given, with few writes. */
#ifndef VIXCTL_RELAY_H
#define VIXCTL_RELAY_H

#include <unistd.h>
#include <vix/client.h>

#include "base/problem.h"

enum {
	RELAY_BUFFER_SIZE = 32 << 10
};

/* It starts zeroed. After a failure it writes nothing more. */
struct relay {
	bool interruptible; /* a caught signal ends a write, as a failure with EINTR */
	bool failed;
	struct problem problem;
	bool within_line[STDERR_FILENO + 1]; /* by descriptor */

	bool enlarged;	/* standard output, if it is a pipe */
	int descriptor; /* that the buffer is for */
	size_t size;
	char buffer[RELAY_BUFFER_SIZE];
};

/* The prefix, unless it is NULL, goes before each line. */
void relay_write(struct relay *relay, int descriptor, struct vixc_bytes bytes, const char *prefix);

/* The same for both streams of a piece. It says where some output is missing. */
void relay_output(struct relay *relay, const struct vixc_output *output, const char *prefix);

/* Adds a newline to the stream, unless it ends with one. */
void relay_end_line(struct relay *relay, int descriptor);

/* Whether all so far has been written. */
bool relay_flush(struct relay *relay);

#endif
