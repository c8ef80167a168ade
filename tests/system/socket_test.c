/* Who owns the socket, and who may use it. */
#include <stdlib.h>
#include <unistd.h>

#include "proto/bytes.h"
#include "proto/limits.h"
#include "tests/system/harness.h"

/* Needs a copy of vixctl in the home, since the build directory may be closed to others. */
#define AS_STRANGER "setpriv --reuid 65534 --regid 65534 --clear-groups "

static const char *unless_root(void)
{
	return geteuid() == 0 ? NULL : "only root can act as another user";
}

static void admit_stranger_to_home(void)
{
	run("chmod 755 ~ && " BUILD_DIRECTORY "/libtool --mode=execute cp $(command -v vixctl) .");
}

TEST(a_socket_left_by_a_crash_does_not_stop_the_next_daemon)
{
	daemon_start("");
	daemon_kill();
	run("test -S socket");
	daemon_start_again();
	run("vixctl submit -- true");
}

TEST(a_second_daemon_is_refused_and_the_first_is_untouched)
{
	daemon_start("");
	int id = run_number("vixctl handle -- hold a");

	expect_refusal(1, "state", "vixd --socket ~/other --state-dir ~/state");
	ck_assert(!file_exists("other"));
	expect_refusal(1, "socket", "vixd --socket ~/socket --state-dir ~/other");
	expect_refusal(1, "state", "vixd --socket ~/socket --state-dir ~/state --background");
	gate_open("a");
	run("vixctl wait %d", id);
}

TEST(a_file_in_the_sockets_place_is_not_removed)
{
	file_write("socket", "precious");
	expect_refusal(1, "socket", "vixd --socket ~/socket --state-dir ~/state");
	ck_assert_str_eq(file_read("socket"), "precious");
}

TEST(paths_may_be_longer_than_a_socket_address)
{
	setenv("VIX_SOCKET", text("%s/%0150d/socket", getenv("HOME"), 0), true);
	run("vixd --background --socket $VIX_SOCKET --state-dir ${VIX_SOCKET%%/*}");
	expect_output("far", "vixctl logs --follow $(vixctl handle -- echo far)");
	run("vixctl shutdown");
}

TEST(another_protocol_version_gets_an_error_that_names_both)
{
	Vix__Hello greeting = VIX__HELLO__INIT;

	daemon_start("");
	int connection = wire_connect();

	greeting.version = 77;
	wire_send(connection, &greeting.base);
	const Vix__Hello *answer = wire_receive_hello(connection);

	ck_assert(answer && answer->error);
	ck_assert_int_eq(answer->error->code, VIX__ERROR_CODE__ERROR_CODE_VERSION);
	const char *message = text("%.*s", BYTES_FORMAT(answer->error->message));

	expect_contains(message, "77");
	expect_contains(message, text("version %d", PROTOCOL_VERSION));
	ck_assert_ptr_null(wire_receive(connection));
}

TEST(the_highest_version_that_both_speak_is_chosen, .rounds = 3)
{
	static const uint32_t highest[] = {0, PROTOCOL_VERSION, 77};
	Vix__Hello greeting = VIX__HELLO__INIT;

	daemon_start("");
	int connection = wire_connect();

	greeting.version = FIRST_PROTOCOL_VERSION;
	greeting.highest_version = highest[_i];
	wire_send(connection, &greeting.base);
	const Vix__Hello *answer = wire_receive_hello(connection);

	ck_assert(answer && !answer->error);
	ck_assert_uint_eq(answer->version, _i ? PROTOCOL_VERSION : FIRST_PROTOCOL_VERSION);
}

TEST(a_job_with_an_unknown_option_is_refused)
{
	/* tag: 1, post {handler: "echo", options {999: 1}} */
	static const char request[] = "\x08\x01\x12\x0b\x0a\x04"
				      "echo"
				      "\x22\x03\xb8\x3e\x01";

	daemon_start("");
	int connection = wire_open();

	wire_send_frame(connection, request, sizeof(request) - 1);
	const Vix__Detail *detail = wire_receive(connection)->detail;

	ck_assert(detail && detail->error);
	ck_assert_int_eq(detail->error->code, VIX__ERROR_CODE__ERROR_CODE_VERSION);
	expect_contains(text("%.*s", BYTES_FORMAT(detail->error->message)),
			"older than this program and lacks field 999 of Options; restart it");
	expect_output("", "vixctl list --all --json");
}

TEST(the_socket_is_closed_to_group_and_others)
{
	daemon_start_under("bash -c 'umask 0; exec \"$@\"' -", "");
	expect_output("", "find socket state -maxdepth 0 -perm /077");
}

TEST(another_user_is_refused_even_if_the_mode_lets_them_in, .skip = unless_root)
{
	daemon_start("");
	admit_stranger_to_home();
	expect_refusal(125, "Permission denied; only the daemon's user",
		       AS_STRANGER "./vixctl post -- true");
	run("chmod 666 socket");
	expect_refusal(125, "allow-group", AS_STRANGER "./vixctl post -- true");
	ck_assert_uint_eq(daemon_metrics()->submitted_tasks, 0);
}

TEST(a_member_of_the_allowed_group_runs_jobs_without_their_environment, .skip = unless_root)
{
	daemon_start("--allow-group $(getent group 65534 | cut -d: -f1)");
	admit_stranger_to_home();
	expect_output("0 given", "PRIVATE=1 " AS_STRANGER "./vixctl submit --env GIVEN=given "
				 "--shell 'echo $(id -u) $GIVEN $PRIVATE'");
}

/* That is how `usermod -aG` makes a member. */
TEST(a_supplementary_group_admits_too_but_only_the_allowed_one, .skip = unless_root)
{
	const char *with_groups = "setpriv --reuid 65534 --regid 65534 --groups";

	daemon_start("--allow-group 4242");
	admit_stranger_to_home();
	run("%s 4241,4242 ./vixctl submit --call echo", with_groups);
	run("chmod 666 socket");
	expect_status(125, "%s 4241,4243 ./vixctl submit --call echo", with_groups);
}
