#include "jobs/lifecycle/change.h"

#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/setup.h"
#include "jobs/model/handlers.h"
#include "jobs/model/keys.h"
#include "jobs/model/progress.h"
#include "jobs/model/queue_setup.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/run/run.h"

void job_begin_change(struct lifecycle *lifecycle, struct job *job)
{
	job->changing = true;
	lifecycle->model->table->unsettled++;
}

void job_end_change(struct lifecycle *lifecycle, struct job *job)
{
	job->changing = false;
	lifecycle->model->table->unsettled--;
	if (!job->run)
		job_place(lifecycle, job);
	model_wake(lifecycle->model);
}

void job_set_held(struct job *job, bool held)
{
	job->held = held;
	if (job->run)
		run_apply_hold(job->run);
}

static void let_go(struct lifecycle *lifecycle, struct job *job, const struct change *change)
{
	job_remove_label(lifecycle, job);
	if (!job->extra)
		return;
	vix_timer_cancel(&job->extra->due_timer);
	vix_timer_cancel(&job->extra->deadline_timer);
	if (change->of_dependencies)
		dependencies_release(lifecycle, job);
	if (change->of_key) {
		job_pass_key_on(lifecycle, job);
		keys_remove(&lifecycle->model->table->keys, job);
	}
}

/* As a stored job is, but for the key and the dependencies that it has kept. */
static bool set_up_again(struct lifecycle *lifecycle, struct job *job, const struct change *change)
{
	struct model *model = lifecycle->model;
	const ProtobufCBinaryData handler = change->description->handler;
	Vix__Options options = *change->description->options;
	struct problem problem;
	struct queue *queue =
		queues_restore(model->queues, queue_name_of(change->description), &problem);

	if (!change->of_key)
		options.key.len = 0;
	if (!change->of_dependencies)
		options.n_after = options.n_after_any = 0;
	if (handler.len > 0)
		job_set_handler(job, handlers_find(model->handlers, handler));
	return queue && job_set_up(lifecycle, job, queue, &options, &problem) &&
	       (!change->progress || progress_keep(job, change->progress));
}

void job_change(struct lifecycle *lifecycle, struct job *job, const struct change *change)
{
	struct model *model = lifecycle->model;

	let_go(lifecycle, job, change);
	job_leave_queue(model, job);
	work_replace(model, job, change->work);
	job->paged_out = job_is_durable(job);

	const bool made = set_up_again(lifecycle, job, change);

	job_enter_queue(model, job);
	if (!made)
		job_conclude(model, job, STATE(FAILED), CAUSE_MEMORY);
	else if (!job->verdict)
		job_schedule(lifecycle, job);
	dependencies_note_change(lifecycle, job);
	dependencies_look_up(lifecycle);
}
