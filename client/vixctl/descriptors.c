#include "client/vixctl/descriptors.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"

DEFINE_CLEANUP(DIR *, closedir)

static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/", "/proc/thread-self/fd/"};

/* All that vixctl opens itself is closed on exec. */
static bool is_inherited(unsigned long number)
{
	return number > STDERR_FILENO && number <= INT_MAX && fcntl((int)number, F_GETFD) == 0;
}

bool descriptors_share(struct vixc_job *job, struct problem *problem)
{
	static const int standard[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
	static int *others;
	CLEANUP(closedir_scoped) DIR *directory = opendir("/proc/self/fd");
	size_t count = 0;

	if (!directory)
		return problem_system(problem, "cannot list our descriptors in /proc/self/fd");
	for (const struct dirent *entry; (entry = readdir(directory));) {
		unsigned long number = strtoul(entry->d_name, NULL, 10);

		if (is_inherited(number)) {
			others = must(reallocarray(others, count + 1, sizeof(*others)));
			others[count++] = (int)number;
		}
	}
	job->descriptors = standard;
	job->other_descriptors = others;
	job->other_descriptor_count = count;
	return true;
}

/* A path may follow an option's letter, as in -f/dev/fd/63, but not another path. */
static bool begins_path(const char *text, const char *start)
{
	while (start > text && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
		start--;
	return start == text || start[-1] != '/';
}

/* Shell text may open a descriptor of its own under the same number. */
static bool redirects(const char *text, unsigned long number)
{
	CLEANUP(free_scoped) char *input = string_format("%lu<", number);
	CLEANUP(free_scoped) char *output = string_format("%lu>", number);

	return strstr(text, input) || strstr(text, output);
}

static bool check_text(const char *text, const char *directory, struct problem *problem)
{
	for (const char *path = text; (path = strstr(path, directory)); path++) {
		unsigned long number = strtoul(path + strlen(directory), NULL, 10);

		if (is_inherited(number) && begins_path(text, path) && !redirects(text, number))
			return problem_set(
				problem,
				"%s%lu is a descriptor of yours, which this job does not "
				"get; use a file, or submit without --stdin",
				directory, number);
	}
	return true;
}

static bool check_texts(const char *const *texts, struct problem *problem)
{
	for (; texts && *texts; texts++)
		for (size_t index = 0; index < ARRAY_LENGTH(directories); index++)
			if (!check_text(*texts, directories[index], problem))
				return false;
	return true;
}

/* Within a longer text it may well be the input of a pipeline's later command. */
static bool is_standard_input(const char *argument)
{
	for (size_t index = 0; index < ARRAY_LENGTH(directories); index++) {
		size_t size = strlen(directories[index]);

		if (strncmp(argument, directories[index], size) == 0)
			return strcmp(argument + size, "0") == 0;
	}
	return strcmp(argument, "/dev/stdin") == 0;
}

bool descriptors_check_unnamed(const struct vixc_job *job, struct problem *problem)
{
	for (const char *const *word = job->arguments; word && *word && !job->payload.data; word++)
		if (is_standard_input(*word))
			return problem_set(
				problem,
				"%s is your standard input, which this job does not get; "
				"use a file, or with post and handle add --stdin",
				*word);
	return check_texts(job->arguments, problem) && check_texts(job->variables, problem) &&
	       check_texts((const char *const[]){job->directory, NULL}, problem);
}
