#include "jobs/dispatch/admission.h"

#include <inttypes.h>

#include "base/units.h"
#include "jobs/dispatch/claims.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/periodic.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/model/handlers.h"
#include "jobs/model/keys.h"
#include "jobs/model/phase.h"
#include "jobs/model/queues.h"
#include "jobs/model/status.h"
#include "jobs/run/crew.h"
#include "jobs/run/run.h"

/* A plugin's call that is suspected of a crash runs with no other plugin's call beside it. */
static bool meets_trial(const struct runs *runs, const struct job *job)
{
	return runs->holdings.plugin_calls > 0 && (runs->holdings.trial || job->suspect) &&
	       job_runs_plugin(runs->model, job);
}

/* A call whose start is still to be recorded needs a thread, so that few are ever in doubt. */
static bool fits_window(const struct runs *runs, const struct job *job, bool unrecorded)
{
	const struct holdings *holdings = &runs->holdings;
	const struct window *window = &holdings->windows[job_is_durable(job)];

	return window->length < holdings->threads ||
	       (!unrecorded && window->length < WINDOW_LENGTH &&
		window->time + job_pool_time(runs->model, job) <=
			(int64_t)holdings->threads * WINDOW_TIME);
}

static enum obstacle check_queued(const struct runs *runs, const struct job *job,
				  const struct credit *credit)
{
	const struct model *model = runs->model;
	const struct executor *executor = job_executor(runs, job);
	const struct queue *queue = job_queue(model, job);
	const bool unrecorded = !job->run && run_needs_record(runs, job);
	struct shortfall shortfall;

	if (queue->paused)
		return OBSTACLE_PAUSE;
	if (!phase_starts(model->phase, executor->pure_wait))
		return OBSTACLE_STOP;
	if (unrecorded && store_trouble(model->store))
		return OBSTACLE_STORE;
	if (runs->shortage.affected & (1U << job->kind | (unrecorded ? SHORTAGE_OF_RECORDS : 0U)))
		return OBSTACLE_SHORTAGE;
	if (meets_trial(runs, job))
		return OBSTACLE_TRIAL;
	if (job_needs_resources(job) && runs->strays)
		return OBSTACLE_STRAYS;
	if (job_needs_resources(job) && !claims_allow_resources(model, job, credit, &shortfall))
		return OBSTACLE_RESOURCE;
	if (!claims_allow_slots(model, job, credit, &shortfall))
		return OBSTACLE_SLOT;
	if (!rate_allows(&queue->rate, 0))
		return OBSTACLE_RATE;

	const enum obstacle of_crew =
		executor->uses_crew ? crew_check(job_crew(model, job), job_is_durable(job), credit)
				    : OBSTACLE_NONE;

	if (of_crew)
		return of_crew;
	if (job->changing)
		return OBSTACLE_CHANGE;
	if (job->paged_out)
		return OBSTACLE_INPUT;
	if (executor->uses_pool && !fits_window(runs, job, unrecorded))
		return OBSTACLE_THREADS;
	return OBSTACLE_NONE;
}

static enum obstacle check_admitted(const struct run *run)
{
	if (run->stage == RUN_RECORDING)
		return store_trouble(run->runs->model->store) ? OBSTACLE_STORE : OBSTACLE_NONE;
	return run->executor->uses_pool ? OBSTACLE_THREADS : OBSTACLE_NONE;
}

enum obstacle admission_check(const struct runs *runs, const struct job *job,
			      const struct credit *credit)
{
	if (job->state == STATE(QUEUED))
		return check_queued(runs, job, credit);
	return job->run ? check_admitted(job->run) : job_own_obstacle(runs->model, job);
}

bool admission_foresee(const struct runs *runs, const struct job *job)
{
	return !job_own_obstacle(runs->model, job) && !(job->extra && job->extra->due_at) &&
	       !check_queued(runs, job, NULL);
}

/* ---- In words ---- */

static const char *explain_dependencies(const struct job_extra *extra, struct arena *arena)
{
	const struct dependency *first = extra->dependencies;

	while (dependency_is_met(first))
		first++;
	if (extra->unmet_count == 1)
		return status_say(arena, "it needs job %" PRIu64, dependency_needed_id(first));
	return status_say(arena, "it needs job %" PRIu64 " and %" PRIu32 " more",
			  dependency_needed_id(first), extra->unmet_count - 1);
}

static const char *explain_time(const struct job_extra *extra, struct arena *arena)
{
	int64_t due_at = job_due_at(extra);
	struct problem problem;

	if (extra->undated && !periodic_align(extra, &due_at, &problem))
		return status_say(arena, "it has no time: %s", problem.text);

	const struct unit_text left = duration_format(MAX(due_at - clock_wall(), 0));

	if (extra->retries_used > 0)
		return status_say(arena, "retry %" PRIu32 " of %" PRIu32 " is due in %s",
				  extra->retries_used, extra->retries, left.text);
	return status_say(arena, "it is due in %s", left.text);
}

static const char *explain_demand(const struct model *model, const struct job *job,
				  struct arena *arena)
{
	struct problem problem;

	demand_is_possible(job_demand(job), job_queue(model, job), &problem);
	return status_say(arena, "%s", problem.text);
}

/* The claimant whom `job` waits for, or NULL if there is too little even for that one. */
static const struct job *who_comes_first(const struct job *job, const struct job *blocked,
					 const struct shortfall *shortfall)
{
	return blocked != job ? blocked : shortfall->claimant;
}

static const char *explain_resources(const struct model *model, const struct job *job,
				     const struct job *blocked, struct arena *arena)
{
	struct shortfall shortfall;

	claims_allow_resources(model, blocked, NULL, &shortfall);

	const struct resource *resource = shortfall.need->resource;
	const struct job *first = who_comes_first(job, blocked, &shortfall);

	if (first)
		return status_say(arena, "job %" PRIu64 " comes first, and needs %s too", first->id,
				  resource->name);
	return status_say(arena, "it needs %s of %s, which has %s free",
			  resource_format(resource, shortfall.need->amount).text, resource->name,
			  shortfall.available ? resource_format(resource, shortfall.available).text
					      : "none");
}

static const char *explain_slots(const struct model *model, const struct job *job,
				 const struct job *blocked, struct arena *arena)
{
	const char *queue = job_queue(model, job)->name;
	struct shortfall shortfall;

	claims_allow_slots(model, blocked, NULL, &shortfall);

	const struct job *first = who_comes_first(job, blocked, &shortfall);

	if (first)
		return status_say(arena,
				  "job %" PRIu64 " comes first, and needs %" PRIu32
				  " slots of the queue %s",
				  first->id, job_slots(first), queue);
	if (job_slots(job) > 1)
		return status_say(
			arena, "it needs %" PRIu32 " slots, and the queue %s has %" PRIu64 " free",
			job_slots(job), queue, shortfall.available);
	return status_say(arena, "the queue %s has no free slot", queue);
}

static const char *explain_rate(const struct queue *queue, struct arena *arena)
{
	const struct rate *rate = &queue->rate;

	return status_say(
		arena, "the queue %s has the rate %s, and its next start is in %s", queue->name,
		rate_format(rate->interval).text,
		duration_format(MIN(rate_next_turn(rate) - clock_boottime(), rate->interval)).text);
}

/* A queued job that could start itself may yet stand behind one that cannot: that is `blocked`. */
static enum obstacle find_obstacle(const struct runs *runs, const struct job *job,
				   const struct job **blocked)
{
	const enum obstacle own = admission_check(runs, job, NULL);

	*blocked = job;
	if (!job_is_in_lane(job) || (own && own != OBSTACLE_INPUT))
		return own;
	*blocked = lane_next(job_lane(runs->model, job), NULL);
	return admission_check(runs, *blocked, NULL) ?: own;
}

const char *admission_explain(const struct runs *runs, const struct job *job, struct arena *arena)
{
	const char *queue = job_queue(runs->model, job)->name;
	const struct crew *crew = job_crew(runs->model, job);
	const struct job *blocked;

	switch (find_obstacle(runs, job, &blocked)) {
	case OBSTACLE_HOLD:
		return status_say(arena, "it is held; 'vixctl release %" PRIu64 "' lets it start",
				  job->id);
	case OBSTACLE_HANDLER:
		return "its handler is not loaded; configure its plugin and restart vixd, or its "
		       "worker and reload";
	case OBSTACLE_DEPENDENCY:
		return explain_dependencies(job->extra, arena);
	case OBSTACLE_TIME:
		return explain_time(job->extra, arena);
	case OBSTACLE_KEY:
		return status_say(arena, "job %" PRIu64 " has the same key, and has to end first",
				  key_owner(job_key(job))->id);
	case OBSTACLE_DEMAND:
		return explain_demand(runs->model, job, arena);
	case OBSTACLE_PAUSE:
		return status_say(arena, "the queue %s is paused", queue);
	case OBSTACLE_STOP:
		return "vixd was told to stop; the job runs after its next start";
	case OBSTACLE_STORE:
		return status_say(arena, "its start cannot be recorded yet: %s",
				  store_trouble(runs->model->store));
	case OBSTACLE_SHORTAGE:
		return "the machine is short of processes, descriptors or memory";
	case OBSTACLE_TRIAL:
		return job->suspect ? "it may have crashed vixd, so it waits to run without other "
				      "calls to plugins"
				    : "a call that may have crashed vixd has to run alone first";
	case OBSTACLE_STRAYS:
		return "commands that the last vixd left may hold resources, and have yet to end";
	case OBSTACLE_RESOURCE:
		return explain_resources(runs->model, job, blocked, arena);
	case OBSTACLE_SLOT:
		return explain_slots(runs->model, job, blocked, arena);
	case OBSTACLE_WORKER_BUSY:
		return status_say(arena, "every process of the worker %s is busy",
				  crew->handler->name);
	case OBSTACLE_WORKER_START:
		if (crew->reserved)
			return status_say(arena,
					  "the worker %s waits for resources that jobs still have",
					  crew->handler->name);
		return status_say(arena, "it waits for a process of the worker %s to be ready",
				  crew->handler->name);
	case OBSTACLE_WORKER_DOWN:
		return status_say(arena, "the worker %s cannot start: %s", crew->handler->name,
				  crew->trouble);
	case OBSTACLE_CHANGE:
		return "a change to it, or to a job before it, is on its way to the disk";
	case OBSTACLE_RATE:
		return explain_rate(job_queue(runs->model, job), arena);
	case OBSTACLE_INPUT:
		return "its input is still to be read from the disk";
	case OBSTACLE_THREADS:
		return "the pool's threads are busy";
	case OBSTACLE_NONE:
		break;
	}
	return "it is about to start";
}
