/* A gate is a file that the test keeps locked, so a test that dies holds up no job. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

#include "tests/system/harness/internal.h"

static const char names[] = "abc";
static int locks[sizeof(names) - 1];

static int lock_of(const char *gate)
{
	const char *name = strchr(names, gate[0]);

	ck_assert_msg(name && strlen(gate) == 1, "there is no gate \"%s\"", gate);
	return locks[name - names];
}

void gates_create(void)
{
	for (size_t i = 0; i < ARRAY_LENGTH(locks); i++) {
		const char *gate = text("%c", names[i]);

		locks[i] = open(text(".gate-%s", gate), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
		gate_close(gate);
	}
}

void gate_open(const char *gate)
{
	ck_assert_int_eq(flock(lock_of(gate), LOCK_UN), 0);
}

void gate_close(const char *gate)
{
	ck_assert_int_eq(flock(lock_of(gate), LOCK_EX), 0);
}

static char *arrivals(const char *gate)
{
	return file_read(text(".arrivals-%s", gate));
}

int gate_arrivals(const char *gate)
{
	return count_lines(arrivals(gate));
}

pid_t await_arrival(const char *gate, int count)
{
	long pid = 0;

	AWAIT(gate_arrivals(gate) >= count);
	for (char *rest = arrivals(gate); count > 0; count--)
		pid = strtol(rest, &rest, 10);
	return (pid_t)pid;
}
