/*
 * Stands in for libFuzzer, so that any compiler can run a target over its corpus: the files that
 * are named as arguments, or else those in tests/fuzz/corpus/PROGRAM. It prints TAP.
 */
#include <err.h>
#include <errno.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "tests/fuzz/target.h"

/* The buffer has no spare byte, so that a sanitizer sees a read past its end. */
static void replay(const char *path)
{
	CLEANUP(fclose_scoped) FILE *file = fopen(path, "re");
	struct stat status;

	if (!file || fstat(fileno(file), &status) < 0)
		err(EXIT_FAILURE, "%s", path);

	size_t size = (size_t)status.st_size;
	CLEANUP(free_scoped) uint8_t *data = malloc(size ? size : 1);

	if (!data || fread(data, 1, size, file) != size)
		err(EXIT_FAILURE, "%s", path);
	printf("# %s\n", path);
	fflush(stdout);
	LLVMFuzzerTestOneInput(data, size);
}

static void replay_all(char *const *paths, size_t count)
{
	printf("1..1\n");
	for (size_t i = 0; i < count; i++)
		replay(paths[i]);
	printf("ok 1 - the target survives its %zu inputs\n", count);
}

int main(int argc, char **argv)
{
	CLEANUP(free_scoped) char *pattern = NULL;
	glob_t found;

	if (argc > 1) {
		replay_all(argv + 1, (size_t)argc - 1);
		return EXIT_SUCCESS;
	}
	if (asprintf(&pattern, SOURCE_DIRECTORY "/tests/fuzz/corpus/%s/*",
		     program_invocation_short_name) < 0)
		err(EXIT_FAILURE, "asprintf");
	if (glob(pattern, 0, NULL, &found) != 0)
		errx(EXIT_FAILURE, "no file matches %s", pattern);
	replay_all(found.gl_pathv, found.gl_pathc);
	globfree(&found);
	return EXIT_SUCCESS;
}
