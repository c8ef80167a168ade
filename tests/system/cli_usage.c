/* None of these has a daemon, so whatever is refused here is refused before anything is sent. */
#include "tests/system/harness.h"

struct mistake {
	const char *arguments;
	const char *words;
};

static void expect_refusals(const struct mistake *mistakes)
{
	for (; mistakes->arguments; mistakes++)
		expect_refusal(125, mistakes->words, "vixctl %s", mistakes->arguments);
}

TEST(a_mistyped_verb_or_option_gets_the_nearest)
{
	expect_refusals((const struct mistake[]){
		{"lsit", "did you mean 'list'?"},
		{"status", "did you mean 'list'?"},
		{"shut", "did you mean 'shutdown'?"},
		{"canceled", "did you mean 'cancel'?"},
		{"frobnicate", "'vixctl --help' lists them"},
		{"post --qeueu=a true", "did you mean '--queue'?"},
		{"--json show", "begin with 'vixctl show'"},
		{"-t 5 post true", "begin with 'vixctl post'"},
		{"list -x", "see 'vixctl list --help'"},
		{"$'\\e[2J\\n'", "'\\x1b[2J\\n'"},
		{0},
	});
}

TEST(the_habits_of_gnu_parallel_are_answered_with_ours)
{
	expect_refusals((const struct mistake[]){
		{"map -j4 gzip", "--slots N"},
		{0},
	});
}

TEST(a_bad_value_is_named_with_its_option)
{
	expect_refusals((const struct mistake[]){
		{"post --timeout soon true", "--timeout: 'soon' is not a duration"},
		{"post --every 0 true", "--every: '0' is no time"},
		{"post --at 01/02/2027 true", "--at: '01/02/2027' is not a time"},
		{"post --priority urgent true", "lowest, low, normal, high, highest"},
		{"post --env A true", "NAME=VALUE"},
		{"post --after '' true", "--after: '' is not a job id"},
		{"clear --queue ''", "--queue: the name is empty"},
		{"list --state done", "'done' is not one of waiting, queued"},
		{"list --queue", "--queue needs its NAME"},
		{"list --all=yes", "--all takes no value"},
		{"stop --drain gently", "drain, finish, detach, interrupt"},
		{"post --stdin cat < <(head -c 16777217 /dev/zero)", "at most 16M"},
		{0},
	});
}

TEST(a_value_that_spills_into_the_command_is_refused)
{
	expect_refusals((const struct mistake[]){
		{"post --after 1 2 -- true", "--after: '2' reads as more of its value; quote it"},
		{"submit -a 1, 2-4 5 true", "--after: '2-4' reads as more"},
		{"handle --call echo --after=1 2", "--after: '2' reads as more"},
		{"post --at 2030-03-01 09:00 true", "--at: '09:00' reads as more"},
		{"post --at 5:30 pm true", "--at: 'pm' reads as more"},
		{"map --timeout 1 hour true", "--timeout: 'hour' reads as more"},
		{"post --after 1 -- 2", "no vixd is listening"},
		{"post --after 1 7z", "no vixd is listening"},
		{0},
	});
}

TEST(a_redirection_that_sh_would_misread_is_refused_by_every_verb)
{
	expect_refusals((const struct mistake[]){
		{"post --shell 'false &> log'", "hide a failure; write '>FILE 2>&1'"},
		{"submit --shell 'false &>> log'", "write '>>FILE 2>&1'"},
		{"handle --shell 'false |& cat'", "write '2>&1 |'"},
		{"map --shell 'false {} >& log'", "write '>FILE 2>&1'"},
		{0},
	});
}

TEST(a_local_time_that_the_clocks_repeat_is_refused)
{
	expect_refusal(125, "twice",
		       "TZ=CET-1CEST,M3.5.0,M10.5.0/3 vixctl post --at '2027-10-31 02:30' true");
}

TEST(options_that_conflict_are_refused)
{
	expect_refusals((const struct mistake[]){
		{"post --shell true --call echo", "give one"},
		{"post --delay 1 --at 17:30 true", "give one"},
		{"post --call echo --stdin text", "give one"},
		{"post --call echo --cwd /", "a call has no"},
		{"post --backoff 1 true", "add --retries"},
		{"submit --key k true", "use post or handle"},
		{"submit --retries 1 true", "add --stdin"},
		{"map --key k true", "put {} in it"},
		{"map --stdin true", "leave out --stdin"},
		{"wait --idle 1", "without a selection"},
		{"retry --failed --state failed", "give one"},
		{"list --json --ids", "give one"},
		{"list --watch --json", "without --all, --json"},
		{"metrics --json --prometheus", "give one"},
		{"--socket s list --system", "give one"},
		{0},
	});
}

TEST(too_few_or_too_many_operands_are_refused)
{
	expect_refusals((const struct mistake[]){
		{"post", "nothing to run"},
		{"post --shell echo hello", "quote it all as one"},
		{"cancel", "give ids"},
		{"forget", "--finished"},
		{"wait --any", "give their ids"},
		{"show 1 2", "give one id"},
		{"pause a b", "no use for 'b'"},
		{"shutdown now", "no use for 'now'"},
		{"queue --slots 2", "needs the name"},
		{0},
	});
}

TEST(every_verb_has_help_that_fits_80_columns)
{
	char *verbs = run("vixctl complete -- '' | cut -f1");

	ck_assert_int_eq(count_lines(text("%s\n", verbs)), 27);
	for (const char *verb; (verb = strsep(&verbs, "\n"));) {
		expect_contains(run("vixctl %s --help | tee -a help", verb),
				text("Usage: vixctl %s", verb));
		expect_contains(run("vixctl --help"), text("\n  %s ", verb));
	}
	ck_assert_int_le(run_number("vixctl help | cat - help | wc -L"), 80);
	expect_output(run("vixctl logs -h"), "vixctl help logs");
	expect_output("vixctl " PACKAGE_VERSION, "vixctl --version");
}

TEST(the_socket_option_overrides_the_environment_on_either_side_of_the_verb)
{
	expect_refusal(125, "elsewhere", "vixctl --socket ~/elsewhere metrics");
	expect_refusal(125, "elsewhere", "vixctl metrics --socket ~/elsewhere");
	expect_refusal(125, "elsewhere", "vixctl --socket=$HOME/elsewhere");
}
