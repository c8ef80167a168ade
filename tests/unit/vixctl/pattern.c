#include "client/vixctl/map/pattern.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"
#include "tests/runner.h"

#define ITEM "a  b; echo no $(echo no) `echo no` '\" * \\ {} $1"

DEFINE_CLEANUP(struct pattern *, pattern_close)

static struct problem problem;

static struct pattern *open_shell(const char *text)
{
	static const char *arguments[] = {"/bin/sh", "-c", NULL, NULL};
	static const struct vixc_options options;
	static const struct vixc_job job = {.arguments = arguments, .options = &options};

	arguments[2] = text;
	return pattern_open(&job, true, 1, &problem);
}

static const struct vixc_job *fill(struct pattern *pattern, const char *item)
{
	return pattern_fill(pattern, &(struct row){1, (char *[]){(char *)item}, .count = 1},
			    &problem);
}

static void expect_refused(const char *text, const char *item, const char *words)
{
	CLEANUP(pattern_close_scoped) struct pattern *pattern = open_shell(text);

	ck_assert_msg(!pattern || !fill(pattern, item), "%s was accepted", text);
	ck_assert_msg(strstr(problem.text, words), "%s: %s", text, problem.text);
}

static void expect_printed(const char *text, const char *item, const char *expected)
{
	CLEANUP(pattern_close_scoped) struct pattern *pattern = open_shell(text);
	const struct vixc_job *job = pattern ? fill(pattern, item) : NULL;

	ck_assert_msg(job, "%s: %s", text, problem.text);

	CLEANUP(close_scoped) int output = memfd_create("output", 0);
	char printed[256] = "";
	pid_t child = fork();
	int status;

	if (child == 0) {
		dup2(output, STDOUT_FILENO);
		execv(job->arguments[0], (char *const *)job->arguments);
		_exit(127);
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_ge(pread(output, printed, sizeof(printed) - 1, 0), 0);
	ck_assert_msg(status == 0 && strcmp(printed, expected) == 0, "%s gave %s", text, printed);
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
		"printf '[%s]' ${unset:-{}}",
		"f() { printf '[%s]' {}; }; f other",
		"shift; set -- other; IFS=a; printf '[%s]' {}",
		"printf '[%s]' {.}",
		": {/} {#}; printf '[%s]' \"$@\"",
		"printf '[%s]' # not {}",
		"A=1 2>&1 printf '[%s]' 2>&1",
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

TEST(an_escaped_separator_or_dollar_is_text)
{
	expect_printed("printf '[%s]' \\;", "a", "[;][a]");
	expect_printed("printf '[%s]' \\${} '${}' \\${#}", "a", "[$a][$a][$1]");
}

TEST(text_to_which_no_item_can_be_added_as_an_argument_is_refused)
{
	static const char *const texts[] = {
		"A=1",	     "true; A=$(echo a b)", ">out",   "2>&1", "echo >",
		"true && !", "cat <<END\na\nEND",   "(true)", "\\",   "for a in b; do :; done",
	};

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++)
		expect_refused(texts[index], "a", "put {} where the item belongs");
}

TEST(a_placeholder_where_no_variable_is_expanded_is_refused)
{
	expect_refused("cat <<'END'\n{}\nEND", "a", "with a quoted delimiter");
	expect_refused("cat <<{}\na\n{}", "a", "in the delimiter");
	expect_refused("echo ${}", "a", "as the name of a variable");
}

TEST(arithmetic_takes_only_whole_numbers)
{
	expect_printed("echo $((10 - {} * {#}))", "-4", "14\n");
	expect_printed("echo \"$(({.} + 1))\"", "7.txt", "8\n");
	expect_refused("echo $(({}))", "a[$(echo no)]", "not a whole number");
	expect_refused("echo $(({}))", "PATH=1", "not a whole number");
	expect_refused("echo $(({}))", "", "not a whole number");
}
