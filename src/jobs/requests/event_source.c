#include "jobs/requests/event_source.h"

#include "base/cleanup.h"
#include "jobs/model/status.h"
#include "jobs/model/table.h"
#include "jobs/run/run.h"
#include "proto/bytes.h"

#define POLL_INTERVAL (20 * MILLISECOND)
#define NOT_HELD UINT64_MAX

static struct event_source *source_of(struct observer *observer)
{
	return CONTAINER_OF(observer, struct event_source, observer);
}

static struct event event_of(const struct event_source *source, Vix__EventKind kind,
			     const struct job *job, Vix__State state)
{
	struct event event = {
		.kind = kind,
		.time = clock_wall(),
		.job = job_facts(source->model, job, state),
		.attempt = job_attempt_number(job),
	};

	if (state_is_final(state))
		event.job.time = event.time;
	return event;
}

static void add(struct event_source *source, const struct event *event, const Vix__Attempt *ended)
{
	event_ring_add(&source->ring, event, ended);
	model_wake(source->model);
}

/* ---- The beginning of a run ---- */

/* For a run that has begun. */
static void announce(struct event_source *source, const struct job *job)
{
	if (job->run->announced)
		return;

	const struct event event = event_of(source, EVENT_KIND(STATE), job, STATE(RUNNING));

	job->run->announced = true;
	add(source, &event, NULL);
}

/* Returns whether the job has to be polled again. */
static bool poll_job(struct event_source *source, uint64_t id)
{
	const struct job *job = job_find(source->model, id);

	if (!job || !job->run)
		return false;
	if (!run_has_begun(job->run))
		return job->run->stage == RUN_STARTED;
	announce(source, job);
	return false;
}

static void poll_all(struct vix_timer *timer);

static void poll_new(struct event_source *source)
{
	const bool timer_runs = source->polled_count > 0;

	for (size_t i = source->polled_count; i < source->starting_count; i++)
		if (poll_job(source, source->starting[i]))
			source->starting[source->polled_count++] = source->starting[i];
	source->starting_count = source->polled_count;
	if (source->polled_count > 0 && !timer_runs)
		vix_timer_start(source->model->context, &source->poll, POLL_INTERVAL, poll_all,
				NULL);
}

static void poll_all(struct vix_timer *timer)
{
	struct event_source *source = CONTAINER_OF(timer, struct event_source, poll);

	source->polled_count = 0;
	poll_new(source);
}

/* Without memory, the beginning is told late: with the next news of that job. */
static void note_start(struct observer *observer, const struct job *job)
{
	struct event_source *source = source_of(observer);

	if (source->starting_count == source->starting_capacity) {
		const size_t capacity = MAX(2 * source->starting_capacity, (size_t)64);
		uint64_t *ids = reallocarray(source->starting, capacity, sizeof(*ids));

		if (!ids)
			return;
		source->starting = ids;
		source->starting_capacity = capacity;
	}
	source->starting[source->starting_count++] = job->id;
	model_wake(source->model);
}

/* ---- The other news ---- */

static void note_progress(struct observer *observer, const struct job *job)
{
	struct event_source *source = source_of(observer);

	announce(source, job);

	struct event event = event_of(source, EVENT_KIND(PROGRESS), job, STATE(RUNNING));

	event.text = bytes_of_text(job->run->progress_text);
	add(source, &event, NULL);
}

static void note_withdrawal(struct observer *observer, const struct job *job)
{
	struct event_source *source = source_of(observer);

	if (!job->run->announced)
		return;

	struct event event = event_of(source, EVENT_KIND(STATE), job, STATE(QUEUED));

	event.attempt--; /* this one does not count */
	add(source, &event, NULL);
}

static void note_attempt(struct observer *observer, const struct job *job)
{
	struct event_source *source = source_of(observer);

	announce(source, job);

	struct event event = event_of(source, EVENT_KIND(ATTEMPT), job, STATE(RUNNING));

	event.text = job->run->attempt.error;
	source->attempted_id = job->id;
	if (job_is_durable(job))
		source->held_for_next_barrier =
			MIN(source->held_for_next_barrier, source->ring.end);
	add(source, &event, &job->run->attempt);
}

static void note_end(struct event_source *source, const struct job *job, Vix__State state)
{
	const Vix__Attempt *ended = job->run ? &job->run->attempt : NULL;
	SCRATCH(arena);

	if (ended)
		announce(source, job);

	struct event event = event_of(source, EVENT_KIND(STATE), job, state);

	if (job->cause)
		event.text = bytes_of_text(status_explain_cause(job, &arena));
	else if (ended)
		event.text = ended->error;
	add(source, &event, ended);
}

/* To readers, a job that is admitted stays queued, and so does one that is then taken back. */
static bool shows(const struct event_source *source, const struct job *job, Vix__State state)
{
	if (state == STATE(QUEUED) && job->state == STATE(RUNNING))
		return job->id == source->attempted_id;
	return state != STATE(RUNNING);
}

static void note_move(struct observer *observer, const struct job *job, Vix__State state)
{
	struct event_source *source = source_of(observer);

	if (state_is_final(state)) {
		note_end(source, job, state);
	} else if (shows(source, job, state)) {
		struct event event = event_of(source, EVENT_KIND(STATE), job, state);

		if (job->extra && job->extra->early)
			event.due_at = job_due_at(job->extra);
		add(source, &event, NULL);
	}
	if (job->id == source->attempted_id)
		source->attempted_id = 0;
}

/* ---- Holding events back ---- */

/* It fails only as the daemon exits, and then what is not on disk is never told. */
static void pass_barrier(struct store_task *task, const struct store_failure *failure)
{
	struct event_source *source = CONTAINER_OF(task, struct event_source, barrier);

	if (failure)
		return;
	source->barrier_submitted = false;
	source->held_for_barrier = NOT_HELD;
	model_wake(source->model);
}

void event_source_flush(struct event_source *source)
{
	poll_new(source);
	if (source->held_for_next_barrier == NOT_HELD || source->barrier_submitted)
		return;
	source->held_for_barrier = source->held_for_next_barrier;
	source->held_for_next_barrier = NOT_HELD;
	source->barrier_submitted = true;
	source->barrier =
		(struct store_task){.mode = STORE_KEEP_TRYING_LAZILY, .done = pass_barrier};
	store_submit(source->model->store, &source->barrier);
}

uint64_t event_source_end(const struct event_source *source)
{
	const uint64_t held = MIN(source->held_for_barrier, source->held_for_next_barrier);

	return MIN(held, source->ring.end);
}

/* ---- Opening and closing ---- */

bool event_source_open(struct event_source *source, const struct service *service)
{
	struct run *run;

	if (!event_ring_open(&source->ring))
		return false;
	source->stream = (uint64_t)clock_wall();
	source->model = service->model;
	source->attempted_id = 0;
	source->held_for_barrier = source->held_for_next_barrier = NOT_HELD;
	source->observer = (struct observer){
		.moving = note_move,
		.starting = note_start,
		.progressed = note_progress,
		.withdrawn = note_withdrawal,
		.attempted = note_attempt,
	};
	source->model->observer = &source->observer;
	LIST_FOREACH(run, &service->runs->all, link) {
		run->announced = run_has_begun(run);
		if (!run->announced)
			note_start(&source->observer, run->job);
	}
	return true;
}

void event_source_close(struct event_source *source)
{
	if (!source->stream)
		return;
	source->stream = 0;
	source->model->observer = NULL;
	vix_timer_cancel(&source->poll);
	free(TAKE(source->starting));
	source->starting_count = source->starting_capacity = source->polled_count = 0;
	event_ring_close(&source->ring);
}
