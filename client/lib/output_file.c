#include "client/lib/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "base/macros.h"
#include "proto/bytes.h"

enum {
	BLOCK_SIZE = 128 << 10
};

void output_file_close(struct output_file *file)
{
	if (file->block)
		close(file->descriptor);
	free(TAKE(file->block));
}

bool output_file_read(const struct output_file *file, uint64_t offset, uint64_t end,
		      struct vixc_bytes *bytes)
{
	*bytes = (struct vixc_bytes){file->block, (size_t)MIN(end - offset, BLOCK_SIZE)};
	errno = EBADF;
	return file->block && io_read_at(file->descriptor, file->block, bytes->size, offset);
}

/* Behind a forwarded socket, the same path may name another machine's file. */
static bool is_same(const struct output_file *file, const Vix__Output *output)
{
	const Vix__Piece *piece = output->stdout_piece;
	struct vixc_bytes start;
	struct stat status;

	return fstat(file->descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
	       status.st_ino == output->stdout_file->inode && piece->data.len > 0 &&
	       output_file_read(file, piece->next_offset - piece->data.len, piece->next_offset,
				&start) &&
	       memcmp(start.data, piece->data.data, start.size) == 0;
}

bool output_file_open(struct output_file *file, const Vix__Output *output)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s", BYTES_FORMAT(output->stdout_file->path));

	CLEANUP(close_scoped)
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	output_file_close(file);
	if (descriptor < 0 || !(file->block = malloc(BLOCK_SIZE)))
		return false;
	file->descriptor = take_descriptor(&descriptor);
	if (is_same(file, output))
		return true;
	output_file_close(file);
	return false;
}
