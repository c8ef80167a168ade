#include "client/vixctl/pattern.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"
#include "tests/runner.h"

#define ITEM "a  b; echo no $(echo no) `echo no` '\" * \\ {} $1"

static void expect_printed(const char *text, const char *item, const char *expected)
{
	CLEANUP(free_scoped) char *script = pattern_shell_text(text);
	CLEANUP(close_scoped) int output = memfd_create("output", 0);
	char printed[256] = "";
	pid_t child = fork();
	int status;

	if (child == 0) {
		dup2(output, STDOUT_FILENO);
		execl("/bin/sh", "sh", "-c", script, "sh", item, NULL);
		_exit(127);
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_ge(pread(output, printed, sizeof(printed) - 1, 0), 0);
	ck_assert_msg(status == 0 && strcmp(printed, expected) == 0, "%s gave %s", script, printed);
}

TEST(an_item_is_one_word_inside_any_quotes)
{
	static const char *const texts[] = {
		"printf '[%s]' {}",
		"printf '[%s]' '{}'",
		"printf '[%s]' \"{}\"",
		"printf '[%s]' \"$1\"",
		"printf '[%s]' \"$(printf %s {})\"",
		"printf '[%s]' \"$(printf %s \"{}\")\"",
		"printf '[%s]' \"$(printf %s '{}')\"",
		"printf '[%s]' \"`printf %s {}`\"",
		": \"it's\" \\' '\"'; (printf '[%s]' {})",
		"# it's a comment\nprintf '[%s]' {}",
		": <<END\nit's\nEND\nprintf '[%s]' {}",
		"printf '[%s]' \"$(cat <<END\n{}\nEND\n)\"",
		"printf '[%s]' \"$(case a in a) printf %s {};; esac)\"",
		"printf '[%s]' \"${unset:-{}}\"",
	};

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++)
		expect_printed(texts[index], ITEM, "[" ITEM "]");
}

TEST(text_beside_the_item_joins_it)
{
	expect_printed("printf '[%s]' x{}y \"{}0\" 'x {}'", "a b", "[xa by][a b0][x a b]");
}

TEST(text_that_lacks_the_item_gets_it_as_an_argument_and_never_as_a_command)
{
	expect_printed("printf '[%s]'", ITEM, "[" ITEM "]");
	expect_printed("printf '[%s]';\n", "false", "[false]");
	expect_printed("", "false", "");
}

TEST(escaped_braces_are_left_to_the_shell)
{
	expect_printed("printf '[%s]' \\{} {}", "a", "[{}][a]");
}

TEST(only_a_parameter_that_the_shell_expands_refers_to_the_item)
{
	expect_printed("printf '[%s]' '{print $1}'", "a", "[{print $1}][a]");
	expect_printed("printf '[%s]' \"\\$1\"", "a", "[$1][a]");
	expect_printed("printf '[%s]' \"$*\"", "a", "[a]");
}
