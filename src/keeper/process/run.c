/*
 *	RUNNING --the command has exited and its output is closed--> SETTLING --> ENDED
 *	   | timeout, cancel, interrupt                                 |
 *	   v                                                            |
 *	TERMINATING <--processes remain, and the job is to run again----+
 *	   +--> GRACE --kill-grace, or by force--> KILLING --KILL_BOUND--> ENDED, unconfirmed
 *
 * Any phase but RUNNING ends as soon as no descendant is left. SETTLING is a moment's patience,
 * since a process closes its output just before it exits and is no leftover for that. TERMINATING
 * and KILLING begin with the command's process group, and search the machine for other descendants
 * only if some process is still there a moment later.
 *
 * A command that cannot be executed ends with 126 or 127. If the machine lacks what it takes to
 * start one, the run is UNSTARTED instead, and the slot is emptied to say that nothing ran.
 */
#include "keeper/process/run.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "proto/bytes.h"
#include "proto/limits.h"

#define SETTLE_TIME (100 * MILLISECOND)
#define SEARCH_DELAY (30 * MILLISECOND)

PRINTF_LIKE(2) static void add_note(struct run *run, const char *format, ...)
{
	size_t used = strlen(run->note);
	va_list arguments;

	if (used > 0 && used + sizeof("; ") < sizeof(run->note))
		used = (size_t)(stpcpy(run->note + used, "; ") - run->note);
	va_start(arguments, format);
	vsnprintf(run->note + used, sizeof(run->note) - used, format, arguments);
	va_end(arguments);
}

static void enter(struct run *run, enum run_phase phase, int64_t duration)
{
	run->phase = phase;
	run->step_at = clock_add(clock_monotonic(), duration);
}

/* If the slot cannot be emptied, the next daemon errs on the safe side: it was interrupted. */
static void give_back(struct run *run)
{
	capture_close(&run->capture);
	if (ftruncate(run->workplace->slot_file, 0) < 0)
		problem_advise(&run->error, "nor can the keeper's slot be emptied");
	run->phase = RUN_UNSTARTED;
}

static Vix__State own_outcome(const struct run *run)
{
	return run->family.status == 0 ? VIX__STATE__STATE_COMPLETED : VIX__STATE__STATE_FAILED;
}

static void record_ending(struct run *run)
{
	int status = run->family.status;

	if (WIFEXITED(status)) {
		run->result.ending_case = VIX__ATTEMPT__ENDING_EXIT_CODE;
		run->result.exit_code = (uint32_t)WEXITSTATUS(status);
		return;
	}
	run->result.ending_case = VIX__ATTEMPT__ENDING_SIGNAL;
	run->result.signal = (uint32_t)WTERMSIG(status);
	if (!run->imposed)
		problem_set(&run->error, "the command was killed by signal %d (%s)%s",
			    WTERMSIG(status), strsignal(WTERMSIG(status)),
			    WCOREDUMP(status) ? " and dumped core" : "");
}

static void record_output(struct run *run)
{
	struct capture_totals totals = capture_totals(&run->capture);

	run->result.stored_bytes = totals.stored;
	run->result.missing_bytes = totals.missing;
	if (totals.missing > 0 && totals.error)
		add_note(run, "not all output could be stored: %s", strerror(totals.error));
}

bool run_save(struct run *run)
{
	run->saved = run->saved || slot_write(run->workplace->slot_file, &run->slot);
	return run->saved;
}

static void finish(struct run *run)
{
	Vix__Attempt *result = &run->result;

	capture_close(&run->capture);
	record_output(run);
	if (run->family.leader_reaped)
		record_ending(run);
	result->state = run->imposed ? run->imposed : own_outcome(run);
	result->finished_at = MAX(clock_wall(), result->started_at);
	result->user_time = run->family.user_time;
	result->system_time = run->family.system_time;
	result->peak_memory = run->family.peak_memory;
	result->error = bytes_of_text(run->error.text);
	result->note = bytes_of_text(run->note);
	run->slot.result = result;
	run->phase = RUN_ENDED;
	run_save(run);
}

static void prepare(struct run *run, const struct workplace *workplace, const Keeper__Order *order)
{
	*run = (struct run){
		.workplace = workplace,
		.timeout = order->timeout > 0 ? order->timeout : FOREVER,
		.kill_grace = MAX(order->kill_grace, 0),
		.attached = order->attached,
		.repeats = order->repeats,
		.retries = order->retries,
		.slot = KEEPER__SLOT__INIT,
		.result = VIX__ATTEMPT__INIT,
	};
	snprintf(run->socket, sizeof(run->socket), "%.*s", BYTES_FORMAT(order->socket));
	run->slot.version = KEEPER_VERSION;
	run->slot.boot_id = bytes_of(workplace->boot.text, BOOT_ID_SIZE);
	run->slot.id = order->id;
	run->slot.attempt = run->result.number = order->attempt;
	run->slot.started_at = run->result.started_at = clock_wall();
	run->slot.socket = bytes_of_text(run->socket);
	run->slot.first_tick = process_tick();
	capture_init(&run->capture,
		     (struct output_name){workplace->state_directory, order->id, order->attempt, 0},
		     order->max_log);
}

/* What is left alone comes from the keeper, and is /dev/null. */
static bool choose_descriptors(struct run *run, struct launch *plan, const int *given, size_t count)
{
	plan->descriptors[STDIN_FILENO] = count > 0 && !isatty(given[0]) ? given[0] : -1;
	if (count < PASSED_DESCRIPTORS)
		return capture_open(&run->capture, &plan->descriptors[STDOUT_FILENO]);
	plan->descriptors[STDOUT_FILENO] = given[STDOUT_FILENO];
	plan->descriptors[STDERR_FILENO] = given[STDERR_FILENO];
	return true;
}

static void refuse_command(struct run *run)
{
	problem_set(&run->error, "the command is empty or holds a NUL byte");
	run->family = (struct family){
		.leader_reaped = true,
		.status = W_EXITCODE(EXIT_CANNOT_EXECUTE, 0),
		.gone = true,
	};
	finish(run);
}

void run_start(struct run *run, const struct workplace *workplace, const Keeper__Order *order,
	       const int *descriptors, struct arena *arena)
{
	struct launch plan = {
		.slot_file = workplace->slot_file,
		.slot = &run->slot,
		.slot_optional = order->attached, /* no later daemon will ask for it */
		.report = workplace->report,
	};

	prepare(run, workplace, order);
	if (invocation_build(&plan.invocation, order, arena) &&
	    choose_descriptors(run, &plan, descriptors, order->descriptors) &&
	    (run->family.leader = launch(&plan)) > 0) {
		enter(run, RUN_RUNNING, run->timeout);
	} else if (errno == EINVAL) {
		refuse_command(run);
	} else {
		problem_system(&run->error, "cannot start the command");
		run->family.gone = true;
		give_back(run);
	}
}

/* With the leader gone, only the slot can say until when the session's id was the job's. */
static void note_leader_gone(struct run *run)
{
	const struct launch_report *report = run->workplace->report;

	capture_close_writers(&run->capture);
	if (report->step != LAUNCH_SUCCEEDED)
		launch_explain(report, &run->error);
	if (launch_is_shortage(report)) {
		give_back(run);
	} else if (!run->family.gone) {
		run->slot.session = run->family.leader;
		run->slot.session_tick = process_tick();
		slot_write(run->workplace->slot_file, &run->slot);
	}
}

static void reap(struct run *run)
{
	bool was_reaped = run->family.leader_reaped;

	family_reap(&run->family);
	if (run->family.leader_reaped && !was_reaped)
		note_leader_gone(run);
}

static void start_killing(struct run *run)
{
	run->bound = clock_monotonic() + KILL_BOUND;
	enter(run, RUN_KILLING, family_signal_group(&run->family, SIGKILL) ? SEARCH_DELAY : 0);
}

static void start_terminating(struct run *run)
{
	bool as_group = family_signal_group(&run->family, SIGTERM);

	run->terminated_group = as_group ? run->family.leader : 0;
	run->bound = clock_add(clock_monotonic(), run->kill_grace);
	enter(run, RUN_TERMINATING, as_group ? MIN(SEARCH_DELAY, run->kill_grace / 2) : 0);
}

static void terminate_the_rest(struct run *run)
{
	family_signal_each(run->terminated_group, SIGTERM);
	run->phase = RUN_GRACE;
	run->step_at = run->bound;
}

static void time_out(struct run *run)
{
	run->imposed = VIX__STATE__STATE_TIMED_OUT;
	problem_set(&run->error, "the command ran for longer than its timeout of %s",
		    duration_format(run->timeout).text);
	start_terminating(run);
}

static void deal_with_leftovers(struct run *run)
{
	bool again = run->repeats || (run->retries && run->family.status != 0);
	struct family_survivors left = family_survivors();

	if (left.count > 0)
		add_note(run, "%zu process%s %s: %s", left.count, left.count > 1 ? "es" : "",
			 again ? "had to be ended for the next attempt" : "left running",
			 left.text);
	if (again)
		start_terminating(run);
	else
		finish(run);
}

/* Each round finds what was forked during the last. */
static void kill_or_give_up(struct run *run)
{
	if (clock_monotonic() < run->bound) {
		family_signal_each(0, SIGKILL);
		enter(run, RUN_KILLING, SEARCH_DELAY);
		return;
	}
	add_note(run, "some process could not be killed and may survive: %s",
		 family_survivors().text);
	run->result.unconfirmed = true;
	finish(run);
}

static void step(struct run *run)
{
	if (run->phase == RUN_RUNNING) {
		time_out(run);
	} else if (run->phase == RUN_SETTLING) {
		deal_with_leftovers(run);
	} else if (run->phase == RUN_TERMINATING) {
		terminate_the_rest(run);
	} else if (run->phase == RUN_GRACE) {
		add_note(run, "SIGKILL was needed, %s after SIGTERM",
			 duration_format(run->kill_grace).text);
		start_killing(run);
	} else {
		kill_or_give_up(run);
	}
}

int64_t run_next_time(const struct run *run)
{
	if (run->phase != RUN_RUNNING && run->family.gone)
		return 0;
	return MIN(run->step_at, run->capture.flush_at);
}

static void check_command(struct run *run)
{
	if (run->phase == RUN_RUNNING && run->family.leader_reaped &&
	    !capture_is_open(&run->capture)) {
		run->finished = true;
		enter(run, RUN_SETTLING, SETTLE_TIME);
	}
}

void run_advance(struct run *run, const struct pollfd *polls, bool child_exited)
{
	capture_work(&run->capture, polls);
	if (child_exited)
		reap(run);
	if (!run_is_active(run))
		return;
	check_command(run);
	if (run->phase != RUN_RUNNING && run->family.gone)
		finish(run);
	else if (clock_monotonic() >= run->step_at)
		step(run);
}

/* When a machine goes down, the SIGTERM that interrupts a keeper may reach its command first. */
static bool ended_by_itself(const struct run *run, Vix__State state)
{
	int status = run->family.status;

	if (state == VIX__STATE__STATE_INTERRUPTED && WIFSIGNALED(status) &&
	    WTERMSIG(status) == SIGTERM)
		return false;
	return run->finished || (run->family.gone && !run->imposed);
}

/* Only a cancel replaces an earlier reason: the other states may let the job run again. */
static void impose(struct run *run, Vix__State state)
{
	if (ended_by_itself(run, state) || (run->imposed && state != VIX__STATE__STATE_CANCELLED))
		return;
	run->imposed = state;
	if (run->workplace->report->step == LAUNCH_SUCCEEDED)
		run->error.text[0] = '\0';
}

void run_end(struct run *run, Vix__State state, bool force)
{
	if (run_is_active(run))
		reap(run);
	if (!run_is_active(run))
		return;
	check_command(run);
	impose(run, state);
	if (force && run->phase != RUN_KILLING)
		start_killing(run);
	else if (run->phase <= RUN_SETTLING)
		start_terminating(run);
}
