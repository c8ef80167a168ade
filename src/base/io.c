#include "base/io.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

bool io_write_all(int descriptor, const void *data, size_t size)
{
	const char *next = data;

	while (size > 0) {
		ssize_t written = write(descriptor, next, size);

		if (written >= 0) {
			next += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
		} else if (errno != EINTR) {
			return false;
		}
	}
	return true;
}

bool io_read_at(int file, void *buffer, size_t size, uint64_t position)
{
	const ssize_t count = pread(file, buffer, size, (off_t)position);

	if (count >= 0 && (size_t)count < size)
		errno = EIO;
	return count == (ssize_t)size;
}

/* The kernel gives out the lowest number that is free, so all below it are taken. */
bool io_leaves_descriptors(int newest, unsigned count)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) < 0 || (rlim_t)newest + count < limit.rlim_cur;
}
