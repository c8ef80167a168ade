#include "daemon/config.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "daemon/config_file.h"
#include "daemon/options.h"
#include "daemon/section.h"
#include "rpc/server.h"
#include "tests/system/harness.h"

#define SAMPLE SOURCE_DIRECTORY "/src/daemon/vixd.conf"

static struct config config;
static struct problem problem;

static bool parse(const char *contents)
{
	config_clear(&config);
	return config_set_defaults(&config, &problem) &&
	       config_file_parse(&config, "/etc/v.conf", contents, strlen(contents), &problem);
}

static void accept_file(const char *contents)
{
	ck_assert_msg(parse(contents), "%s", problem.text);
}

static bool load(char **argv)
{
	CLEANUP(options_clear) struct options options = {0};
	int argc = 0;

	while (argv[argc])
		argc++;
	config_clear(&config);
	return options_parse(&options, argc, argv, &problem) &&
	       config_load(&config, &options.source, &problem);
}

#define LOAD(...) ck_assert_msg(load((char *[]){"vixd", __VA_ARGS__}), "%s", problem.text)

static const char *joined(char *const *words)
{
	const char *all = "";

	for (; words && *words; words++)
		all = text("%s<%s>", all, *words);
	return all;
}

static void expect_documented_defaults(void)
{
	ck_assert_int_eq(config.jobs.drain, VIX__POLICY__POLICY_DRAIN);
	ck_assert_int_eq(config.jobs.drain_timeout, 30 * SECOND);
	ck_assert_int_eq(config.jobs.drain_then, VIX__POLICY__POLICY_DETACH);
	ck_assert_int_eq(config.jobs.kill_grace, 10 * SECOND);
	ck_assert_uint_eq(config.jobs.max_queued, 2000000);
	ck_assert_uint_eq(config.jobs.max_log, UINT64_C(1) << 30);
	ck_assert_uint_eq(config.jobs.retention.max_log_total, UINT64_C(20) << 30);
	ck_assert_uint_eq(config.jobs.retention.history, 10000);
	ck_assert_int_eq(config.jobs.retention.keep_for, 30 * DAY);
	ck_assert_int_eq(config.jobs.slots, run_number("nproc"));
	ck_assert_uint_eq(config.threads, config.jobs.slots);
	ck_assert_uint_eq(config.allowed_group, NO_GROUP);
	ck_assert_int_eq(config.log_level, LOG_LEVEL_INFO);
}

TEST(no_file_is_needed_and_the_sample_states_the_defaults)
{
	LOAD(NULL);
	ck_assert_ptr_null(config.file);
	expect_documented_defaults();
	LOAD("--config", SAMPLE, NULL);
	expect_documented_defaults();
}

TEST(the_system_daemon_has_its_own_socket_whatever_the_environment_says)
{
	char sample[] = SAMPLE;

	LOAD("--system", "--config", sample, NULL);
	ck_assert_str_eq(config.socket, RUNSTATEDIR "/vixd/socket");
	LOAD("--system", "--config", sample, "--socket", "/s", NULL);
	ck_assert_str_eq(config.socket, "/s");
}

TEST(every_key_is_in_the_manual_and_the_sample)
{
	for (size_t i = 0; i < section_count; i++) {
		for (const struct key *key = sections[i].keys; key->name; key++) {
			run("grep -q '^.It Ic %s ' '%s/man/vixd.conf.5'", key->name,
			    SOURCE_DIRECTORY);
			run("grep -qE '^#?%s = ' '%s'", key->name, SAMPLE);
		}
	}
}

TEST(every_key_reaches_its_setting)
{
	accept_file("[daemon]\nsocket=/s\nstate-dir=state\nallow-group=4242\nplugin=/a\nplugin=b\n"
		    "threads=3\nslots=5\ndrain=finish\ndrain-timeout=none\ndrain-then=interrupt\n"
		    "kill-grace=1.5s\nmax-queued=7\nmax-log=8k\nmax-log-total=9M\nhistory=0\n"
		    "keep-for=1 hour\nlog-level=debug");
	ck_assert_str_eq(config.socket, "/s");
	ck_assert_str_eq(config.state_directory, "/etc/state");
	ck_assert_str_eq(joined(config.plugins.list), "</a></etc/b>");
	ck_assert(config.allowed_group == 4242 && config.threads == 3 && config.jobs.slots == 5);
	ck_assert_int_eq(config.jobs.drain, VIX__POLICY__POLICY_FINISH);
	ck_assert_int_eq(config.jobs.drain_timeout, FOREVER);
	ck_assert_int_eq(config.jobs.drain_then, VIX__POLICY__POLICY_INTERRUPT);
	ck_assert_int_eq(config.jobs.kill_grace, 1500 * MILLISECOND);
	ck_assert(config.jobs.max_queued == 7 && config.jobs.max_log == 8 << 10);
	ck_assert_uint_eq(config.jobs.retention.max_log_total, 9 << 20);
	ck_assert(config.jobs.retention.history == 0 && config.jobs.retention.keep_for == HOUR);
	ck_assert_int_eq(config.log_level, LOG_LEVEL_DEBUG);
}

static const char *const spellings[] = {
	"[daemon]\nslots = 3\nkill-grace = 2\n[queue Big]\nlauncher = a b\n",
	"\xef\xbb\xbf[daemon]\r\nslots = 3\r\nkill-grace = 2\r\n\r\n[queue Big]\r\nlauncher = a "
	"b\r\n",
	"  [daemon]\n\tslots = 3\n\t\tkill-grace = 2  \n [ queue  Big ]\n  launcher = a\tb",
	"[DAEMON]\nSlots: 3\nKILL_GRACE=2S\n[Queue \"Big\"]\nLauncher = 'a' \"b\"\n",
	"; one\n[daemon] # two\nslots = 3 # it's\nkill-grace = '2' ;x\n[queue Big];y\nlauncher = a "
	"b #c",
	"[queue Big]\n[daemon]\nslots = 3\n[queue Big]\nlauncher = a b\n[daemon]\nkill-grace = 2\n",
};

TEST(a_file_means_the_same_however_it_is_typed, .rounds = ARRAY_LENGTH(spellings))
{
	accept_file(spellings[_i]);
	ck_assert(config.jobs.slots == 3 && config.jobs.kill_grace == 2 * SECOND);
	ck_assert_uint_eq(config.jobs.queue_count, 1);
	ck_assert_str_eq(config.jobs.queues[0].name, "Big");
	ck_assert_int_lt(config.jobs.queues[0].slots, 0);
	ck_assert_str_eq(joined(config.jobs.queues[0].launcher), "<a><b>");
}

TEST(long_lines_and_names_are_read_whole)
{
	const char *name = text("%064d", 1), *word = text("%03000d", 2);

	accept_file(text("# %s slots = 1\n[queue %s]\nlauncher = %s end\nslots = none", word, name,
			 word));
	ck_assert_str_eq(config.jobs.queues[0].name, name);
	ck_assert_str_eq(joined(config.jobs.queues[0].launcher), text("<%s><end>", word));
	ck_assert_int_eq(config.jobs.queues[0].slots, 0);
}

TEST(an_empty_section_makes_a_queue)
{
	accept_file("[queue one]\n[queue two]");
	ck_assert_uint_eq(config.jobs.queue_count, 2);
}

TEST(queues_keep_their_settings_up_to_the_limit)
{
	const char *most = run("seq %d | sed 's/.*/[queue q&]\\nslots = &/'", MAX_QUEUES);

	accept_file(text("%s\n[queue q1]\nlauncher = a", most));
	ck_assert_str_eq(joined(config.jobs.queues[0].launcher), "<a>");
	for (int i = 0; i < MAX_QUEUES; i++)
		ck_assert_int_eq(config.jobs.queues[i].slots, i + 1);
	ck_assert(!parse(text("%s\n[queue more]", most)));
	expect_contains(problem.text, "more than 1000 queues");
}

TEST(comment_marks_and_quotes_within_a_value_are_kept)
{
	accept_file("[daemon]\nsocket = /o'brien/a b#c;d=e # it's\nstate-dir = \"/a #b ;c\"\n"
		    "[queue q]\nlauncher = sh -c 'a ; b' \"\\\"$HOME\\n\" * \\# '' ~");
	ck_assert_str_eq(config.socket, "/o'brien/a b#c;d=e");
	ck_assert_str_eq(config.state_directory, "/a #b ;c");
	ck_assert_str_eq(joined(config.jobs.queues[0].launcher),
			 "<sh><-c><a ; b><\"$HOME\\n><*><#><><~>");
}

static const char *const faults[][2] = {
	{"[daemon]\n\nslost = 2", ":3: unknown key 'slost'; did you mean 'slots'?"},
	{"[daemon]\ncolour = red", ":2: unknown key 'colour'; see"},
	{"slots = 2", ":1: 'slots' belongs under [daemon]"},
	{"[daemon]\nlauncher = a", ":2: 'launcher' belongs under [queue NAME]"},
	{"[queue q]\ndrain = finish", ":2: 'drain' belongs under [daemon]"},
	{"[worker w]\nprocesses = 1001", ":2: processes: "},
	{"[worker w]\nidempotent = maybe", ":2: idempotent: 'maybe' is neither yes nor no"},
	{"[worker w]\nenvironment = A=b c", ":2: environment: 'c' is not NAME=VALUE"},
	{"[worker w]\nmax-memory = 512", ":2: max-memory: '512' is under 1M"},
	{"[worker w]\nidle-timeout = 0", ":2: idle-timeout: it must be a millisecond or more"},
	{"[deamon]", ":1: unknown section [deamon]; write [daemon] or [queue NAME] or [resource "
		     "NAME] or [worker NAME] or [plugin NAME]"},
	{"[daemon one]", ":1: unknown section"},
	{"[]", ":1: unknown section"},
	{"[daemon]\n = 2", ":2: this is neither"},
	{"[queue]", ":1: unknown section"},
	{"[queue a/b]", ":1: "},
	{"[daemon", ":1: a heading"},
	{"[daemon] slots = 2", ":1: a heading"},
	{"[daemon]\nslots 2\nwrong = 1", ":2: this is neither"},
	{"[daemon]\nplugin = /a\n  /b", ":3: this is neither"},
	{"[daemon]\nslots = 2\n[daemon]\nSLOTS = 2", ":4: 'slots' is set twice"},
	{"[queue q]\nslots = 2\n[queue r]\nslots = 2\n[queue q]\nslots = 3",
	 ":6: 'slots' is set twice"},
	{"[daemon]\nslots = # none", ":2: slots: the value is missing"},
	{"[daemon]\nslots = 0", ":2: slots: "},
	{"[queue q]\nslots = all", "write 'none'"},
	{"[daemon]\ndrain = gently", "finish"},
	{"[daemon]\ndrain-then = finish", "use detach or interrupt"},
	{"[daemon]\nallow-group = no such group", "there is no group"},
	{"[daemon]\nsocket = $HOME/s", "only '~/' is expanded"},
	{"[daemon]\nsocket = '/a' b", "text follows the quotes"},
	{"[queue q]\nlauncher = 'a", ":2: launcher: a quote is not closed"},
	{"[queue q]\nlauncher = a \\\n b", ":2: launcher: a value cannot go on"},
	{"[queue q]\nlauncher = ''", "names no program"},
	{"[queue q]\nlauncher = \"nice -n 19\"", "not the whole line"},
	{"[queue q]\nlauncher = nice -n\u00a019", ":2: launcher: the value holds a no-break space"},
	{"[queue q]\nlauncher = $HOME/wrap", ":2: launcher: '$' is not expanded"},
	{"[worker w]\ncommand = ~/venv/python", ":2: command: '~' is not expanded"},
	{"[resource gpu]\nitems = 0-3", ":2: items: '0-3' is not read as a range"},
	{"[resource gpu]\nitems = 0 2..5", ":2: items: '2..5' is not read as a range"},
	{"[daemon]\nkeep-for = 0", "for no limit, write 'none'"},
	{"[daemon]\nkeep-for = 0d", "for no limit, write 'none'"},
	{"[daemon]\nkeep-for = 6M", "could mean minutes or months"},
	{"[daemon]\nkeep-for = 1.5 M", "could mean minutes or months"},
	{"[daemon]\nmax-log = 0", ":2: max-log: 0 could mean"},
	{"[daemon]\nmax-log-total = 0G", ":2: max-log-total: 0 could mean"},
	{"# old\r[daemon]\rslots = 2\r", ":1: a carriage return"},
};

TEST(a_fault_is_named_with_its_file_and_line)
{
	for (size_t i = 0; i < ARRAY_LENGTH(faults); i++) {
		ck_assert_msg(!parse(faults[i][0]), "accepted: %s", faults[i][0]);
		expect_contains(problem.text, "/etc/v.conf:");
		expect_contains(problem.text, faults[i][1]);
	}
}

TEST(what_only_resembles_an_ambiguous_value_is_accepted)
{
	const char *const durations[] = {"90m", "90MIN", "90 Minutes", "1H30M"};

	for (size_t i = 0; i < ARRAY_LENGTH(durations); i++) {
		accept_file(text("[daemon]\nkeep-for = %s", durations[i]));
		ck_assert_int_eq(config.jobs.retention.keep_for, 90 * MINUTE);
	}
	accept_file("[resource cores]\nitems = '0-3' \"4-7\"\n"
		    "[resource other]\nitems = gpu-0 1-a 10.0.0.1 1-2-3 1.5");
	ck_assert_str_eq(joined(config.jobs.resources[0].items), "<0-3><4-7>");
}

TEST(a_file_that_is_missing_endless_or_not_text_is_refused)
{
	const char *const cases[][2] = {{"absent", "No such file"},
					{".", "directory"},
					{"/dev/zero", "too large"},
					{"wide", "UTF-16"}};

	run("echo '[daemon]' | iconv -t UTF-16 >wide");
	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		ck_assert(!load((char *[]){"vixd", "--config", (char *)cases[i][0], NULL}));
		expect_contains(problem.text, cases[i][1]);
	}
}

TEST(a_flag_overrides_the_users_file_and_that_the_environment)
{
	const char *home = getenv("HOME");

	LOAD(NULL);
	ck_assert_str_eq(config.socket, getenv("VIX_SOCKET"));
	run("mkdir -p .config/vixd; printf '[daemon]\nslots=2\nsocket=~/s\nplugin=a' "
	    ">.config/vixd/vixd.conf");
	LOAD("--slots=8", "--slots", "9", "--plugin", "./b", NULL);
	ck_assert_uint_eq(config.jobs.slots, 9);
	ck_assert_str_eq(config.socket, text("%s/s", home));
	ck_assert_str_eq(config.state_directory, text("%s/.local/state/vixd", home));
	ck_assert_str_eq(joined(config.plugins.list),
			 text("<%s/.config/vixd/a><%s/b>", home, home));
}

TEST(xdg_directories_are_used_or_else_the_daemon_says_why_not)
{
	const char *fresh = text("/tmp/vixd-absent-%d/state", getpid());

	setenv("XDG_STATE_HOME", fresh, 1);
	setenv("XDG_CONFIG_HOME", text("%s/other", getenv("HOME")), 1);
	run("mkdir -p other/vixd; printf '[daemon]\nslots=77' >other/vixd/vixd.conf");
	LOAD(NULL);
	ck_assert_str_eq(config.state_directory, text("%s/vixd", fresh));
	ck_assert_uint_eq(config.jobs.slots, 77);
	expect_contains(run("XDG_STATE_HOME=here vixd --check-config 2>&1"),
			"using ~/.local/state, since XDG_STATE_HOME=here is relative");
}

TEST(a_bad_command_line_is_refused_with_the_next_step)
{
	char *const cases[][2] = {
		{"--drian", "did you mean '--drain'?"},
		{"--colour=red", "unknown option '--colour'"},
		{"-x", "unknown option '-x'"},
		{"-bx", "unknown option '-x'"},
		{"--slots", "--slots needs a value"},
		{"--slots=many", "--slots: "},
		{"--background=yes", "takes no value"},
		{"start", "unexpected argument 'start'"},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
		ck_assert(!load((char *[]){"vixd", cases[i][0], NULL}));
		expect_contains(problem.text, cases[i][1]);
	}
}

static const char *random_word(uint64_t *seed)
{
	static const char *const pieces[] = {"a",  " ",	 "\t", "#", ";", "'",
					     "\"", "\\", "$",  "é", "="};
	const char *word = "";

	for (uint64_t length = test_random(seed, 6); length > 0; length--)
		word = text("%s%s", word, pieces[test_random(seed, ARRAY_LENGTH(pieces))]);
	return word;
}

/* In one of the three ways of the shell. */
static const char *quoted(const char *word, uint64_t way)
{
	const char *const marks[] = {"'", "\"", ""};
	const char *all = "";

	for (; *word; word++) {
		bool escaped = way == 2 || (way == 1 && strchr("\"\\$", *word));

		all = way == 0 && *word == '\'' ? text("%s'\\''", all)
						: text("%s%s%c", all, escaped ? "\\" : "", *word);
	}
	return text("%s%s%s''", marks[way], all, marks[way]);
}

TEST(a_launcher_is_split_as_a_shell_would_split_it)
{
	uint64_t seed = test_seed();
	const char *line = "first";

	for (int i = 0; i < 300; i++)
		line = text("%s %s", line, quoted(random_word(&seed), test_random(&seed, 3)));
	accept_file(text("[queue q]\nlauncher = %s", line));
	expect_output(joined(config.jobs.queues[0].launcher), "printf '<%%s>' %s", line);
}
