/* The daemon's file of a long output. Reading it saves the four copies that the socket takes. */
#ifndef CLIENT_LIB_OUTPUT_FILE_H
#define CLIENT_LIB_OUTPUT_FILE_H

#include <vix/client.h>

#include "proto/vix.pb-c.h"

/* It starts zeroed. */
struct output_file {
	char *block; /* NULL unless it is open */
	int descriptor;
};

/* Opens, in place of any other, the file that a reply names, if that is the very same here. */
bool output_file_open(struct output_file *file, const Vix__Output *output);
void output_file_close(struct output_file *file);

/* The next block before `end`, which lasts until the next call. Sets errno on failure. */
bool output_file_read(const struct output_file *file, uint64_t offset, uint64_t end,
		      struct vixc_bytes *bytes);

#endif
