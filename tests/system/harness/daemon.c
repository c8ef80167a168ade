/* The test's daemon, and what it says of its jobs. */
#include <stdlib.h>
#include <unistd.h>

#include "proto/bytes.h"
#include "proto/names.h"
#include "tests/system/harness/internal.h"

static struct process *current;
static const char *last_prefix;
static const char *last_flags;

const char *without_containers(void)
{
	return system(CONTAINED " true 2>/dev/null") ? "no PID namespace can be made" : NULL;
}

void daemon_spawn(const char *prefix, const char *flags)
{
	ck_assert_msg(!current, "the last daemon has not been waited for");
	last_prefix = prefix;
	last_flags = flags;
	current = process_start("exec %s vixd --socket ~/socket --state-dir ~/state %s &>>vixd.log",
				prefix, flags);
}

static bool daemon_answers(void)
{
	ck_assert_msg(daemon_is_running(), "the daemon exited as it started");

	int connection = wire_try_open();

	return connection >= 0 && close(connection) == 0;
}

void daemon_start_under(const char *prefix, const char *flags)
{
	daemon_spawn(prefix, flags);
	AWAIT(daemon_answers());
}

void daemon_start(const char *flags)
{
	daemon_start_under("", flags);
}

void daemon_start_configured(const char *configuration)
{
	file_write("vixd.conf", configuration);
	daemon_start("--config ~/vixd.conf");
}

void daemon_start_again(void)
{
	daemon_start_under(last_prefix, last_flags);
}

static struct process *started(void)
{
	ck_assert_msg(current, "no daemon has been started");
	return current;
}

pid_t daemon_id(void)
{
	return process_id(started());
}

bool daemon_is_running(void)
{
	return current && process_is_running(current);
}

void daemon_signal(int signal)
{
	process_signal(started(), signal);
}

int daemon_wait(void)
{
	int status = process_finish(started()).status;

	current = NULL;
	return status;
}

void daemon_stop(void)
{
	daemon_signal(SIGTERM);
	ck_assert_int_eq(daemon_wait(), 0);
}

void daemon_kill(void)
{
	daemon_signal(SIGKILL);
	ck_assert_int_eq(daemon_wait(), 128 + SIGKILL);
}

/* A daemon that is already on its way out need not answer. */
void daemon_dismiss(void)
{
	if (!current)
		return;
	shell("vixctl --socket ~/socket shutdown --drain interrupt");
	ck_assert_int_eq(daemon_wait(), 0);
}

char *daemon_log(void)
{
	return file_read("vixd.log");
}

void await_log(const char *words)
{
	for (int64_t start = clock_monotonic(); !strstr(daemon_log(), words);)
		await_pause(start, text("the log says \"%s\"", words));
}

static Vix__Detail *ask(Vix__Control *control)
{
	Vix__Detail *detail = wire_control(control)->detail;

	ck_assert_ptr_nonnull(detail);
	ck_assert_msg(!detail->error, "the daemon says: %.*s",
		      BYTES_FORMAT(detail->error->message));
	return detail;
}

Vix__Metrics *daemon_metrics(void)
{
	Vix__Empty empty = VIX__EMPTY__INIT;
	Vix__Control control = VIX__CONTROL__INIT;

	control.kind_case = VIX__CONTROL__KIND_METRICS;
	control.metrics = &empty;
	return ask(&control)->metrics;
}

void await_phase(Vix__Phase phase)
{
	AWAIT(daemon_metrics()->phase == phase);
}

Vix__Status *job_status(int id)
{
	Vix__Show show = VIX__SHOW__INIT;
	Vix__Control control = VIX__CONTROL__INIT;

	show.id = (uint64_t)id;
	control.kind_case = VIX__CONTROL__KIND_SHOW;
	control.show = &show;
	return ask(&control)->status;
}

static const char *job_state(int id)
{
	return text("%s", enum_name(&vix__state__descriptor, (int)job_status(id)->state).text);
}

void expect_state(int id, const char *state)
{
	const char *actual = job_state(id);

	ck_assert_msg(strcmp(actual, state) == 0, "job %d is %s, not %s", id, actual, state);
}

void await_state(int id, const char *state)
{
	const char *actual;

	for (int64_t start = clock_monotonic(); strcmp(actual = job_state(id), state) != 0;)
		await_pause(start, text("job %d, which is %s, is %s", id, actual, state));
}
