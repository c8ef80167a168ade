/* How the program starts and ends. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/system/harness.h"

static const char *example_plugin;

/* Before a test's environment is cleared. `make installcheck` names one of its own making. */
__attribute__((constructor)) static void find_example_plugin(void)
{
	example_plugin = getenv("EXAMPLE_PLUGIN") ?: BUILD_DIRECTORY "/.libs/checksum.so";
}

TEST(help_and_version_start_nothing)
{
	expect_contains(run("vixd --help"), "--drain-timeout DURATION");
	expect_output("vixd " PACKAGE_VERSION, "vixd --version");
	expect_refusal(1, "No space", "vixd --help >/dev/full");
	expect_refusal(2, "a\\nb", "vixd $'a\\nb'");
	ck_assert(!file_exists(".local"));
}

TEST(a_background_daemon_is_ready_at_once_and_holds_nothing_of_its_callers)
{
	run("vixd --background --state-dir state 3>&1 7>&1 2>&1 </dev/zero | cat");
	expect_output("hi", "vixctl submit --call echo hi");

	pid_t daemon = run_number("cat state/lock");

	ck_assert_int_eq(getsid(daemon), daemon);
	expect_output("/dev/null\n/dev/null\n/", "readlink /proc/%d/{fd/0,fd/1,cwd}", daemon);
	expect_contains(file_read("state/vixd.log"), "is ready");
	ck_assert_int_eq(kill(daemon, SIGTERM), 0);
	AWAIT(!pid_is_alive(daemon));
	expect_contains(file_read("state/vixd.log"), "exiting");
	expect_status(1, "ls -A . state | grep -E 'socket|lock$'");
}

TEST(the_lock_file_holds_the_process_id_and_nothing_else)
{
	run("mkdir -m 700 state; echo '    4194304 and more' >state/lock");
	daemon_start("");
	ck_assert_str_eq(file_read("state/lock"), text("%d\n", daemon_id()));
}

TEST(a_background_start_that_fails_returns_the_error)
{
	file_write("socket", "mine");
	expect_refusal(1, "is not a socket", "vixd --background --state-dir state");
}

TEST(a_bad_plugin_stops_the_start_before_anything_is_made, .rounds = 3)
{
	const char *const modes[] = {"", "--background", "--check-config"};

	expect_refusal(1, "absent.so", "vixd %s --state-dir state --plugin absent.so", modes[_i]);
	ck_assert(!file_exists("state") && !file_exists("socket"));
}

TEST(a_plugin_runs_on_the_daemons_own_runtime)
{
	daemon_start(text("--plugin '%s'", example_plugin));
	expect_contains(run("vixctl handlers"), "checksum");
	expect_output(run("seq 100000 | tee numbers | cksum"),
		      "vixctl submit --call checksum \"$PWD/numbers\"");
}

TEST(closed_standard_descriptors_are_opened_on_nothing)
{
	daemon_start_under("bash -c 'exec \"$@\" <&- >&- 2>&-' -", "");
	expect_output("/dev/null", "readlink /proc/%d/fd/[012] | uniq", daemon_id());
}

TEST(stray_signals_do_no_harm)
{
	const int signals[] = {SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGHUP};

	daemon_start("");
	for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
		daemon_signal(signals[i]);
	await_log("reloaded");
	expect_output("hi", "vixctl submit --call echo hi");
}

TEST(a_flood_of_sigterm_through_the_whole_exit_changes_nothing, .rounds = 3)
{
	daemon_start("--log-level warning");
	run("while kill -TERM %1$d && ! grep -q '^State:.Z' /proc/%1$d/status; do :; done; true",
	    daemon_id());
	ck_assert_int_eq(daemon_wait(), 0);
}

TEST(a_reload_keeps_the_flags_and_names_the_keys_that_need_a_restart)
{
	file_write("my.conf", "[daemon]\nthreads = 1\n");
	daemon_start("--config my.conf --max-queued 1");
	file_write("my.conf", "[daemon]\nthreads = 2\nmax-queued = 9\nsocket = other\n");
	daemon_signal(SIGHUP);
	await_log("reloaded");
	expect_output("1", "grep -c 'needs a restart' vixd.log");
	expect_contains(daemon_log(), "'threads' needs a restart");
	run("vixctl post --call sleep 1h");
	expect_status(125, "vixctl post --call sleep 1h");
}

TEST(the_state_directory_is_made_private)
{
	run("mkdir -m 755 state");
	daemon_start("");
	expect_output("700", "stat -c %%a state");
	expect_output("", "find state -type f -perm /077");
}

TEST(a_shared_directory_or_a_file_is_refused_as_the_state_directory)
{
	run("mkdir -m 1777 shared; touch file");
	expect_refusal(1, "shared by all users", "vixd --state-dir shared");
	expect_refusal(1, "not a directory", "vixd --state-dir file");
	expect_output("1777", "stat -c %%a shared");
}

TEST(a_second_daemon_names_the_first)
{
	daemon_start("");
	expect_refusal(1, text("(process %d)", daemon_id()),
		       "vixd --state-dir state --socket other");
	expect_refusal(1, text("(process %d)", daemon_id()), "vixd --state-dir other");
}

TEST(a_live_socket_is_kept_even_if_nobody_holds_its_lock)
{
	daemon_start("");
	run("rm socket.lock");
	expect_refusal(1, "another program listens", "vixd --state-dir other");
	expect_output("hi", "vixctl submit --call echo hi");
}

TEST(a_file_that_has_taken_the_sockets_place_outlasts_the_daemon)
{
	daemon_start("");
	run("mv socket moved; echo mine >socket");
	daemon_stop();
	ck_assert_str_eq(file_read("socket"), "mine\n");
}

TEST(the_socket_is_opened_to_the_allowed_group)
{
	daemon_start(text("--allow-group %u", getegid()));
	expect_output(text("660 %u", getegid()), "stat -c '%%a %%g' socket");
}

TEST(the_daemon_raises_its_descriptor_limit_and_jobs_do_not_get_it)
{
	daemon_start_under("bash -c 'ulimit -Sn 200; exec \"$@\"' -", "");
	expect_output(run("ulimit -Hn"), "awk '/open files/ { print $4 }' /proc/%d/limits",
		      daemon_id());
	expect_output("333", "ulimit -Sn 333; vixctl submit -- sh -c 'ulimit -Sn'");
}
