#include "jobs/run/run.h"

#include <string.h>

#include "base/cache.h"
#include "base/cleanup.h"
#include "base/spin.h"
#include "jobs/model/handlers.h"
#include "jobs/model/metrics.h"
#include "jobs/model/observer.h"
#include "jobs/model/progress.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "proto/bytes.h"

bool runs_open(struct runs *runs, struct problem *problem)
{
	runs->shortage.model = runs->model;
	TAILQ_INIT(&runs->holdings.unclaimed_loans);
	runs->holdings.threads =
		(size_t)vix_pool_get_metrics(vix_context_pool(runs->model->context)).worker_count;
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		if (runs->executors[kind]->open && !runs->executors[kind]->open(runs, problem))
			return false;
	return true;
}

void runs_finish_recovery(struct runs *runs)
{
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		if (runs->executors[kind]->recovered)
			runs->executors[kind]->recovered(runs);
}

void runs_close(struct runs *runs)
{
	shortage_end(&runs->shortage);
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		if (runs->executors[kind]->close)
			runs->executors[kind]->close(runs);
}

void runs_release_spares(struct runs *runs)
{
	for (size_t kind = 0; kind < KIND_COUNT; kind++)
		spares_release(&runs->spares[kind]);
}

uint32_t job_attempt_number(const struct job *job)
{
	if (job->run)
		return job->run->attempt.number;
	return job->extra ? job->extra->attempt_count : 0;
}

static struct run *allocate_run(size_t size)
{
	struct run *run = aligned_alloc(CACHE_LINE, roundup(size, (size_t)CACHE_LINE));

	return run ? memset(run, 0, size) : NULL;
}

static void init_next_attempt(Vix__Attempt *attempt, const struct job *job,
			      const struct executor *executor, int64_t now)
{
	vix__attempt__init(attempt);
	attempt->number = job_attempt_number(job) + 1;
	attempt->state = STATE(RUNNING);
	attempt->started_at = now;
	attempt->in_worker = executor->uses_crew;
}

/* A spare is as run_free left it, which saves clearing all of it. */
static struct run *run_new(struct runs *runs, struct job *job, uint8_t kind, struct grant *grant,
			   int64_t now)
{
	const struct executor *executor = runs->executors[kind];
	struct run *run = spares_pop(&runs->spares[kind], executor->run_size)
				  ?: allocate_run(executor->run_size);

	if (!run) {
		free(grant);
		return NULL;
	}
	init_next_attempt(&run->attempt, job, executor, now);
	grant_describe(grant, &run->attempt);
	run->receipt.grant = grant;
	run->runs = runs;
	run->job = job;
	run->id = job->id;
	run->executor = executor;
	run->kind = kind;
	run->stage = RUN_READY;
	run->adopted = run->announced = run->met_stop = run->ends_round = false;
	run->outcome_unstored = false;
	run->result = bytes_of(NULL, 0);
	LIST_INSERT_HEAD(&runs->all, run, link);
	job->run = run;
	return run;
}

void run_free(struct run *run)
{
	if (!run)
		return;
	run->executor->release(run);
	free(TAKE(run->receipt.grant));
	free(TAKE(run->error));
	free(TAKE(run->note));
	free(TAKE(run->progress_text));
	free(TAKE(run->progress.data));
	run->rated_queue = NULL;
	spares_give(&run->runs->spares[run->kind], run, run->executor->run_size);
}

void run_set_progress(struct run *run, ProtobufCBinaryData text)
{
	text.len = MIN(text.len, (size_t)MAX_PROGRESS_SIZE);
	if (bytes_equal(text, bytes_of_text(run->progress_text)))
		return;
	free(run->progress_text);
	run->progress_text = bytes_duplicate(text);
	if (run->job)
		OBSERVE(run->runs->model, progressed, run->job);
}

void run_tell_change(const struct run *run)
{
	watchers_tell(&(struct job_news){.event = JOB_CHANGED, .job = run->job});
}

/* ---- Ending ---- */

void run_leave_ahead(struct run *run)
{
	if (!run->begin_by)
		return;
	run->begin_by = 0;
	LIST_REMOVE(run, among_ahead);
	job_lane(run->runs->model, run->job)->ahead_count--;
}

static void leave(struct run *run)
{
	run->stage = RUN_OVER;
	LIST_REMOVE(run, link);
	run_leave_ahead(run);
	receipt_give_back(run);
}

/* A moving average, which begins at `slow` and goes no higher. */
static void learn_pace(int64_t *pace, const Vix__Attempt *attempt, int64_t slow)
{
	const int64_t taken = MIN(MAX(attempt->finished_at - attempt->started_at, 1), slow);
	const int64_t last = *pace ?: slow;

	*pace = last + (taken - last) / 4;
}

void run_end(struct run *run)
{
	struct runs *runs = run->runs;
	struct model *model = runs->model;
	struct job *job = run->job;

	leave(run);
	grant_describe(run->receipt.grant, &run->attempt);
	run->attempt.progress =
		bytes_of_text(run->attempt.state == STATE(COMPLETED) ? NULL : run->progress_text);
	if (job->start_recorded)
		learn_pace(&job_lane(model, job)->pace, &run->attempt, 2 * AHEAD_TIME);
	if (run->executor->uses_pool && job_handler(model, job))
		learn_pace(&model->handlers->entries[job->handler].pace, &run->attempt,
			   WINDOW_TIME);
	metrics_count_attempt(model->metrics, job, &run->attempt);
	runs->ended(runs->data, job);
}

/* Parts the run from its job, which will be queued as if it had never been started. */
static void detach(struct run *run)
{
	struct job *job = run->job;

	OBSERVE(run->runs->model, withdrawn, job);
	leave(run);
	run->job = NULL;
	job->run = NULL;
	job_conclude(run->runs->model, job, STATE(QUEUED), job->cause);
}

void run_requeue(struct run *run)
{
	detach(run);
	run_free(run);
}

void run_put_off(struct run *run, const char *shortage)
{
	shortage_note(&run->runs->shortage, 1U << run->kind, shortage);
	run_requeue(run);
}

void run_free_detached(struct run *run)
{
	run->runs->detached_count--;
	model_wake(run->runs->model);
	run_free(run);
}

bool run_has_begun(const struct run *run)
{
	if (run->stage != RUN_STARTED)
		return run->stage == RUN_OVER;
	return !run->executor->has_begun || run->executor->has_begun(run);
}

bool run_take_back(struct run *run)
{
	const struct executor *executor = run->executor;

	if (run->stage == RUN_OVER ||
	    (run->stage == RUN_STARTED && !(executor->take_back && executor->take_back(run))))
		return false;
	if (run->stage == RUN_READY) {
		run_requeue(run);
	} else {
		run->runs->detached_count++;
		detach(run);
	}
	return true;
}

void run_interrupt(struct run *run)
{
	if (run_take_back(run))
		return;
	run->met_stop = true;
	run->executor->end(run, STATE(INTERRUPTED), false);
}

void runs_take_back(struct runs *runs, const struct queue *queue)
{
	struct run *next;

	for (struct run *run = LIST_FIRST(&runs->all); run; run = next) {
		next = LIST_NEXT(run, link);
		if (!queue || queue == job_queue(runs->model, run->job))
			run_take_back(run);
	}
}

/* ---- Holds ---- */

bool run_can_suspend(const struct run *run)
{
	return run->stage == RUN_STARTED && run->executor->can_suspend &&
	       run->executor->can_suspend(run);
}

void run_apply_hold(struct run *run)
{
	if (run_can_suspend(run))
		run->executor->suspend(run, run->job->held);
}

bool run_is_suspended(const struct run *run)
{
	return run->job->held && !run->job->cancel_requested && run_can_suspend(run);
}

struct activity runs_activity(const struct runs *runs)
{
	struct activity activity = {0};

	for (const struct run *run = LIST_FIRST(&runs->all); run && !activity.working;
	     run = LIST_NEXT(run, link)) {
		if (run_is_suspended(run))
			activity.suspended = true;
		else if (run->receipt.granted && !TAILQ_EMPTY(&run->receipt.loans))
			activity.lending = true;
		else
			activity.working = run->receipt.granted;
	}
	return activity;
}

/* ---- Starting ---- */

/* A call may end within a spin, which halves a worker's latency. A new process needs the core. */
static void choose_spin(struct runs *runs, const struct executor *executor)
{
	if (runs->spinning != executor->starts_process)
		return;
	runs->spinning = !executor->starts_process;
	vix_context_set_spin(runs->model->context, runs->spinning ? SPIN_SYNC_LIMIT : 0);
	store_set_spinning(runs->model->store, runs->spinning);
}

static void submit_record(struct run *run);

/* The next daemon spaces starts from the recorded time, so a late start needs a new record. */
static bool record_again_if_late(struct run *run)
{
	const int64_t late = clock_wall() - run->expected_start;

	if (late <= SHORT_INTERVAL)
		return false;
	run->disk_delay += late;
	submit_record(run);
	return true;
}

static void start_if_ready(struct run *run)
{
	if (run->stage != RUN_READY || !run->receipt.granted ||
	    (run->rated_queue && record_again_if_late(run)))
		return;
	choose_spin(run->runs, run->executor);
	if (run->receipt.has_turn)
		receipt_use_turn(run);
	run->stage = RUN_STARTED;
	OBSERVE(run->runs->model, starting, run->job);
	run->executor->start(run);
}

static bool write_start(struct store_task *task, struct database *database, struct problem *problem)
{
	const struct run *run = CONTAINER_OF(task, struct run, record);

	return (!run->progress.data ||
		database_set_progress(database, run->id, run->progress, problem)) &&
	       (!run->rated_queue ||
		database_note_start(database, run->rated_queue, run->expected_start, problem));
}

static void start_written(struct store_task *task, const struct store_failure *failure)
{
	struct run *run = CONTAINER_OF(task, struct run, record);

	if (!run->job) {
		run_free_detached(run);
	} else if (failure) {
		shortage_note(&run->runs->shortage, SHORTAGE_OF_RECORDS, failure->problem.text);
		run_requeue(run);
	} else {
		run->stage = RUN_READY;
		start_if_ready(run);
	}
}

static void submit_record(struct run *run)
{
	if (run->rated_queue)
		run->expected_start = clock_wall() + run->disk_delay;
	run->stage = RUN_RECORDING;
	run->record = (struct store_task){
		.mode = STORE_WRITE,
		.run = write_start,
		.done = start_written,
	};
	store_submit(run->runs->model->store, &run->record);
}

bool run_needs_record(const struct runs *runs, const struct job *job)
{
	if (rate_is_stored(&job_queue(runs->model, job)->rate))
		return true;
	return job_is_durable(job) && (job_executor(runs, job)->outlives_daemon || job->suspect ||
				       !job_is_repeatable(runs->model, job));
}

static bool pack_start(struct job *job, const Vix__Attempt *attempt, ProtobufCBinaryData *packed)
{
	SCRATCH(arena);
	const Vix__Progress *progress = progress_of(job, attempt, &arena);

	job->start_recorded = progress && progress_pack(progress, packed);
	return job->start_recorded;
}

bool run_pack_start(const struct runs *runs, struct job *job, ProtobufCBinaryData *packed)
{
	Vix__Attempt attempt;

	init_next_attempt(&attempt, job, job_executor(runs, job), job->submitted_at);
	return pack_start(job, &attempt, packed);
}

static bool record_start(struct run *run)
{
	const struct queue *queue = job_queue(run->runs->model, run->job);

	if (job_is_durable(run->job) && !pack_start(run->job, &run->attempt, &run->progress))
		return false;
	run->rated_queue = rate_is_stored(&queue->rate) ? queue->name : NULL;
	run->disk_delay = 0;
	submit_record(run);
	return true;
}

/* Gives the job a run, whose start is on its way to the disk if it has to be. */
static bool prepare(struct runs *runs, struct job *job, struct grant *grant, int64_t now)
{
	struct run *run = run_new(runs, job, job->kind, grant, now);

	if (!run || job->start_recorded || !run_needs_record(runs, job) || record_start(run))
		return run != NULL;
	leave(run);
	run_free(TAKE(job->run));
	return false;
}

bool run_admit(struct runs *runs, struct job *job, struct grant *grant, const struct credit *credit,
	       int64_t now)
{
	if (!job->run && !prepare(runs, job, grant, now))
		return false;
	job->run->attempt.started_at = now;
	job_move(runs->model, job, STATE(RUNNING));
	receipt_grant(job->run, credit);
	start_if_ready(job->run);
	return true;
}

bool run_record_ahead(struct runs *runs, struct job *job, int64_t now, int64_t begin_by)
{
	if (!prepare(runs, job, NULL, now))
		return false;
	job->run->begin_by = begin_by;
	LIST_INSERT_HEAD(&runs->ahead, job->run, among_ahead);
	job_lane(runs->model, job)->ahead_count++;
	return true;
}

bool run_adopt(struct runs *runs, struct job *job, const Vix__Attempt *attempt)
{
	struct grant *grant = grant_of_attempt(runs->model->resources, attempt);
	struct run *run = grant ? run_new(runs, job, kind_of_adopted(job, attempt), grant,
					  attempt->started_at)
				: NULL;

	if (!run)
		return false;
	job->start_recorded = true;
	run->attempt.number = attempt->number;
	run->adopted = true;
	run->stage = RUN_STARTED;
	job_move(runs->model, job, STATE(RUNNING));
	receipt_grant(run, NULL);
	if (!run->executor->adopt(run))
		return false;
	if (job->held)
		run_apply_hold(run);
	return true;
}
