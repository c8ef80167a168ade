/* What systemd gives the daemon, and what it is told. The test stands in for the manager. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/system/harness.h"

#define NOTIFY "NOTIFY_SOCKET=$HOME/notify"

static int notices;

static const char *without_activator(void)
{
	if (access("/usr/bin/systemd-socket-activate", X_OK) < 0)
		return "systemd-socket-activate is not installed";
	return NULL;
}

static const char *without_activated_container(void)
{
	return without_activator() ?: without_containers();
}

static void listen_for_notices(void)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "notify"};
	struct timeval limit = {.tv_sec = PATIENCE / SECOND};

	notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	ck_assert_int_eq(bind(notices, (struct sockaddr *)&address, sizeof(address)), 0);
	ck_assert_int_eq(setsockopt(notices, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)), 0);
}

/* Returns all that was said up to and with the notice. */
static const char *await_notice(const char *words)
{
	int64_t start = clock_monotonic();
	const char *heard = "";
	char notice[4096];

	while (!strstr(heard, words)) {
		ssize_t size = recv(notices, notice, sizeof(notice), 0);

		ck_assert_msg(size > 0 && clock_monotonic() - start < PATIENCE, "no notice %s",
			      words);
		heard = text("%s%.*s\n", heard, (int)size, notice);
	}
	return heard;
}

/* A socket's queue of notices is short, so one that nobody reads could hold the daemon up. */
static void stop_listening(void)
{
	close(notices);
}

TEST(the_first_connection_starts_a_daemon_that_leaves_the_socket_in_place,
     .skip = without_activator)
{
	listen_for_notices();
	daemon_start_under("systemd-socket-activate --listen ~/socket --setenv " NOTIFY
			   " --setenv={ASAN,UBSAN,TSAN}_OPTIONS",
			   "");
	await_notice("READY=1");
	stop_listening();
	const char *environment = run("vixctl submit -- env");

	expect_lacks(environment, "LISTEN_");
	expect_lacks(environment, "NOTIFY_SOCKET");
	expect_output("0\n1\n2", "vixctl submit --shell 'ls /proc/$$/fd; true'");
	daemon_stop();
	run("test -S socket");
}

TEST(a_socket_and_a_watchdog_for_process_1_reach_the_daemon, .skip = without_activated_container)
{
	listen_for_notices();
	daemon_spawn(CONTAINED " systemd-socket-activate --listen ~/socket --setenv " NOTIFY
			       " --setenv=WATCHDOG_{PID=1,USEC=50000}"
			       " --setenv={ASAN,UBSAN,TSAN}_OPTIONS",
		     "");

	/* Beside the test, since the daemon may not answer until its notices are read. */
	struct process *first = process_start("vixctl metrics --wait-for-daemon 1m");

	await_notice("WATCHDOG=1");
	stop_listening();
	ck_assert_int_eq(process_finish(first).status, 0);
	run("vixctl shutdown");
	ck_assert_int_eq(daemon_wait(), 0);
	run("test -S socket");
}

TEST(a_daemon_that_says_it_is_ready_answers_and_gives_a_status)
{
	listen_for_notices();
	daemon_spawn("env " NOTIFY, "");
	const char *heard = await_notice("READY=1");

	close(wire_open());
	if (!strstr(heard, "STATUS="))
		await_notice("STATUS=");
	stop_listening();
}

TEST(the_watchdog_is_fed_again_and_again)
{
	listen_for_notices();
	daemon_spawn("env WATCHDOG_USEC=50000 " NOTIFY, "");
	for (int i = 0; i < 3; i++)
		await_notice("WATCHDOG=1");
	stop_listening();
}

TEST(a_reload_ends_in_readiness_even_if_the_file_is_bad)
{
	listen_for_notices();
	file_write("vixd.conf", "[daemon]\n");
	daemon_spawn("env " NOTIFY, "--config ~/vixd.conf");
	await_notice("READY=1");
	file_write("vixd.conf", "[daemon]\nnonesuch = 1\n");
	daemon_signal(SIGHUP);
	expect_contains(await_notice("READY=1"), "RELOADING=1");
	stop_listening();
}

TEST(only_a_shutdown_is_announced_and_its_drain_extends_the_stop_timer)
{
	listen_for_notices();
	daemon_spawn("env " NOTIFY, "--drain-timeout 1h");
	await_notice("READY=1");
	run("vixctl stop && vixctl start && vixctl post -- hold a");
	daemon_signal(SIGHUP);
	expect_lacks(await_notice("READY=1"), "STOPPING=1");
	daemon_signal(SIGTERM);
	if (!strstr(await_notice("STOPPING=1"), "EXTEND_TIMEOUT_USEC="))
		await_notice("EXTEND_TIMEOUT_USEC=");
	stop_listening();
}
