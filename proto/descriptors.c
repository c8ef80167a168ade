#include "proto/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"

bool descriptor_set_add(struct descriptor_set *set, const int *descriptors, size_t count)
{
	const size_t kept = MIN(count, ARRAY_LENGTH(set->numbers) - set->count);

	for (size_t i = 0; i < count; i++)
		if (i < kept)
			set->numbers[set->count++] = descriptors[i];
		else
			close(descriptors[i]);
	errno = EMFILE;
	return kept == count;
}

bool descriptor_set_add_copies(struct descriptor_set *set, const int *descriptors, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int copy = fcntl(descriptors[i], F_DUPFD_CLOEXEC, STANDARD_DESCRIPTORS);

		if (copy < 0 || !descriptor_set_add(set, &copy, 1))
			return false;
	}
	return true;
}

void descriptor_set_drop(struct descriptor_set *set, size_t count)
{
	for (size_t i = 0; i < count; i++)
		close(set->numbers[i]);
	set->count -= count;
	memmove(set->numbers, set->numbers + count, set->count * sizeof(*set->numbers));
}

void descriptor_set_close(struct descriptor_set *set)
{
	descriptor_set_drop(set, set->count);
}

bool command_check_descriptors(const Vix__Command *command, struct problem *problem)
{
	const int32_t *numbers = command->other_descriptors;
	const size_t count = command->n_other_descriptors;

	if (count > 0 && !command->descriptors)
		return problem_set(problem,
				   "other descriptors go with the standard three; pass those");
	if (count > MAX_OTHER_DESCRIPTORS)
		return problem_set(
			problem,
			"a command can get %d descriptors besides the standard three, not "
			"%zu; close some",
			MAX_OTHER_DESCRIPTORS, count);
	for (size_t i = 0; i < count; i++) {
		bool repeats = numbers[i] < STANDARD_DESCRIPTORS;

		for (size_t earlier = 0; earlier < i; earlier++)
			repeats |= numbers[earlier] == numbers[i];
		if (repeats)
			return problem_set(problem,
					   "other descriptors must be distinct and above 2; "
					   "leave out %d",
					   numbers[i]);
	}
	return true;
}
