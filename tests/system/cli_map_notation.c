/* The notation that map shares with GNU parallel. Where that is installed, it must agree. */
#include "tests/system/cli.h"

/* `words` runs a command and `text` runs shell text, both with the options in $with. */
#define AS_MAP                                      \
	"words() { vixctl map $with -- \"$@\"; }; " \
	"text() { vixctl map $with --shell \"$@\"; }; "
#define AS_PARALLEL                                                 \
	"export PARALLEL_SHELL=/bin/sh PARALLEL='--will-cite -k'; " \
	"words() { parallel -q $with \"$@\"; }; text() { parallel $with \"$@\"; }; "

#define SHOW "printf '[%s]' "
#define PATHS " ::: a.b.c .rc d.x/f d/.h a/ /a / a//b f. ./x.y"
#define FILES "; grep -r '' out | LC_ALL=C sort"

static const struct {
	const char *line, *output;
} examples[] = {
	{"seq 3 | words echo", "1\n2\n3"},
	{"seq 2 | words echo a{}b {}", "a1b 1\na2b 2"},
	{"seq 2 | words printf", "12"},
	{"printf 'a\\nb' | words echo", "a\nb"},
	{"printf ' a  b \\n' | words " SHOW, "[ a  b ]"},
	{"words " SHOW "::: \"it's\" '\"' '*' '$HOME' '`id`' ';' '\\' -n",
	 "[it's][\"][*][$HOME][`id`][;][\\][-n]"},
	{"words " SHOW "::: '' a", "[][a]"},
	{"words " SHOW "{} {#} ::: '{#}' '{}'", "[{#}][1][{}][2]"},
	{"printf 'a\\nb\\0\\xff\\0' | with=-0 words " SHOW, "[a\nb][\xff]"},
	{"words " SHOW "{.}" PATHS, "[a.b][][d.x/f][d/][a/][/a][/][a//b][f][./x]"},
	{"words " SHOW "{/}" PATHS, "[a.b.c][.rc][f][.h][][a][][b][f.][x.y]"},
	{"words " SHOW "{//}" PATHS, "[.][.][d.x][d][.][/][/][a][.][.]"},
	{"words " SHOW "{/.}" PATHS, "[a.b][][f][][][a][][b][f][x]"},
	{"words echo {#} ::: x y z", "1\n2\n3"},
	{"words echo ::: a b ::: 1 2", "a 1\na 2\nb 1\nb 2"},
	{"words echo {3}{2}{1} ::: a b ::: c ::: d e", "dca\neca\ndcb\necb"},
	{"words echo {1/.} {2//} {2.} {-1/} ::: d/a.x ::: e/b.y", "a e e/b b.y"},
	{"words " SHOW "{.} ::: a.x ::: 'b c.y'", "[a][b c]"},
	{"words echo {1} ::: a", "a"},
	{"echo a.w | words echo out/{1}.txt", "out/a.w.txt"},
	{"echo 'd/a b.w' | words " SHOW "{1} {1.} {1/} {1//} {-1/.}",
	 "[d/a b.w][d/a b][a b.w][d][a b]"},
	{"printf 'a,b\\nc,d\\n' | with='--colsep ,' words echo {2} {1}", "b a\nd c"},
	{"printf 'a, b ,\\n,,c\\n' | with='--colsep ,' words " SHOW, "[a][b][][][][c]"},
	{"printf 'a b\\tc.d\\n' | with='--colsep \\t' words " SHOW "{1} {2.}", "[a b][c]"},
	{"echo 'a|b::c' | with='--colsep \\|' words echo {-1}", "b::c"},
	{"with='--colsep ::' words echo {2} ::: a::b c::d", "b\nd"},
	{"seq 5 | with='-n 2' words echo", "1 2\n3 4\n5"},
	{"seq 3 | with='-n 2' words echo {#}: {}", "1: 1 2\n2: 3"},
	{"seq 3 | with='-n 2' text \"" SHOW "{2} {1}\"", "[2][1][3]"},
	{"seq 3 | with='-n 2' text \"" SHOW "x{}y\"", "[x1][2y][x3y]"},
	{"with='-n 2' words echo {/.} ::: d/a.x b.y c", "a b\nc"},
	{"with=--tag words seq ::: 1 2", "1\t1\n2\t1\n2\t2"},
	{"with=--tag words echo ::: a ::: b", "a b\ta b"},
	{"with=--tag text 'echo {} >&2' ::: a 2>&1 >/dev/null", "a\ta"},
	{"text 'echo o{}; echo e{} >&2' ::: 1 2 2>/dev/null", "o1\no2"},
	{"text 'echo {} | tr a-z A-Z' ::: 'a b' 'c;d'", "A B\nC;D"},
	{"text 'echo $(({} * 2))' ::: 1 21 -4", "2\n42\n-8"},
	{"text 'echo $(({1} * {2} + {#}))' ::: 2 3 ::: 10", "21\n32"},
	{"text 'f() { echo {}; }; f other' ::: item", "item"},
	{"text 'set -- other; echo $1 {}' ::: item", "other item"},
	{"text 'echo `echo {}` $(echo {.})' ::: a.b", "a.b a"},
	{"text 'cd /; echo' ::: a", "a"},
	{"text 'echo {} {.} {/} {//} {/.} {#}' ::: 'd e/f g.h'",
	 "d e/f g.h d e/f g f g.h d e f g 1"},
	{"mkdir out; echo A >a; echo B >b; words cp {} 'out/{#}.out' ::: a b" FILES,
	 "out/1.out:A\nout/2.out:B"},
	{"mkdir in out; echo x >'in/a b.txt'; text 'tr x y <{} >out/{/.}.new' ::: in/*" FILES,
	 "out/a b.new:y"},
	{"mkdir out; text 'echo {2} >out/{1}-{2}' ::: a b ::: 1" FILES, "out/a-1:1\nout/b-1:1"},
	{"mkdir out; printf 'a\\nb\\n' | text 'echo {} >out/x{1}.txt'" FILES,
	 "out/xa.txt:a\nout/xb.txt:b"},
};

TEST(map_gives_the_expected_results)
{
	daemon_start("");
	for (size_t index = 0; index < ARRAY_LENGTH(examples); index++)
		expect_output(examples[index].output, AS_MAP "cd $(mktemp -dp .); %s",
			      examples[index].line);
}

static const char *unless_gnu_parallel(void)
{
	return unless_installed("env_parallel"); /* moreutils has a `parallel` too */
}

TEST(gnu_parallel_gives_the_same, .seconds = 300, .skip = unless_gnu_parallel)
{
	for (size_t index = 0; index < ARRAY_LENGTH(examples); index++)
		expect_output(examples[index].output, AS_PARALLEL "cd $(mktemp -dp .); %s",
			      examples[index].line);
}

TEST(braces_that_are_no_placeholder_stay)
{
	daemon_start("");
	expect_output("a{2} ${1} ${#} {a,b} {0} x",
		      "echo x | vixctl map echo 'a{2} ${1} ${#} {a,b} {0}'");
	expect_output("x x a{2}", "echo x | vixctl map --shell 'echo ${1} \"${1}\" a{2}'");
	expect_output("aa", "echo aa >file; vixctl map grep -E '^a{2}$' ::: file");
	expect_output("aa", "vixctl map --shell \"grep -E 'a{2}'\" ::: file");
}

TEST(notation_that_cannot_be_honoured_is_refused_before_any_job)
{
	static const char *const refusals[][2] = {
		{"echo {%}", "{%} is a placeholder of GNU parallel's that map lacks"},
		{"--shell 'echo {= s/a/b/ =}'", "{= s/a/b/ =} is a placeholder"},
		{"--label {..} echo", "{..} is a placeholder"},
		{"cp {} {2}", "{2} names a column that the items lack"},
		{"--shell 'cp {1} {3}' ::: a ::: b", "{3} names a column"},
		{"cp {} x{2.} ::: a", "{2.} names a column"},
		{"echo :::: file", "map has no '::::'"},
		{"echo ::: a :::+ b", "map has no ':::+'"},
		{"--colsep ' +' echo", "not a pattern"},
		{"--colsep '' echo", "--colsep is empty"},
		{"--colsep , echo {2}", "item 1 has 1 column, and {2} needs more"},
		{"-n 0 echo", "from 1 to 1000"},
		{"cat ::: <(echo a)", "/dev/fd/"},
		{"--shell 'echo $(({} + 1))'", "'a', which is not a whole number"},
		{"--fail-fast --no-wait echo", "leave out --no-wait"},
		{"--tag --no-output echo", "no output for --tag"},
		{"-k cat {}", "-k is --key here, and output is in order anyway"},
		{"--resume r --key {} echo", "leave out --key"},
		{"--resume --tag echo", "needs a name"},
		{"--resume wc {}", "took 'wc' as its name"},
	};

	daemon_start("");
	for (size_t index = 0; index < ARRAY_LENGTH(refusals); index++)
		expect_refusal(125, refusals[index][1], "vixctl map %s <<<a", refusals[index][0]);
	ck_assert_int_eq(daemon_metrics()->submitted_tasks, 0);
}

TEST(lists_serve_calls_and_may_be_empty_and_leave_standard_input_alone)
{
	daemon_start("");
	expect_output("-a 1\n-a 2", "vixctl map --call echo ::: -a ::: 1 2");
	expect_output("<b>", "vixctl map --call echo '<{2}>' ::: a ::: b");
	expect_output("kept", "echo kept | { vixctl map false ::: a ::: ; cat; }");
}

TEST(the_items_of_a_list_are_completed_as_files)
{
	expect_output(":files", "vixctl complete -- map --shell cat ::: a ''");
}

TEST(dry_run_prints_what_would_be_queued_and_needs_no_daemon)
{
	expect_output("cp 'a b.c' 'a b'\ncp d d", "vixctl map --dry-run cp {} {.} ::: 'a b.c' d");
	expect_output("env -C d A=f true d/f # --label 1",
		      "echo d/f | vixctl map --dry-run -C {//} -e A={/} -l {#} true");
	expect_output("a;b.c a;b", "vixctl map --dry-run --shell 'echo {} {.}' ::: 'a;b.c' | bash");
	expect_output("echo 'a b' # --queue q", "vixctl post --dry-run -q q echo 'a b'");
	expect_output("call echo 'a b'", "vixctl handle --dry-run --call echo 'a b'");
	expect_refusal(125, "Broken pipe", "vixctl map --dry-run true < <(yes) | true");
}
