#include "client/lib/parcel.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"

static int copy_descriptor(int descriptor, bool is_input)
{
	if (descriptor < 0 || (is_input && isatty(descriptor)))
		return open("/dev/null", O_RDWR | O_CLOEXEC);
	return fcntl(descriptor, F_DUPFD_CLOEXEC, PASSED_DESCRIPTORS);
}

struct parcel *parcel_create(const int descriptors[PASSED_DESCRIPTORS], struct problem *problem)
{
	struct parcel *parcel = malloc(sizeof(*parcel));

	if (!parcel) {
		problem_no_memory(problem);
		return NULL;
	}
	*parcel = (struct parcel){.references = 1, .descriptors = {-1, -1, -1}};
	for (int i = 0; i < PASSED_DESCRIPTORS; i++) {
		parcel->descriptors[i] = copy_descriptor(descriptors[i], i == STDIN_FILENO);
		if (parcel->descriptors[i] < 0) {
			problem_system(problem, "cannot pass descriptor %d", descriptors[i]);
			parcel_release(parcel);
			return NULL;
		}
	}
	return parcel;
}

void parcel_release(struct parcel *parcel)
{
	if (!parcel || --parcel->references > 0)
		return;
	for (int i = 0; i < PASSED_DESCRIPTORS; i++)
		close_scoped(&parcel->descriptors[i]);
	free(parcel);
}

/*
 * Opening /dev/fd/N checks the mode of the file behind it, and a pipe's admits only its maker. A
 * wider mode admits no stranger: a pipe has no name but under /proc/PID/fd, which is closed to
 * them. If the pipe is not ours either, a bare command could not open it, and this fails.
 */
static void share_if_pipe(int descriptor)
{
	const bool reads = (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY;
	const mode_t added = reads ? S_IRGRP | S_IROTH : S_IWGRP | S_IWOTH;
	struct statfs system;
	struct stat status;

	if (fstatfs(descriptor, &system) == 0 && system.f_type == PIPEFS_MAGIC &&
	    fstat(descriptor, &status) == 0)
		fchmod(descriptor, (status.st_mode & ALLPERMS) | added);
}

void parcel_share_pipes(const struct parcel *parcel)
{
	for (int i = 0; i < PASSED_DESCRIPTORS; i++)
		share_if_pipe(parcel->descriptors[i]);
}
