#include "jobs/run/command.h"

#include "base/cleanup.h"
#include "jobs/model/queues.h"
#include "jobs/model/settings.h"
#include "jobs/model/work.h"
#include "jobs/run/kept.h"
#include "keeper/daemon/keepers.h"
#include "proto/arena.h"

static void command_unstarted(void *owner, const char *cause)
{
	run_put_off(owner, cause);
}

static bool open_keepers(struct runs *runs, struct problem *problem)
{
	static const struct keeper_events events = {
		.ended = kept_run_end,
		.unstarted = command_unstarted,
		.output = kept_run_wrote,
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

	if ((kept_run_of(run)->assignment = hand_to_keeper(run, &problem)))
		run_tell_change(run);
	else
		run_put_off(run, problem.text);
}

static bool adopt(struct run *run)
{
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

const struct executor command_executor = {
	.run_size = sizeof(struct kept_run),
	.has_output = true,
	.outlives_daemon = true,
	.open = open_keepers,
	.recovered = finish_adoption,
	.close = close_keepers,
	.start = start,
	.adopt = adopt,
	.end = kept_run_stop,
	.release = kept_run_release,
	.watch_output = kept_run_watch_output,
	.writer = kept_run_writer,
	.remark = remark,
	.can_suspend = can_suspend,
	.suspend = suspend,
	.process_id = process_id,
};
