/* Plugins' settings and hooks, and what their calls can learn and say. */
#include "tests/system/harness.h"

#define HOOKED BUILD_DIRECTORY "/tests/system/plugins/.libs/hooked.so"
#define LOADED "[daemon]\nplugin = " HOOKED "\n"
#define WITH(settings) LOADED "[plugin hooked]\n" settings

/* It has no handlers, and logs "second in" and "second out". */
static void build_second(const char *result_of_init)
{
	file_write("second.c",
		   text("#include <vix/plugin.h>\n"
			"static enum vix_error in(struct vix_startup *startup)\n"
			"{ vix_log(NULL, VIX_LOG_INFO, \"second in\"); return %s; }\n"
			"static void out(void) { vix_log(NULL, VIX_LOG_INFO, \"second out\"); }\n"
			"const struct vix_plugin vix_plugin = {VIX_PLUGIN_ABI};\n"
			"VIX_PLUGIN_HOOKS(NULL, in, out);\n",
			result_of_init));
	run(COMPILER
	    " -shared -fPIC -I'%s'/src/{base,pool,async,handlers}/include second.c -o second.so",
	    SOURCE_DIRECTORY);
}

static void expect_hooks(const char *lines)
{
	expect_output(lines, "grep -oE '(init|exit) of .*|second (in|out)' vixd.log");
}

TEST(a_call_has_the_settings_its_id_its_attempt_and_the_log)
{
	daemon_start_configured(WITH("Own_Name = ' a # b' # comment\r\n"));
	run("vixctl post --call echo");
	expect_output("[ a # b] 1 2 2",
		      "vixctl result $(vixctl handle --retries 1 --backoff 1ms --call who)");
	expect_contains(daemon_log(), "job 2 (who): two\\nlines");
	expect_lacks(daemon_log(), "unheard");
}

TEST(hooks_run_in_order_at_the_start_and_in_reverse_at_the_exit)
{
	build_second("VIX_OK");
	daemon_start_configured(LOADED "plugin = second.so\n");
	daemon_stop();
	expect_hooks("init of nobody\nsecond in\nsecond out\nexit of nobody");
}

TEST(an_init_that_fails_stops_the_start_and_only_those_before_it_exit)
{
	build_second("VIX_ERROR_TIMED_OUT");
	file_write("vixd.conf", LOADED "plugin = second.so\n");
	daemon_spawn("", "--config vixd.conf");
	ck_assert_int_eq(daemon_wait(), 1);
	expect_contains(daemon_log(), "second.so refuses to start: timed out");
	expect_hooks("init of nobody\nsecond in\nexit of nobody");
	ck_assert(!file_exists("socket"));
}

TEST(a_refusal_reaches_whoever_starts_the_daemon_and_a_check_runs_no_hook)
{
	file_write("vixd.conf", WITH("refusal = no"));
	expect_refusal(1, "hooked.so refuses to start: it says no",
		       "vixd --background --config vixd.conf --state-dir state");
	expect_lacks(run("vixd --check-config --config vixd.conf 2>&1"), "init of");
}

TEST(an_exit_hook_that_hangs_is_left_behind)
{
	daemon_start_configured(WITH("hang = yes"));
	daemon_signal(SIGTERM);
	ck_assert_int_eq(daemon_wait(), 1);
	expect_contains(daemon_log(), "hooked.so has not returned within 5s");
	ck_assert(!file_exists("socket"));
}

static const struct {
	const char *configuration;
	const char *words;
} faults[] = {
	{WITH("own-nam = a"), "[plugin hooked]: unknown key 'own-nam'; did you mean 'own-name'?"},
	{WITH("own-name = a\n[plugin hooked]\nOWN_NAME = b"), ":6: OWN_NAME: it is set twice"},
	{WITH("own-name = 'a' b"), ":4: own-name: text follows the quotes"},
	{LOADED "[plugin hook]", "[plugin hook] is for no plugin that is loaded"},
	{LOADED "[plugin ./hooked.so]", "without the directory"},
	{"[daemon]\nplugin = " BUILD_DIRECTORY "/.libs/checksum.so\n[plugin checksum]\na = b",
	 "unknown key 'a'"},
};

TEST(a_setting_that_nothing_would_read_is_refused, .rounds = ARRAY_LENGTH(faults))
{
	file_write("vixd.conf", faults[_i].configuration);
	expect_refusal(1, faults[_i].words, "vixd --check-config --config vixd.conf");
}

TEST(a_reload_says_that_changed_settings_need_a_restart)
{
	daemon_start_configured(WITH("own-name = old"));
	expect_lacks(run("vixctl reload 2>&1"), "restart");
	file_write("vixd.conf", WITH("own-name = new"));
	expect_output("the change to '[plugin]' needs a restart", "vixctl reload");
	expect_contains(run("vixctl result $(vixctl handle --retries 1 --backoff 1ms --call who)"),
			"[old]");
}

TEST(the_latest_progress_is_shown_while_the_call_runs)
{
	daemon_start_configured(LOADED);
	run("vixctl handle --call count wait");
	AWAIT(strstr(run("vixctl show 1"), "step 1000"));
	expect_state(1, "running");
	run("vixctl cancel 1");
	run("seq 200 | vixctl map --call count");
}

TEST(a_fatal_failure_is_not_retried_and_keeps_its_last_progress)
{
	daemon_start_configured(LOADED "threads = 1");
	expect_refusal(1, "no use in retrying",
		       "vixctl wait $(vixctl handle --retries 3 --backoff 1ms --call count fatal)");
	ck_assert_uint_eq(job_status(1)->attempt_count, 1);
	expect_contains(run("vixctl show 1"), "step 1000");
	run("vixctl wait $(vixctl handle --retries 1 --backoff 1ms --call who)");
}
