#include "tests/system/cli.h"

#define SCRIPTS SOURCE_DIRECTORY "/client/vixctl/completion"

/* Completion offers nothing if the daemon takes a second to answer, so this asks again. */
static char *await_offers(const char *line)
{
	char *offers;

	AWAIT(*(offers = run("%s", line)));
	return offers;
}

static void expect_offers(const char *offers, const char *words)
{
	const char *actual = await_offers(text("vixctl complete -- %s | cut -f1 | xargs", words));

	ck_assert_str_eq(actual, offers);
}

static void start_with_jobs(void)
{
	daemon_start("");
	run("vixctl queue downloads --slots 1; vixctl submit true; vixctl post --delay 1h true");
}

TEST(each_place_is_offered_what_it_takes)
{
	start_with_jobs();
	expect_offers("2", "cancel ''");
	expect_offers("1", "retry ''");
	expect_offers("2 1", "post --after ''");
	expect_offers("drain finish detach interrupt", "stop --drain=");
	expect_offers(":command 4", "edit 2 -- ''");
	expect_offers("--force --state --queue --label --key --since --before --socket --system "
		      "--wait-for-daemon --help --version",
		      "cancel 2 -");
	expect_offers(":directories", "post -C ''");
	expect_offers(":command 4", "post -l x ls --");
	expect_output("", "vixctl complete -- post --call echo ''");
	expect_contains(await_offers("vixctl complete -- submit --call ''"), "tcp-wait\t");
	expect_contains(
		await_offers("VIX_SOCKET=none vixctl complete -- --socket ~/socket pause ''"),
		"downloads");
}

TEST(without_a_daemon_completion_is_silent)
{
	expect_output("", "vixctl complete -- cancel '' 2>&1");
}

/*
 * Types each line and its tabs at the shell's prompt. There vixctl completes as await_offers does,
 * and otherwise only notes its words.
 */
static void expect_completions(const char *interactive_shell)
{
	file_write("keys", "vixctl shutd\t--drain fi\t\n"
			   "vixctl list --queue=dow\t\n"
			   "vixctl cancel \t\n"
			   "vixctl post -q dow\t cat note\t\n"
			   "exit\n");
	file_write("notes.txt", "");
	file_write("noting", "PS1=ready\n"
			     "vixctl() { if [ $1 = complete ]; then "
			     "until command vixctl \"$@\" | grep ''; do :; done; "
			     "else echo \"$@\" >>typed; fi; }\n");
	run("mkfifo keyboard");

	/*
	 * Open for writing too: at the end of its input, script(1) drops what it has not passed on.
	 */
	struct process *terminal =
		process_start("%s <>keyboard", on_terminal(80, interactive_shell));

	AWAIT(strstr(process_output(terminal), "ready"));
	run("cat keys >keyboard");
	process_finish(terminal);
	ck_assert_str_eq(file_read("typed"), "shutdown --drain finish\n"
					     "list --queue=downloads\n"
					     "cancel 2\n"
					     "post -q downloads cat notes.txt\n");
}

TEST(bash_completes_verbs_options_queues_ids_and_commands)
{
	start_with_jobs();
	file_write("bashrc", ". ./noting; . " SCRIPTS "/vixctl\n");
	expect_completions("bash --rcfile bashrc");
}

static const char *without_zsh(void)
{
	return unless_installed("zsh");
}

TEST(zsh_completes_verbs_options_queues_ids_and_commands, .skip = without_zsh)
{
	start_with_jobs();
	file_write(".zshrc", ". ./noting; fpath=(" SCRIPTS " $fpath)\n"
			     "autoload compinit; compinit -u -D\n");
	expect_completions("zsh -d");
}
