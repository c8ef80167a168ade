/* A command gets its submitter's bytes and surroundings, and nothing of the daemon's. */
#include <stdlib.h>

#include "tests/system/harness.h"

/* Runs a command in the background, and prints what it printed. */
#define IN_BACKGROUND(arguments) "vixctl logs --follow $(vixctl handle " arguments ")"

TEST(arguments_are_never_parsed_a_second_time)
{
	daemon_start("");
	expect_output("ok", "vixctl submit -- sh -c 'sleep 0 && echo ok'");
	expect_output("[$HOME][][a b][*]", IN_BACKGROUND("-- printf '[%%s]' '$HOME' '' 'a b' '*'"));
}

TEST(awkwardly_named_files_are_compressed_and_listed_a_row_each)
{
	daemon_start("");
	run("mkdir files && cd files && "
	    "touch -- 'a b' \"it's\" 'say \"x\"' $'two\\nlines' -dash $'\\xff' && "
	    "for file in *; do vixctl post -- gzip -- \"$file\" || exit; done");
	run("vixctl wait --idle");
	expect_output("6 6", "cd files; all=(*) packed=(*.gz); echo ${#all[@]} ${#packed[@]}");
	expect_output("6", "vixctl list --all | grep -c 'completed.*gzip'");
	expect_output("1", "vixctl list --all | grep -c 'gzip.*two.*lines'");
	expect_output("6", "vixctl list --all --json | jq .id | wc -l");
}

TEST(stray_bytes_in_the_environment_and_directory_arrive_unchanged)
{
	daemon_start("");
	expect_output(
		text("a\xff=\nz %s/d\xff", getenv("HOME")),
		"mkdir $'d\\xff' && cd $'d\\xff' && export VALUE=$'a\\xff=\\nz' && " IN_BACKGROUND(
			"--shell 'echo \"$VALUE\" \"$(pwd -P)\"'"));
}

TEST(a_variable_of_the_daemon_does_not_reach_a_job)
{
	daemon_start_under("env ONLY_IN_DAEMON=1", "");
	expect_lacks(run("vixctl submit -- env"), "ONLY_IN_DAEMON");
	expect_lacks(run(IN_BACKGROUND("-- env")), "ONLY_IN_DAEMON");
}

TEST(a_job_has_its_submitters_path_and_umask_and_knows_who_it_is)
{
	daemon_start("");
	file_write("mine", "echo $VIX_JOB_ID $VIX_ATTEMPT $VIX_SOCKET $ADDED $(umask) $(pwd -P)\n");
	run("mkdir bin elsewhere && chmod +x mine && mv mine bin");
	int id = run_number(
		"umask 027; PATH=~/bin:$PATH; unset VIX_SOCKET; "
		"vixctl --socket ~/socket handle --env ADDED=yes --cwd elsewhere -- mine");

	expect_output(
		text("%d 1 %s yes 0027 %s/elsewhere", id, getenv("VIX_SOCKET"), getenv("HOME")),
		"vixctl logs --follow %d", id);
}

TEST(a_job_inherits_no_signal_state_and_no_descriptor_of_the_daemon)
{
	daemon_start_under("env --ignore-signal=QUIT,TSTP --block-signal=WINCH", "7</dev/null");
	expect_output("SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000",
		      IN_BACKGROUND("-- grep -E 'Sig(Blk|Ign)' /proc/self/status"));
	expect_output("0\n1\n2", IN_BACKGROUND("--shell 'ls /proc/$$/fd; true'"));
	expect_output(run("sh -c 'ls /proc/$$/fd; true' 8</dev/null"),
		      "vixctl submit --shell 'ls /proc/$$/fd; true' 8</dev/null");
}

TEST(a_background_command_reads_the_end_of_input_at_once)
{
	daemon_start("");
	expect_output("", "vixctl logs --follow $(echo unread | vixctl handle -- cat)");
}

static int peak_kilobytes(pid_t pid)
{
	return run_number("awk '/^VmHWM:/ { print $2 }' /proc/%d/status", pid);
}

TEST(two_gigabytes_of_output_are_capped_in_flat_memory)
{
	daemon_start("--max-log 4M");
	run(IN_BACKGROUND("-- echo warm"));
	int before = peak_kilobytes(daemon_id());
	int id = run_number("vixctl handle --shell 'echo first; head -c 2G /dev/zero; echo last'");

	run("vixctl wait %d", id);
	ck_assert_int_lt(peak_kilobytes(daemon_id()) - before, 16 * 1024);
	/* Not du, which fails if an idle keeper takes its files away meanwhile. */
	ck_assert_int_lt(run_number("find state -ignore_readdir_race -printf '%%k\\n' | jq -s add"),
			 16 * 1024);

	const Vix__Attempt *attempt = job_status(id)->attempts[0];
	struct outcome logs = shell("vixctl logs %d | tr -d '\\0'", id);

	ck_assert_uint_eq(attempt->stored_bytes + attempt->missing_bytes, (2ULL << 30) + 11);
	ck_assert_str_eq(logs.output, "first\nlast\n");
	expect_contains(logs.errors, "missing");
	expect_contains(run("vixctl show %d", id), "missing");
}

TEST(submit_delivers_every_byte_whatever_the_cap)
{
	daemon_start("--max-log 4M");
	expect_output("2147483648", "vixctl submit -- head -c 2G /dev/zero | wc -c");
}

TEST(a_secret_in_the_environment_is_in_no_reply_log_or_open_file)
{
	daemon_start("--log-level debug");
	int id = run_number("TOKEN=hunter2 vixctl handle --env OTHER=hunter2 -- hold a");

	await_arrival("a", 1);
	expect_lacks(run("vixctl show %d; vixctl show %d --json; vixctl list --all --json", id, id),
		     "hunter2");

	const Vix__Command *command = job_status(id)->job->command;

	ck_assert_uint_eq(command->environment.len, 0);
	ck_assert_uint_eq(command->n_variables, 1);
	ck_assert_uint_eq(command->variables[0].len, strlen("OTHER"));
	expect_lacks(daemon_log(), "hunter2");
	expect_output("700", "stat -c %%a state");
	expect_output("", "grep -rl hunter2 --exclude-dir state .; true");
}

TEST(escapes_quotes_and_newlines_stay_text)
{
	setenv("NASTY", "red\033[31m \"q\" 'r'\nforged", true);
	daemon_start("--log-level debug");
	int id = run_number("vixctl handle --label \"$NASTY\" -- \"$NASTY\"");

	struct outcome waited = shell("vixctl wait %d", id);
	const char *seen = text("%s%s%s", waited.errors, daemon_log(),
				run("vixctl list --all; vixctl show %d; vixctl show %d --json; "
				    "vixctl metrics --prometheus",
				    id, id));

	ck_assert_int_eq(waited.status, 127);
	expect_contains(seen, "forged");
	expect_lacks(seen, "\033");
	expect_lacks(seen, "\nforged");
	expect_output(getenv("NASTY"), "vixctl show %d --json | jq -r .label", id);
	expect_output(getenv("NASTY"),
		      "eval \"printf %%s $(vixctl show %d --json | jq -r .command)\"", id);
}
