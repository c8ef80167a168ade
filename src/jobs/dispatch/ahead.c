#include "jobs/dispatch/ahead.h"

#include "jobs/dispatch/admission.h"
#include "jobs/model/demand.h"
#include "jobs/model/keys.h"
#include "jobs/model/phase.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/run/crew.h"
#include "jobs/run/run.h"

#define TIME_TO_BEGIN (2 * AHEAD_TIME)

enum {
	MOST_AHEAD = 64, /* in a lane */
	/* New jobs do not know of one another, so some may have to wait after all. */
	MOST_FORESEEN = 4,
};

static void check_later(struct ahead *ahead);

static void withdraw_stale(struct vix_timer *timer)
{
	struct ahead *ahead = CONTAINER_OF(timer, struct ahead, timer);
	const int64_t now = clock_monotonic();
	struct run *next;

	for (struct run *run = LIST_FIRST(&ahead->runs->ahead); run; run = next) {
		struct lane *lane = job_lane(ahead->runs->model, run->job);

		next = LIST_NEXT(run, among_ahead);
		if (run->begin_by > now)
			continue;
		run_leave_ahead(run);
		if (run_take_back(run))
			lane->pace = 0;
	}
	ahead->timing = false;
	check_later(ahead);
}

static void check_later(struct ahead *ahead)
{
	if (ahead->timing || LIST_EMPTY(&ahead->runs->ahead))
		return;
	ahead->timing = true;
	vix_timer_start(ahead->runs->model->context, &ahead->timer, TIME_TO_BEGIN, withdraw_stale,
			NULL);
}

static bool gets_items(const struct runs *runs, const struct job *job)
{
	const struct crew *crew = job_crew(runs->model, job);

	return job_needs_resources(job) ||
	       (crew && crew->recipe && crew->recipe->limits.needs.count > 0);
}

/* It is not known ahead that a suspect runs alone, nor which items a job gets. */
static bool may_be_recorded(const struct runs *runs, const struct job *job)
{
	return !job->paged_out && !job->changing && !job->suspect && !gets_items(runs, job) &&
	       run_needs_record(runs, job);
}

/* As many as should start within AHEAD_TIME. */
static size_t most_ahead(const struct lane *lane)
{
	const struct rate *rate = &lane->queue->rate;
	const uint64_t by_pace = lane->pace ? (uint64_t)(AHEAD_TIME / lane->pace) : 0;

	if (!rate->interval)
		return (size_t)MIN(by_pace, MOST_AHEAD);
	if (!rate_allows(rate, AHEAD_TIME))
		return 0;

	const uint64_t by_rate = (uint64_t)MAX(AHEAD_TIME / rate->interval, 1);
	const uint64_t by_slots = by_pace + queue_free_slots(lane->queue);

	return (size_t)MIN(MIN(by_rate, by_slots), MOST_AHEAD);
}

void ahead_refill(struct ahead *ahead, struct lane *lane, int64_t now)
{
	const size_t most = most_ahead(lane);

	/* Only once half are used, so that many starts share a sync. */
	if (most == 0 || lane->ahead_count > most / 2 || store_trouble(ahead->runs->model->store))
		return;

	const int64_t begin_by = clock_after(TIME_TO_BEGIN);

	for (struct job *job = lane_next(lane, NULL); job && lane->ahead_count < most;
	     job = lane_next(lane, job))
		if (!job->run && (!may_be_recorded(ahead->runs, job) ||
				  !run_record_ahead(ahead->runs, job, now, begin_by)))
			break;
	check_later(ahead);
}

/* A stop or a pause takes runs back as it begins, and so misses a job that is still new. */
static bool may_keep_record(const struct runs *runs, const struct job *job)
{
	const struct model *model = runs->model;
	const struct queue *queue = job_queue(model, job);

	return !model->closed && !queue->paused && !queue->rate.interval &&
	       phase_starts(model->phase, job_executor(runs, job)->pure_wait);
}

/* Not for a job with a key: recovery would give it the key, which it does not own yet. */
ProtobufCBinaryData ahead_foresee(struct ahead *ahead, struct job *job)
{
	struct lane *lane = job_lane(ahead->runs->model, job);
	ProtobufCBinaryData progress = {0};

	if (lane->length == 0 && lane->ahead_count < MOST_FORESEEN && !job_key(job) &&
	    may_keep_record(ahead->runs, job) && may_be_recorded(ahead->runs, job) &&
	    admission_foresee(ahead->runs, job) && run_pack_start(ahead->runs, job, &progress))
		lane->ahead_count++;
	return progress;
}

void ahead_settle(struct ahead *ahead, struct job *job)
{
	struct model *model = ahead->runs->model;

	if (!job->start_recorded)
		return;
	job_lane(model, job)->ahead_count--;
	if (job_is_new(job) || job->verdict)
		return;
	if (job_is_in_lane(job) && may_keep_record(ahead->runs, job) &&
	    may_be_recorded(ahead->runs, job) &&
	    run_record_ahead(ahead->runs, job, job->submitted_at, clock_after(TIME_TO_BEGIN)))
		check_later(ahead);
	else /* This withdraws the record. */
		job_conclude(model, job, STATE(QUEUED), CAUSE_NONE);
}
