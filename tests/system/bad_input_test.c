/* Bad input gets one line that names the cause, and harms nothing else. */
#include "tests/system/harness.h"

TEST(a_bad_job_is_refused_and_nothing_is_stored)
{
	static const char *const mistakes[][2] = {
		{"post --call nonesuch", "nonesuch"},
		{"post --nonesuch -- true", "nonesuch"},
		{"post --queue nonesuch -- true", "default"},
		{"post --after 987654321 -- true", "987654321"},
		{"post --timeout soon -- true", "soon"},
		{"post --priority urgent -- true", "urgent"},
		{"post --delay 1h --at 17:30 -- true", "delay"},
		{"submit --every 1h -- true", "every"},
		{"submit --key once -- true", "key"},
		{"submit --retries 1 -- true", "retry"},
		{"post", "command"},
	};

	daemon_start("");
	for (size_t i = 0; i < ARRAY_LENGTH(mistakes); i++)
		expect_refusal(125, mistakes[i][1], "vixctl %s", mistakes[i][0]);
	expect_output("", "vixctl list --all --json");
}

TEST(a_command_that_cannot_start_says_what_is_missing)
{
	daemon_start("");
	run("touch plain && echo '#!/no/interpreter' >script && chmod +x script");
	expect_refusal(127, "nonesuch", "vixctl submit -- nonesuch");
	expect_refusal(127, "nonesuch", "vixctl wait $(vixctl handle -- nonesuch)");
	expect_refusal(126, "plain", "vixctl submit -- ./plain");
	expect_contains(shell("vixctl submit -- ./script").errors, "interpreter");
}

TEST(a_directory_that_vanished_before_the_start_is_named)
{
	daemon_start("");
	int id = run_number("vixctl pause >&2; mkdir gone; vixctl handle --cwd gone -- true");

	run("rmdir gone && vixctl resume");
	expect_contains(shell("vixctl wait %d", id).errors, "gone");
	expect_state(id, "failed");
}

TEST(without_a_daemon_vixctl_says_how_to_start_one)
{
	expect_refusal(125, "vixd --background", "vixctl post -- true");
}

static void expect_no_start(const char *flags, const char *words)
{
	struct outcome outcome = shell("vixd --socket ~/socket --state-dir ~/state %s", flags);

	ck_assert_int_ne(outcome.status, 0);
	ck_assert_int_eq(count_lines(outcome.errors), 1);
	expect_contains(outcome.errors, words);
	ck_assert(!file_exists("socket"));
}

TEST(a_bad_flag_or_key_stops_the_start)
{
	file_write("bad.conf", "[daemon]\nnonesuch = 1\n");
	expect_no_start("--nonesuch 1", "nonesuch");
	expect_no_start("--slots many", "many");
	expect_no_start("--drain never", "never");
	expect_no_start("--config absent.conf", "absent.conf");
	expect_no_start("--config bad.conf", "bad.conf:2");
	expect_no_start("--config bad.conf --background", "nonesuch");
	expect_no_start("--config bad.conf --check-config", "nonesuch");
}

TEST(checking_a_good_configuration_starts_nothing)
{
	file_write("good.conf", "[daemon]\nslots = 3\n");
	run("vixd --socket ~/socket --state-dir ~/state --config good.conf --check-config");
	ck_assert(!file_exists("socket") && !file_exists("state"));
}

TEST(a_malformed_frame_is_answered_and_harms_no_other_client)
{
	daemon_start("");
	struct process *bystander = process_start("vixctl submit -- hold a");
	int connection = wire_open();

	await_arrival("a", 1);
	wire_send_frame(connection, "\xff\xff\xff", 3);
	const Vix__Reply *reply = wire_receive(connection);

	ck_assert(reply && reply->detail && reply->detail->error);
	ck_assert_int_eq(reply->detail->error->code, VIX__ERROR_CODE__ERROR_CODE_PROTOCOL);
	ck_assert_ptr_null(wire_receive(connection));
	gate_open("a");
	ck_assert_int_eq(process_finish(bystander).status, 0);
}

TEST(a_request_that_asks_for_nothing_is_refused)
{
	Vix__Control nothing = VIX__CONTROL__INIT;

	daemon_start("");
	const Vix__Detail *detail = wire_control(&nothing)->detail;

	ck_assert(detail && detail->error && detail->error->message.len > 0);
}
