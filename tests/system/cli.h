/* What the tests of vixctl's own behaviour share. */
#ifndef TESTS_SYSTEM_CLI_H
#define TESTS_SYSTEM_CLI_H

#include <stdlib.h>
#include <unistd.h>

#include "tests/system/harness.h"

/* A line of bash that runs the given one on a terminal of so many columns and 24 rows. */
static inline char *on_terminal(int columns, const char *line)
{
	file_write("on-terminal", text("stty cols %d rows 24 -onlcr\n%s\n", columns, line));
	return "exec env TERM=xterm script -qec 'exec bash on-terminal' /dev/null";
}

/* A reason to skip a test, or NULL. */
static inline const char *unless_installed(const char *program)
{
	char *directories = text("%s", getenv("PATH"));

	for (const char *directory; (directory = strsep(&directories, ":"));)
		if (access(text("%s/%s", directory, program), X_OK) == 0)
			return NULL;
	return text("%s is not installed", program);
}

#endif
