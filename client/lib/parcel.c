#include "client/lib/parcel.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/cleanup.h"

static bool add_standard(struct descriptor_set *set, int descriptor)
{
	const bool is_input = set->count == STDIN_FILENO;

	if (descriptor >= 0 && !(is_input && isatty(descriptor)))
		return descriptor_set_add_copies(set, &descriptor, 1);

	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	return null >= 0 && descriptor_set_add(set, &null, 1);
}

static bool fill(struct descriptor_set *set, const int *standard, const int *others,
		 size_t other_count, struct problem *problem)
{
	/* First, or a copy could take the number of one that is closed and pass for it. */
	for (size_t i = 0; i < other_count; i++)
		if (fcntl(others[i], F_GETFD) < 0)
			return problem_system(problem, "cannot pass descriptor %d", others[i]);
	for (size_t i = 0; i < STANDARD_DESCRIPTORS; i++)
		if (!add_standard(set, standard[i]))
			return problem_system(problem, "cannot pass descriptor %d", standard[i]);
	return descriptor_set_add_copies(set, others, other_count) ||
	       problem_system(problem, "cannot pass the other descriptors");
}

struct parcel *parcel_create(const int standard[STANDARD_DESCRIPTORS], const int *others,
			     size_t other_count, struct problem *problem)
{
	struct parcel *parcel = malloc(sizeof(*parcel));

	if (!parcel) {
		problem_no_memory(problem);
		return NULL;
	}
	*parcel = (struct parcel){.references = 1};
	if (!fill(&parcel->descriptors, standard, others, other_count, problem))
		parcel_release(TAKE(parcel));
	return parcel;
}

void parcel_release(struct parcel *parcel)
{
	if (!parcel || --parcel->references > 0)
		return;
	descriptor_set_close(&parcel->descriptors);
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
	for (size_t i = 0; i < parcel->descriptors.count; i++)
		share_if_pipe(parcel->descriptors.numbers[i]);
}
