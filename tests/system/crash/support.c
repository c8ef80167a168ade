#include "tests/system/crash/support.h"

#include <stdlib.h>

struct faults *faulty_daemon_start(const char *flags)
{
	run("mkdir -p -m 700 state");

	struct faults *faults = faults_attach("state");

	daemon_start_under(WITH_FAULTS, flags);
	return faults;
}

void daemon_crash_and_restart(void)
{
	daemon_kill();
	daemon_start_again();
}

pid_t parent_of(pid_t pid)
{
	const char *field = strstr(file_read(text("/proc/%d/status", pid)), "\nPPid:");

	ck_assert_msg(field, "process %d is gone", pid);
	return (pid_t)strtol(strchr(field, ':') + 1, NULL, 10);
}

void kill_keeper_of(pid_t command)
{
	const pid_t keeper = parent_of(command);

	ck_assert_str_eq(file_read(text("/proc/%d/comm", keeper)), "vix-keeper\n");
	ck_assert_int_eq(kill(keeper, SIGKILL), 0);
	AWAIT(!pid_is_alive(keeper));
}

/* Keepers' records are not synced, so a power cut may take them too. */
void pretend_reboot(void)
{
	run("rm -f state/keepers/*.slot");
	run("printf 00000000-0000-0000-0000-000000000000 1<>state/keepers/boot");
}

/* Thousands of files take a while to remove, so patience lasts for as long as the list shrinks. */
static void await_no_output(const char *line)
{
	int64_t start = clock_monotonic();
	struct outcome found;

	for (size_t last = SIZE_MAX; (found = shell("%s", line)).size > 0; last = found.size) {
		if (found.size < last)
			start = clock_monotonic();
		await_pause(start, text("this is gone: %.200s", found.output));
	}
}

void await_no_logs(void)
{
	await_no_output("find state/logs -mindepth 3");
}

void await_no_keepers(void)
{
	await_no_output("find state/keepers -name '[0-9]*'");
}
