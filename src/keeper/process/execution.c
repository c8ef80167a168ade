/*
 *	RUNNING --the command has exited and its output is closed--> SETTLING --> ENDED
 *	   | timeout, memory, cancel, interrupt                         |
 *	   v                                                            |
 *	TERMINATING <--processes remain, and the job is to run again----+
 *	   +--> GRACE --kill-grace, or by force--> KILLING --KILL_BOUND--> ENDED, unconfirmed
 *
 * Any phase but RUNNING ends as soon as no descendant is left. SETTLING is a short wait: a process
 * closes its output just before it exits, and must not be reported as left running for that.
 * TERMINATING and KILLING first signal the command's process group, and look for other descendants
 * only if some process is still there a moment later.
 *
 * A command that cannot be executed ends with 126 or 127. If the machine lacks what it takes to
 * start one, the execution is UNSTARTED instead, and the record is emptied to say that nothing ran.
 */
#include "keeper/process/execution.h"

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
#define REMARK_INTERVAL SECOND

PRINTF_LIKE(2) static void add_note(struct execution *execution, const char *format, ...)
{
	size_t used = strlen(execution->note);
	va_list arguments;

	if (used > 0 && used + sizeof("; ") < sizeof(execution->note))
		used = (size_t)(stpcpy(execution->note + used, "; ") - execution->note);
	va_start(arguments, format);
	vsnprintf(execution->note + used, sizeof(execution->note) - used, format, arguments);
	va_end(arguments);
}

static void enter(struct execution *execution, enum execution_phase phase, int64_t duration)
{
	execution->phase = phase;
	execution->remark[0] = '\0';
	execution->step_at = clock_add(clock_monotonic(), duration);
}

/* If the record cannot be emptied, the next daemon errs on the safe side: it was interrupted. */
static void give_back(struct execution *execution)
{
	capture_close(&execution->capture);
	if (ftruncate(execution->shared->record_file, 0) < 0)
		problem_advise(&execution->error, "nor can the keeper's record be emptied");
	execution->phase = EXECUTION_UNSTARTED;
}

static Vix__State own_outcome(const struct execution *execution)
{
	return execution->tree.status == 0 ? VIX__STATE__STATE_COMPLETED : VIX__STATE__STATE_FAILED;
}

static void record_ending(struct execution *execution)
{
	int status = execution->tree.status;

	if (WIFEXITED(status)) {
		execution->result.ending_case = VIX__ATTEMPT__ENDING_EXIT_CODE;
		execution->result.exit_code = (uint32_t)WEXITSTATUS(status);
		return;
	}
	execution->result.ending_case = VIX__ATTEMPT__ENDING_SIGNAL;
	execution->result.signal = (uint32_t)WTERMSIG(status);
	if (!execution->imposed)
		problem_set(&execution->error, "the command was killed by signal %d (%s)%s",
			    WTERMSIG(status), strsignal(WTERMSIG(status)),
			    WCOREDUMP(status) ? " and dumped core" : "");
}

void execution_count_output(struct execution *execution, Vix__Attempt *result)
{
	struct capture_totals totals = capture_totals(&execution->capture);

	result->stored_bytes = totals.stored;
	result->missing_bytes = totals.missing;
	result->timeline_bytes = execution->capture.timeline.size;
	if (totals.missing > 0 && totals.error)
		add_note(execution, "not all output could be stored: %s", strerror(totals.error));
	result->note = bytes_of_text(execution->note);
}

bool execution_save(struct execution *execution)
{
	execution->saved = execution->saved ||
			   record_write(execution->shared->record_file, &execution->record);
	return execution->saved;
}

static void finish(struct execution *execution)
{
	Vix__Attempt *result = &execution->result;

	capture_close(&execution->capture);
	execution_count_output(execution, result);
	if (execution->tree.leader_reaped)
		record_ending(execution);
	result->state = execution->imposed ? execution->imposed : own_outcome(execution);
	result->finished_at = MAX(clock_wall(), result->started_at);
	result->user_time = execution->tree.user_time;
	result->system_time = execution->tree.system_time;
	result->peak_memory = usage_peak(&execution->usage, &execution->tree);
	result->error = bytes_of_text(execution->error.text);
	execution->record.result = result;
	execution->phase = EXECUTION_ENDED;
	execution_save(execution);
}

static void prepare(struct execution *execution, const struct execution_shared *shared,
		    const Keeper__Order *order)
{
	*execution = (struct execution){
		.shared = shared,
		.timeout = order->timeout > 0 ? order->timeout : FOREVER,
		.remark_at = FOREVER,
		.kill_grace = MAX(order->kill_grace, 0),
		.attached = order->attached,
		.repeats = order->repeats,
		.retries = order->retries,
		.record = KEEPER__RECORD__INIT,
		.result = VIX__ATTEMPT__INIT,
	};
	usage_begin(&execution->usage, order->max_memory);
	if (order->hire) /* its host measures a worker, between calls */
		execution->usage.sample_at = FOREVER;
	snprintf(execution->socket, sizeof(execution->socket), "%.*s", BYTES_FORMAT(order->socket));
	execution->record.version = KEEPER_VERSION;
	execution->record.boot_id = bytes_of(shared->boot.text, BOOT_ID_SIZE);
	execution->record.id = order->id;
	execution->record.attempt = execution->result.number = order->attempt;
	execution->record.started_at = execution->result.started_at = clock_wall();
	execution->record.socket = bytes_of_text(execution->socket);
	execution->record.first_tick = process_tick();
	capture_init(&execution->capture,
		     (struct output_name){shared->state_directory, order->id, order->attempt, 0},
		     order->max_log);
}

/* What is left alone comes from the keeper, and is /dev/null. */
static bool choose_descriptors(struct execution *execution, struct launch *plan, const int *given,
			       size_t count)
{
	plan->descriptors[STDIN_FILENO] = count > 0 && !isatty(given[0]) ? given[0] : -1;
	if (count < STANDARD_DESCRIPTORS)
		return capture_open(&execution->capture, &plan->descriptors[STDOUT_FILENO]);
	plan->descriptors[STDOUT_FILENO] = given[STDOUT_FILENO];
	plan->descriptors[STDERR_FILENO] = given[STDERR_FILENO];
	plan->other_descriptors = given + STANDARD_DESCRIPTORS;
	return true;
}

static void refuse_command(struct execution *execution)
{
	problem_set(&execution->error, "the command is empty or holds a NUL byte");
	execution->tree = (struct tree){
		.leader_reaped = true,
		.status = W_EXITCODE(EXIT_CANNOT_EXECUTE, 0),
		.gone = true,
	};
	finish(execution);
}

static bool fit_worker(struct execution *execution, struct launch *plan,
		       const struct worker_fittings *fittings)
{
	execution->record.hosting = fittings->hosting;
	capture_divert(&execution->capture, fittings->printed);
	plan->other_descriptors = &fittings->socket;
	plan->invocation.other_numbers = &fittings->number;
	plan->invocation.other_count = 1;
	errno = EMFILE;
	return fittings->socket >= 0;
}

static void start(struct execution *execution, const Keeper__Order *order, const int *descriptors,
		  const struct worker_fittings *fittings, struct arena *arena)
{
	struct launch plan = {
		.record_file = execution->shared->record_file,
		.record = &execution->record,
		.record_optional = order->attached, /* no later daemon will ask for it */
		.report = execution->shared->report,
	};

	if (invocation_build(&plan.invocation, order, arena) &&
	    choose_descriptors(execution, &plan, descriptors,
			       descriptors ? order->descriptors : 0) &&
	    (!fittings || fit_worker(execution, &plan, fittings)) &&
	    (execution->tree.leader = launch(&plan)) > 0) {
		enter(execution, EXECUTION_RUNNING, execution->timeout);
	} else if (errno == EINVAL) {
		refuse_command(execution);
	} else {
		problem_system(&execution->error, "cannot start the command");
		execution->tree.gone = true;
		give_back(execution);
	}
}

void execution_start(struct execution *execution, const struct execution_shared *shared,
		     const Keeper__Order *order, const int *descriptors, struct arena *arena)
{
	prepare(execution, shared, order);
	start(execution, order, descriptors, NULL, arena);
}

void execution_start_worker(struct execution *execution, const struct execution_shared *shared,
			    const Keeper__Order *order, const struct worker_fittings *fittings,
			    struct arena *arena)
{
	prepare(execution, shared, order);
	start(execution, order, NULL, fittings, arena);
}

/* With the leader gone, only the record can say until when the session's id was the job's. */
static void note_leader_gone(struct execution *execution)
{
	const struct launch_report *report = execution->shared->report;

	capture_close_writers(&execution->capture);
	execution->remark_at = clock_monotonic() + SETTLE_TIME;
	if (report->step != LAUNCH_SUCCEEDED)
		launch_explain(report, &execution->error);
	if (launch_is_shortage(report)) {
		give_back(execution);
	} else if (!execution->tree.gone) {
		execution->record.session = execution->tree.leader;
		execution->record.session_tick = process_tick();
		record_write(execution->shared->record_file, &execution->record);
	}
}

static void reap(struct execution *execution)
{
	bool was_reaped = execution->tree.leader_reaped;

	tree_reap(&execution->tree);
	if (execution->tree.leader_reaped && !was_reaped)
		note_leader_gone(execution);
}

/* A search can miss a process that is forked meanwhile, so it is repeated until none is new. */
static void stop_tree(struct execution *execution)
{
	const size_t count = tree_signal_each(0, SIGSTOP);

	execution->step_at =
		count == execution->stopped_count ? FOREVER : clock_after(SEARCH_DELAY);
	execution->stopped_count = count;
}

void execution_suspend(struct execution *execution, bool suspended)
{
	if (execution->phase != EXECUTION_RUNNING || execution->suspended == suspended)
		return;
	execution->suspended = suspended;
	tree_signal_group(&execution->tree, suspended ? SIGSTOP : SIGCONT);
	if (suspended) {
		execution->time_left = execution->step_at == FOREVER
					       ? FOREVER
					       : MAX(execution->step_at - clock_monotonic(), 0);
		execution->stopped_count = 0;
		stop_tree(execution);
	} else {
		tree_signal_each(0, SIGCONT);
		execution->step_at = clock_after(execution->time_left);
	}
}

static void start_killing(struct execution *execution)
{
	execution->bound = FOREVER;
	enter(execution, EXECUTION_KILLING,
	      tree_signal_group(&execution->tree, SIGKILL) ? SEARCH_DELAY : 0);
}

static void start_terminating(struct execution *execution)
{
	bool as_group = tree_signal_group(&execution->tree, SIGTERM);

	execution->terminated_group = as_group ? execution->tree.leader : 0;
	execution->bound = clock_add(clock_monotonic(), execution->kill_grace);
	enter(execution, EXECUTION_TERMINATING,
	      as_group ? MIN(SEARCH_DELAY, execution->kill_grace / 2) : 0);
}

static void terminate_the_rest(struct execution *execution)
{
	tree_signal_each(execution->terminated_group, SIGTERM);
	execution->phase = EXECUTION_GRACE;
	execution->step_at = execution->bound;
}

/* For a command that has exited, whose output is still open. */
static void update_remark(struct execution *execution)
{
	struct tree_survivors holders = tree_survivors(&execution->capture);

	snprintf(execution->remark, sizeof(execution->remark),
		 "the command has exited, but its output is held open by %s",
		 holders.count > 0 ? holders.text : "a process that cannot be identified");
	execution->remark_at = clock_monotonic() + REMARK_INTERVAL;
}

static void time_out(struct execution *execution)
{
	struct unit_text timeout = duration_format(execution->timeout);

	execution->imposed = VIX__STATE__STATE_TIMED_OUT;
	if (execution->tree.leader_reaped) {
		update_remark(execution);
		problem_set(&execution->error, "the timeout of %s passed: %s", timeout.text,
			    execution->remark);
	} else {
		problem_set(&execution->error, "the command ran for longer than its timeout of %s",
			    timeout.text);
	}
	start_terminating(execution);
}

/* There is no grace, since the tree could use it to grow. */
static void check_memory(struct execution *execution)
{
	struct usage *usage = &execution->usage;

	if (usage_sample(usage, &execution->tree))
		return;

	const struct unit_text used = size_format(usage->memory);
	const struct unit_text limit = size_format(usage->limit);

	execution->imposed = VIX__STATE__STATE_FAILED;
	problem_set(&execution->error,
		    "the command was killed for using %s%s of memory, past its limit of %s",
		    strcmp(used.text, limit.text) == 0 ? "over " : "", used.text, limit.text);
	start_killing(execution);
}

static void deal_with_leftovers(struct execution *execution)
{
	bool again = execution->repeats || (execution->retries && execution->tree.status != 0);
	struct tree_survivors left = tree_survivors(NULL);

	if (left.count > 0)
		add_note(execution, "%zu process%s %s: %s", left.count, left.count > 1 ? "es" : "",
			 again ? "had to be ended for the next attempt" : "left running",
			 left.text);
	if (again)
		start_terminating(execution);
	else
		finish(execution);
}

/*
 * A process that hangs while it exits runs no more of its program, so it is no survivor. One that
 * /proc hides from this user may be.
 */
static void give_up(struct execution *execution)
{
	struct tree_survivors left = tree_survivors(NULL);

	execution->result.unconfirmed = left.count > 0 || left.exiting == 0;
	if (execution->result.unconfirmed)
		add_note(execution, "some process could not be killed and may survive%s%s",
			 left.count > 0 ? ": " : "", left.text);
	finish(execution);
}

/* Each round finds what was forked during the last. The bound counts from the end of the first. */
static void kill_the_rest(struct execution *execution)
{
	tree_signal_each(0, SIGKILL);
	execution->bound = MIN(execution->bound, clock_monotonic() + KILL_BOUND);
	enter(execution, EXECUTION_KILLING, SEARCH_DELAY);
}

static void step(struct execution *execution)
{
	if (execution->phase == EXECUTION_RUNNING && execution->suspended) {
		stop_tree(execution);
	} else if (execution->phase == EXECUTION_RUNNING) {
		time_out(execution);
	} else if (execution->phase == EXECUTION_SETTLING) {
		deal_with_leftovers(execution);
	} else if (execution->phase == EXECUTION_TERMINATING) {
		terminate_the_rest(execution);
	} else if (execution->phase == EXECUTION_GRACE) {
		add_note(execution, "SIGKILL was needed, %s after SIGTERM",
			 duration_format(execution->kill_grace).text);
		start_killing(execution);
	} else if (clock_monotonic() < execution->bound) {
		kill_the_rest(execution);
	} else {
		give_up(execution);
	}
}

int64_t execution_next_time(const struct execution *execution)
{
	int64_t next = MIN(execution->step_at, execution->capture.flush_at);

	if (execution->phase == EXECUTION_RUNNING)
		return MIN(next, MIN(execution->remark_at, execution->usage.sample_at));
	return execution->tree.gone ? 0 : next;
}

static void check_command(struct execution *execution)
{
	if (execution->phase == EXECUTION_RUNNING && execution->tree.leader_reaped &&
	    !capture_is_open(&execution->capture)) {
		execution_suspend(execution, false); /* for any process that is left running */
		execution->finished = true;
		enter(execution, EXECUTION_SETTLING, SETTLE_TIME);
	}
}

void execution_advance(struct execution *execution, const struct pollfd *polls, bool child_exited)
{
	capture_work(&execution->capture, polls);
	if (child_exited)
		reap(execution);
	if (!execution_is_active(execution))
		return;
	check_command(execution);
	if (execution->phase != EXECUTION_RUNNING && execution->tree.gone)
		finish(execution);
	else if (clock_monotonic() >= execution->step_at)
		step(execution);
	else if (execution->phase == EXECUTION_RUNNING && clock_monotonic() >= execution->remark_at)
		update_remark(execution);
	if (execution->phase == EXECUTION_RUNNING &&
	    clock_monotonic() >= execution->usage.sample_at)
		check_memory(execution);
}

/* When a machine goes down, the SIGTERM that interrupts a keeper may reach its command first. */
static bool ended_by_itself(const struct execution *execution, Vix__State state)
{
	int status = execution->tree.status;

	if (state == VIX__STATE__STATE_INTERRUPTED && WIFSIGNALED(status) &&
	    WTERMSIG(status) == SIGTERM)
		return false;
	return execution->finished || (execution->tree.gone && !execution->imposed);
}

/* Only a cancel replaces an earlier reason: the other states may let the job run again. */
static void impose(struct execution *execution, Vix__State state)
{
	if (ended_by_itself(execution, state) ||
	    (execution->imposed && state != VIX__STATE__STATE_CANCELLED))
		return;
	execution->imposed = state;
	if (execution->shared->report->step == LAUNCH_SUCCEEDED)
		execution->error.text[0] = '\0';
}

void execution_end(struct execution *execution, Vix__State state, bool force)
{
	if (execution_is_active(execution))
		reap(execution);
	if (!execution_is_active(execution))
		return;
	check_command(execution);
	impose(execution, state);
	if (force && execution->phase != EXECUTION_KILLING)
		start_killing(execution);
	else if (execution->phase <= EXECUTION_SETTLING)
		start_terminating(execution);
}
