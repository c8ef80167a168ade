/*
 * Mixed load for SOAK_MINUTES, in ten periods. A restart would hide a leak, so there are restarts
 * only in the first three and the last, and one daemon lives through all between. What is used in
 * the last four periods may hardly exceed the peak of the four before.
 */
#include <stdio.h>

#include "base/cleanup.h"
#include "tests/system/limits/support.h"

#define ROUND (2 * SECOND)

enum {
	PERIODS = 10,
	ROUNDS_BETWEEN_RESTARTS = 10,
};

static int64_t length;

/* Before the harness empties the environment. */
__attribute__((constructor)) static void read_length(void)
{
	length = (int64_t)test_setting("SOAK_MINUTES", 20) * MINUTE;
}

static long memory_in_use(void)
{
	return (long)daemon_memory("VmRSS") / 1024;
}

static long descriptors_in_use(void)
{
	return daemon_descriptor_count();
}

/* Keepers that outlive their daemon become this process's children. */
static long processes_in_use(void)
{
	return run_number("cat /proc/{%d,%d}/task/*/children | wc -w", daemon_id(), getpid());
}

/* A file may go while it is being counted. */
static long disk_in_use(void)
{
	return run_number("{ du -sk state || true; } | cut -f1");
}

static struct gauge {
	const char *name;
	long (*read)(void);
	long allowance; /* beyond a twentieth */
	long peaks[PERIODS];
} gauges[] = {
	{"memory (KiB)", memory_in_use, 256},
	{"descriptors", descriptors_in_use, 4},
	{"processes", processes_in_use, 2},
	{"disk (KiB)", disk_in_use, 1024},
};

static void make_calls(Vix__Request *(*verb)(Vix__Job *), size_t count, size_t size)
{
	CLEANUP(close_scoped) int connection = wire_open();

	send_many(connection, verb(call_of("echo", repeated('x', size))), count);
	while (count-- > 0)
		receive(connection);
}

static void leave_with_work_pending(void)
{
	CLEANUP(close_scoped) int connection = wire_open();

	send_many(connection, submit(call_of("sleep", bytes_of_text("1h"))), 20);
	send_many(connection, CONTROL(LIST, list, List, .limit = 50), 2);
	wire_send_bytes(connection, "\0\0\1\0half", 8);
}

static void run_commands(void)
{
	expect_output("hi", "echo hi | vixctl submit -- cat");
	expect_output("30000", "vixctl logs --follow $(vixctl handle -- seq 30000) | tail -1");
	expect_status(121, "vixctl wait $(vixctl handle --after "
			   "$(vixctl handle --retries 1 --backoff 1ms -- false) -- true)");
	expect_status(124, "vixctl submit --timeout 10ms -- sleep 60");
	expect_status(123, "id=$(vixctl handle --key nap -- sleep 60); vixctl cancel $id; "
			   "vixctl wait $id");
	run("vixctl post --delay 100ms -- true && vixctl list && vixctl metrics");
}

/* A command is running across each restart, and must end with its own code. */
static void restart(int count)
{
	gate_close("a");

	const int id = run_number("vixctl handle --shell 'hold a; exit 3'");

	await_arrival("a", count + 1);
	if (count % 2)
		daemon_kill();
	else
		daemon_stop();
	daemon_start_again();
	gate_open("a");
	expect_status(3, "vixctl wait %d", id);
}

static void run_round(int period)
{
	make_calls(submit, 400, 64);
	make_calls(post, 100, 256);
	make_calls(handle, 10, 4096);
	leave_with_work_pending();
	run_commands();
	run("vixctl wait --idle");
	for (struct gauge *gauge = gauges; gauge < gauges + ARRAY_LENGTH(gauges); gauge++) {
		const long value = gauge->read();

		gauge->peaks[period] = MAX(gauge->peaks[period], value);
	}
}

static long peak_of_four(const long *peaks)
{
	return MAX(MAX(peaks[0], peaks[1]), MAX(peaks[2], peaks[3]));
}

static bool report(const struct gauge *gauge)
{
	const long before = peak_of_four(gauge->peaks + 2);
	const bool level =
		peak_of_four(gauge->peaks + 6) <= before + before / 20 + gauge->allowance;

	printf("# %-13s", gauge->name);
	for (size_t period = 0; period < PERIODS; period++)
		printf(" %6ld", gauge->peaks[period]);
	printf("  %s\n", level ? "level" : "GROWING");
	return level;
}

TEST(memory_descriptors_processes_and_disk_use_level_off, .seconds = 7 * 24 * 3600)
{
	const int64_t start = clock_monotonic();
	int rounds = 0;
	int restarts = 0;
	bool level = true;

	daemon_start("--slots 2 --threads 2 --drain detach --history 1000 --keep-for 30s "
		     "--max-log 2M --max-log-total 4M");
	run("vixctl post --every 1s -- echo tick");
	for (int64_t now = start; now < start + length; now = clock_monotonic()) {
		const int period = (int)((now - start) * PERIODS / length);
		const struct timespec next = clock_timespec(now + ROUND);

		if (++rounds % ROUNDS_BETWEEN_RESTARTS == 0 && (period < 3 || period == 9))
			restart(restarts++);
		run_round(period);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	printf("# %d rounds, %d restarts; the peak in each tenth of the time:\n", rounds, restarts);
	for (size_t i = 0; i < ARRAY_LENGTH(gauges); i++)
		level &= report(&gauges[i]);
	fflush(stdout);
	ck_assert_msg(level, "something keeps growing");
}
