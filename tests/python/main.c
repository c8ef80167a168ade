/* Makes a test of each function test_NAME in the files test_*.py, and gives it a daemon. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cleanup.h"
#include "tests/system/harness.h"

#define DIRECTORY SOURCE_DIRECTORY "/tests/python"

static void run_function(int round UNUSED)
{
	use_python(NULL);
	daemon_start("--slots 4");

	const struct outcome outcome =
		shell("python3 -X dev -W error '" DIRECTORY "/support.py' test_%s", tcase_name());

	ck_assert_msg(outcome.status == 0 && !*outcome.errors, "status %d: %.3000s", outcome.status,
		      outcome.errors);
}

static void register_function(const char *path, int line, const char *name)
{
	struct test *test = malloc(sizeof(*test));

	if (!test)
		abort();
	*test = (struct test){
		.check = {name, run_function, strdup(path), line},
		.skip = without_python_module,
	};
	test_register(test);
}

static void register_file(const char *path)
{
	CLEANUP(fclose_scoped) FILE *file = fopen(path, "re");
	char line[BUFSIZ];
	char *name;

	if (!file)
		abort();
	for (int number = 1; fgets(line, sizeof(line), file); number++)
		if (strncmp(line, "def ", strlen("def ")) == 0 &&
		    sscanf(line, "def test_%m[^(]", &name) == 1)
			register_function(path, number, name);
}

__attribute__((constructor)) static void register_files(void)
{
	CLEANUP(globfree) glob_t files = {0};

	glob(DIRECTORY "/test_*.py", 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++)
		register_file(files.gl_pathv[i]);
}
