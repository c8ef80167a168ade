/* The vixctl of one version with the daemon of the other. */
#include "tests/system/upgrade/support.h"

static void use_released_vixctl(const char *daemon, const char *file)
{
	start_daemon(daemon);
	run(OLD FILL " && " OLD SURVEY " --timeless >%s", file);
	expect_output("1\n2", "seq 2 | " OLD "vixctl submit -- cat");
	expect_output("hi", OLD "vixctl submit --call echo hi");
	expect_status(1, "printf 'true\\nfalse\\n' | " OLD "vixctl map -- env");
	expect_status(120, OLD "vixctl wait --idle --timeout 1ms");
	run("for verb in list show queue handlers metrics 'retry %d' 'clear --waiting' "
	    "'forget --finished' 'stop --drain interrupt' start shutdown; "
	    "do " OLD "vixctl $verb || exit; done",
	    CHECKSUM);
	ck_assert_int_eq(daemon_wait(), 0);
	run("rm -r state");
}

TEST(the_released_vixctl_does_the_same_with_either_daemon)
{
	use_release();
	use_released_vixctl(OLD, "old");
	use_released_vixctl(NEW, "new");
	run("diff old new >&2");
}

TEST(this_vixctl_can_watch_change_and_shut_down_the_released_daemon)
{
	use_release();
	start_daemon(OLD);
	run(OLD FILL " && " OLD SURVEY " >old");
	run(SURVEY " | diff old - >&2");
	expect_output("hi", "vixctl submit --call echo hi");
	run("vixctl resume slow");
	expect_output("dependent", "vixctl result %d", DEPENDENT);
	run("vixctl cancel %d", AT_GATE_C);
	expect_status(123, "vixctl wait %d", AT_GATE_C);
	run("for verb in list show queue handlers metrics 'retry %d' 'retry --failed' "
	    "'clear --waiting' 'forget --finished' 'shutdown --drain interrupt'; "
	    "do vixctl $verb || exit; done",
	    CHECKSUM);
	ck_assert_int_eq(daemon_wait(), 0);
}

TEST(the_released_vixctl_shows_jobs_with_newer_options)
{
	use_release();
	start_daemon(NEW);
	run("vixctl post --hold --slots 2 --memory 1M -- true");
	run("vixctl post --cron '0 0 29 2 *' -- true");
	run("vixctl post --after-any 1 --retries 1 --no-retry-on 2 --key k --once -- true");
	expect_output("waiting\nwaiting\nwaiting", OLD "vixctl list --all --json | jq -r .state");
	run(OLD "vixctl show 2 && " OLD "vixctl cancel 1 && " OLD "vixctl wait 3");
}

TEST(a_newer_request_to_the_released_daemon_is_refused_as_such_and_changes_nothing)
{
	static const char *const requests[] = {
		"post true", /* which brings its submitter's limits */
		"post --hold --call echo",
		"post --slots 2 --call echo",
		"post --need gpu --call echo",
		"post --cron '0 0 * * *' --call echo",
		"post --after-any 1 --call echo",
		"post --key k --replace --call echo",
		"post --key k --once --call echo",
		"edit 1 --label other",
		"hold 1",
		"release 1",
		"cancel --label first",
		"show --payload 1",
		"queue default --rate 1/s",
		"queue spare --remove",
		"events",
		"reload",
	};

	use_release();
	start_daemon(OLD);
	run("vixctl queue spare --slots 1; vixctl post --label first --key k --delay 1h --call "
	    "echo");
	run(SURVEY " >before");
	for (size_t i = 0; i < ARRAY_LENGTH(requests); i++)
		expect_refusal(125, "older", "vixctl %s", requests[i]);
	run(SURVEY " | diff before - >&2");
}
