#include "jobs/run/command.h"

#include "base/cleanup.h"
#include "jobs/model/queues.h"
#include "jobs/model/settings.h"
#include "jobs/model/work.h"
#include "jobs/run/run.h"
#include "keeper/daemon/keepers.h"
#include "proto/arena.h"
#include "proto/bytes.h"

struct command_run {
	struct run run;
	struct assignment *assignment;
};

static struct command_run *command_run_of(const struct run *run)
{
	return CONTAINER_OF(run, struct command_run, run);
}

static void command_ended(void *owner, const Vix__Attempt *attempt)
{
	struct run *run = owner;
	const Vix__Attempt begun = run->attempt;

	run->error = attempt->error.len > 0 ? bytes_duplicate(attempt->error) : NULL;
	run->note = attempt->note.len > 0 ? bytes_duplicate(attempt->note) : NULL;
	run->attempt = *attempt;
	run->attempt.base = begun.base;
	run->attempt.number = begun.number;
	run->attempt.error = bytes_of_text(run->error);
	run->attempt.note = bytes_of_text(run->note);
	if (!state_is_final(attempt->state) || attempt->state > STATE(INTERRUPTED))
		run->attempt.state = STATE(INTERRUPTED);
	if (!attempt->started_at)
		run->attempt.started_at = begun.started_at;
	if (!attempt->finished_at)
		run->attempt.finished_at = clock_wall();
	shortage_end(&run->runs->shortage);
	run_end(run);
}

static void command_unstarted(void *owner, const char *cause)
{
	run_put_off(owner, cause);
}

static void command_wrote(void *owner)
{
	run_tell_change(owner);
}

static bool open_keepers(struct runs *runs, struct problem *problem)
{
	static const struct keeper_events events = {
		.ended = command_ended,
		.unstarted = command_unstarted,
		.output = command_wrote,
	};

	runs->keepers = keepers_new(runs->model->context, runs->model->state_directory,
				    runs->socket_path, &events, problem);
	return runs->keepers != NULL;
}

static void finish_adoption(struct runs *runs)
{
	keepers_finish_adoption(runs->keepers);
}

static void close_keepers(struct runs *runs)
{
	keepers_free(TAKE(runs->keepers));
}

static struct assignment *hand_to_keeper(struct run *run, struct problem *problem)
{
	struct model *model = run->runs->model;
	const struct job *job = run->job;
	const struct stored_work work = work_pieces(model, job);
	SCRATCH(arena);
	Vix__Job *message =
		vix__job__unpack(&arena.allocator, work.description.len, work.description.data);

	if (!message) {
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

	if ((command_run_of(run)->assignment = hand_to_keeper(run, &problem)))
		run_tell_change(run);
	else
		run_put_off(run, problem.text);
}

static void end(struct run *run, Vix__State state, bool force)
{
	keeper_end(command_run_of(run)->assignment, state, force);
}

static bool adopt(struct run *run)
{
	struct command_run *own = command_run_of(run);

	own->assignment = keeper_adopt(run->runs->keepers, run->id, run->attempt.number, run);
	if (own->assignment && run->job->cancel_requested)
		end(run, STATE(CANCELLED), false);
	return own->assignment != NULL;
}

/* A keeper that is not released keeps its result for the next daemon. */
static void release(struct run *run)
{
	struct assignment *assignment = TAKE(command_run_of(run)->assignment);

	if (assignment && !run->outcome_unstored)
		keeper_release(assignment);
}

static void watch_output(struct run *run)
{
	keeper_watch_output(command_run_of(run)->assignment);
}

static const char *remark(const struct run *run)
{
	return keeper_remark(command_run_of(run)->assignment);
}

const struct executor command_executor = {
	.run_size = sizeof(struct command_run),
	.has_output = true,
	.outlives_daemon = true,
	.open = open_keepers,
	.recovered = finish_adoption,
	.close = close_keepers,
	.start = start,
	.adopt = adopt,
	.end = end,
	.release = release,
	.watch_output = watch_output,
	.remark = remark,
};
