#include "jobs/run/command.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "jobs/model/queues.h"
#include "jobs/model/settings.h"
#include "jobs/model/status.h"
#include "jobs/model/work.h"
#include "jobs/run/kept.h"
#include "jobs/run/marks.h"
#include "jobs/run/withholding.h"
#include "keeper/daemon/keepers.h"
#include "proto/arena.h"

#define SLOT_VARIABLE "VIX_SLOT"
#define STRAYS_INTERVAL (20 * MILLISECOND)

struct command_run {
	struct kept_run kept;
	uint32_t mark; /* of its slot number */
};

static struct command_run *command_run_of(const struct run *run)
{
	return CONTAINER_OF(run, struct command_run, kept.run);
}

static bool take_number(struct run *run, uint32_t number)
{
	if (!receipt_take_number(run, number))
		return false;
	command_run_of(run)->mark = mark_take(run->runs->marks, run->id, run->attempt.number,
					      MARK_IN_DOUBT + run->receipt.slot_number);
	return true;
}

/* Just before the receipt is given back, since the next command may get the number at once. */
static void unmark(struct run *run)
{
	mark_release(run->runs->marks, command_run_of(run)->mark);
	command_run_of(run)->mark = 0;
}

static void survivors_gone(void *model, void *grant)
{
	withholding_end(model, grant);
}

static void withhold_for_survivors(const struct run *run)
{
	struct model *model = run->runs->model;
	struct grant *grant = withholding_keep(model, &run->attempt);

	if (grant && !keepers_await_survivors(run->runs->keepers, run->id, run->attempt.number,
					      survivors_gone, model, grant))
		withholding_end(model, grant);
}

static void command_ended(void *owner, const Vix__Attempt *attempt)
{
	const struct run *run = owner;

	if (attempt->unconfirmed && run->attempt.n_holdings > 0)
		withhold_for_survivors(run);
	unmark(owner);
	kept_run_end(owner, attempt);
}

static void command_unstarted(void *owner, const char *cause)
{
	unmark(owner);
	run_put_off(owner, cause);
}

static bool open_keepers(struct runs *runs, struct problem *problem)
{
	static const struct keeper_events events = {
		.ended = command_ended,
		.unstarted = command_unstarted,
		.output = kept_run_wrote,
	};

	runs->keepers = keepers_new(runs->model->context, runs->model->state_directory,
				    runs->socket_path, &events, problem);
	return runs->keepers != NULL;
}

static void look_for_strays(struct vix_timer *timer)
{
	struct runs *runs = CONTAINER_OF(timer, struct runs, strays_timer);

	runs->strays = keepers_have_strays(runs->keepers);
	if (runs->strays)
		vix_timer_start(runs->model->context, timer, STRAYS_INTERVAL, look_for_strays,
				NULL);
	else
		model_wake(runs->model);
}

static void finish_adoption(struct runs *runs)
{
	keepers_finish_adoption(runs->keepers);
	look_for_strays(&runs->strays_timer);
}

static void close_keepers(struct runs *runs)
{
	vix_timer_cancel(&runs->strays_timer);
	keepers_free(TAKE(runs->keepers));
}

static bool set_variables(const struct run *run, Vix__Command *command, struct arena *arena)
{
	return grant_set_variables(
		       run->receipt.grant, run->runs->model->resources,
		       status_say(arena, SLOT_VARIABLE "=%" PRIu32, run->receipt.slot_number),
		       command, arena) &&
	       !arena->exhausted;
}

static struct assignment *hand_to_keeper(struct run *run, struct problem *problem)
{
	struct model *model = run->runs->model;
	const struct job *job = run->job;
	const struct stored_work work = work_pieces(model, job);
	SCRATCH(arena);
	Vix__Job *message =
		vix__job__unpack(&arena.allocator, work.description.len, work.description.data);

	if (!message || !take_number(run, 0) || !set_variables(run, message->command, &arena)) {
		problem_no_memory(problem);
		return NULL;
	}
	message->command->environment = work.environment;
	message->payload = work.payload;

	const struct keeper_order order = {
		.id = job->id,
		.attempt = run->attempt.number,
		.job = message,
		.launcher = job_queue(model, job)->launcher,
		.descriptors = job_has_descriptors(job) ? job->extra->descriptors->numbers : NULL,
		.kill_grace = model->settings->kill_grace,
		.max_log = model->settings->max_log,
		.attached = !job_is_durable(job),
		.repeats = job_is_periodic(job),
		.retries = job->extra && job->extra->retries_used < job->extra->retries,
	};

	return keeper_run(run->runs->keepers, &order, run, problem);
}

static void start(struct run *run)
{
	struct problem problem;

	if ((kept_run_of(run)->assignment = hand_to_keeper(run, &problem)))
		run_tell_change(run);
	else
		command_unstarted(run, problem.text);
}

static bool adopt(struct run *run)
{
	const uint32_t number = marks_recall_slot(run->runs->marks, run->id, run->attempt.number);

	if (number && !take_number(run, number))
		return false;
	return kept_run_adopt(run,
			      keeper_adopt(run->runs->keepers, run->id, run->attempt.number, run));
}

static const char *remark(const struct run *run)
{
	return keeper_remark(kept_run_of(run)->assignment);
}

static bool can_suspend(const struct run *run)
{
	return keeper_can_suspend(kept_run_of(run)->assignment);
}

static void suspend(struct run *run, bool suspended)
{
	keeper_suspend(kept_run_of(run)->assignment, suspended);
}

static uint32_t process_id(const struct run *run)
{
	return keeper_process_id(kept_run_of(run)->assignment);
}

static void describe_usage(const struct run *run, Vix__Attempt *attempt)
{
	keeper_describe_usage(kept_run_of(run)->assignment, attempt);
}

const struct executor command_executor = {
	.run_size = sizeof(struct command_run),
	.has_output = true,
	.outlives_daemon = true,
	.starts_process = true,
	.open = open_keepers,
	.recovered = finish_adoption,
	.close = close_keepers,
	.start = start,
	.adopt = adopt,
	.end = kept_run_stop,
	.release = kept_run_release,
	.watch_output = kept_run_watch_output,
	.writer = kept_run_writer,
	.describe_usage = describe_usage,
	.remark = remark,
	.can_suspend = can_suspend,
	.suspend = suspend,
	.process_id = process_id,
};
