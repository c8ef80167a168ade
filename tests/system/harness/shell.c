/* Claims about what a line of bash does. */
#include <stdlib.h>

#include "tests/system/harness/internal.h"

struct outcome shell(const char *format, ...)
{
	return process_finish(process_start("%s", FORMATTED(format)));
}

static struct outcome shell_with_status(int status, const char *line)
{
	struct outcome outcome = shell("%s", line);

	ck_assert_msg(outcome.status == status,
		      "`%s` gave status %d, not %d; stdout \"%s\", stderr \"%s\"", excerpt(line),
		      outcome.status, status, excerpt(outcome.output), excerpt(outcome.errors));
	return outcome;
}

char *run(const char *format, ...)
{
	struct outcome outcome = shell_with_status(0, FORMATTED(format));

	if (outcome.size > 0 && outcome.output[outcome.size - 1] == '\n')
		outcome.output[outcome.size - 1] = '\0';
	return outcome.output;
}

int run_number(const char *format, ...)
{
	const char *line = FORMATTED(format);
	const char *output = run("%s", line);
	char *end;
	long number = strtol(output, &end, 10);

	ck_assert_msg(end != output && !*end, "`%s` printed \"%s\", not a number", excerpt(line),
		      excerpt(output));
	return (int)number;
}

void expect_output(const char *output, const char *format, ...)
{
	const char *line = FORMATTED(format);
	const char *actual = run("%s", line);

	ck_assert_msg(strcmp(actual, output) == 0, "`%s` printed \"%s\", not \"%s\"", excerpt(line),
		      excerpt(actual), excerpt(output));
}

void expect_status(int status, const char *format, ...)
{
	shell_with_status(status, FORMATTED(format));
}

void expect_refusal(int status, const char *words, const char *format, ...)
{
	ck_assert_msg(*words, "every message holds the empty string: give words to expect");

	const char *line = FORMATTED(format);
	const char *errors = shell_with_status(status, line).errors;

	ck_assert_msg(count_lines(errors) == 1 && strstr(errors, words),
		      "`%s` said \"%s\", not one line with \"%s\"", excerpt(line), excerpt(errors),
		      excerpt(words));
}
