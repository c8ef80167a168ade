/*
 * `retry`. Each step of the revival brings some jobs back, which are restored as at start-up. One
 * that still needs a failed job is skipped anew.
 */
#include "jobs/requests/retry.h"

#include "base/cleanup.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/ending.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/restore.h"
#include "jobs/model/settings.h"
#include "jobs/model/table.h"
#include "jobs/requests/checks.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/revival.h"
#include "log/log.h"

struct retry {
	struct service *service;
	struct tally tally; /* without a ticket, it only works off its lists */
	struct ending_waiter waiter;
	struct revival revival;
	bool left_out;
};

bool service_is_settled(const struct service *service)
{
	return service->model->table->unsettled == 0 && service->retries->under_way == 0;
}

static void retry_end(struct retry *retry, const struct store_failure *failure)
{
	if (retry->left_out)
		log_warning("'retry' left some jobs out, because max-queued was reached");
	retry->tally.forgotten = amendment_find_forgotten(retry->revival.amendment);
	if (retry->tally.ticket)
		tally_answer(&retry->tally, failure);
	retry->service->retries->under_way--;
	model_wake(retry->service->model);
	amendment_free(retry->revival.amendment);
	arena_release(&retry->revival.arena);
	free(retry);
}

static void tell_observers(const struct retries *retries, const struct job *job)
{
	struct retry_observer *observer;

	LIST_FOREACH(observer, &retries->observers, link)
		observer->job_revived(observer, job);
}

static void restore_jobs(struct retry *retry)
{
	struct lifecycle *lifecycle = retry->service->lifecycle;
	const struct revival_step *step = &retry->revival.step;
	struct problem problem;

	for (size_t i = 0; i < step->count; i++) {
		struct job *job = job_restore(lifecycle, &step->jobs[i], &problem);

		if (!job) {
			log_error("a retried job stays on disk until the next start: %s",
				  problem.text);
			retry->tally.cut_short = true;
			continue;
		}
		if (job_is_new(job)) {
			job->needed = true;
			job_schedule(lifecycle, job);
		}
		tell_observers(retry->service->retries, job);
	}
	dependencies_look_up(lifecycle);
}

static void note_step(struct retry *retry)
{
	struct revival *revival = &retry->revival;

	for (size_t i = revival->position.named; i < revival->step.position.named; i++) {
		const struct tally_entry *entry = &revival->named[i];

		if (entry->done)
			continue;
		tally_refuse(&retry->tally, entry,
			     tally_presence(&retry->tally, entry) == UNFINISHED
				     ? "has not finished; wait for it, or cancel it first"
				     : entry->objection);
	}
	for (size_t i = 0; i < revival->step.refusal_count; i++)
		tally_add_refusal(&retry->tally, revival->step.refusals[i]);
	revival->position = revival->step.position;
	retry->tally.message.count += revival->step.count;
	retry->left_out |= revival->step.left_out;
}

/* The client hears of the failure. The dependents of what has come back follow once writes work. */
static void go_on_alone(struct retry *retry, const struct store_failure *failure)
{
	tally_answer(&retry->tally, failure);
	retry->tally.ticket = NULL;
	retry->tally.task.mode = STORE_KEEP_TRYING;
	retry->revival.named_count = retry->revival.position.named = 0;
	retry->revival.filter = NULL;
}

static void step_taken(struct store_task *task, const struct store_failure *failure)
{
	struct retry *retry = CONTAINER_OF(task, struct retry, tally.task);

	if (!failure) {
		restore_jobs(retry);
		note_step(retry);
	}
	dependencies_end_revival(retry->service->lifecycle);
	if (failure ? !retry->tally.ticket || retry->tally.message.count == 0
		    : retry->revival.step.last) {
		retry_end(retry, failure);
		return;
	}
	if (failure)
		go_on_alone(retry, failure);
	endings_await(retry->service->lifecycle, &retry->waiter);
}

static bool run_step(struct store_task *task, struct database *database, struct problem *problem)
{
	return revival_take_step(&CONTAINER_OF(task, struct retry, tally.task)->revival, database,
				 problem);
}

/* A step follows all verdicts so far, or it would miss a job whose skip is not on disk yet. */
static void take_step(struct ending_waiter *waiter, bool flushed)
{
	struct retry *retry = CONTAINER_OF(waiter, struct retry, waiter);
	const struct model *model = retry->service->model;
	const uint64_t most = model->settings->max_queued;

	if (!flushed) {
		retry->tally.cut_short = true;
		retry_end(retry, NULL);
		return;
	}
	retry->revival.room = most - MIN(model->table->index.job_count, most);
	if (retry->revival.amendment)
		amendment_prepare_step(retry->revival.amendment);
	dependencies_begin_revival(retry->service->lifecycle);
	store_submit(model->store, &retry->tally.task);
}

static void retry_begin(struct service *service, struct retry *retry, enum store_mode mode)
{
	retry->service = service;
	retry->tally.task = (struct store_task){.mode = mode, .run = run_step, .done = step_taken};
	retry->waiter = (struct ending_waiter){.resume = take_step, .for_bulk = true};
	retry->revival.last_list = service->retries->last_list;
	arena_init(&retry->revival.arena, SIZE_MAX);
	service->retries->under_way++;
	endings_await(service->lifecycle, &retry->waiter);
}

bool retries_resume(struct service *service)
{
	if (service->retries->last_list == 0)
		return true;

	struct retry *retry = calloc(1, sizeof(*retry));

	if (retry)
		retry_begin(service, retry, STORE_KEEP_TRYING);
	return retry != NULL;
}

static bool check(const struct model *model, const Vix__Retry *request, struct refusal *refusal)
{
	if (request->failed && (request->n_ids > 0 || request->selection))
		return refusal_invalid(refusal, "give ids or --failed, not both");
	return check_phase(model, false, refusal) && check_room(model, refusal);
}

/* Returns whether it has begun, and has taken the amendment. That may be NULL. */
static bool retry_request(struct ticket *ticket, const Vix__Retry *request,
			  struct amendment *amendment)
{
	struct service *service = ticket->service;
	struct refusal refusal;

	if (!check(service->model, request, &refusal)) {
		ticket_refuse_with(ticket, &refusal.error);
		return false;
	}

	CLEANUP(free_scoped) struct retry *retry = calloc(1, sizeof(*retry));

	if (!retry)
		ticket_refuse_memory(ticket);
	if (!retry ||
	    !tally_init(&retry->tally, ticket, request->ids, request->n_ids, request->selection))
		return false;
	retry->revival.amendment = amendment;
	retry->revival.first_list = ++service->retries->last_list;
	retry->revival.named = retry->tally.entries;
	retry->revival.named_count = retry->tally.entry_count;
	if (request->failed)
		retry->tally.selection.filter.states =
			STATE_BIT(FAILED) | STATE_BIT(TIMED_OUT) | STATE_BIT(INTERRUPTED);
	if (request->failed || retry->tally.selects)
		retry->revival.filter = &retry->tally.selection.filter;
	retry_begin(service, TAKE(retry), STORE_WRITE);
	return true;
}

void jobs_retry(struct ticket *ticket, const Vix__Retry *request)
{
	retry_request(ticket, request, NULL);
}

void retry_amended(struct ticket *ticket, struct amendment *amendment)
{
	Vix__Retry request = VIX__RETRY__INIT;

	request.selection = amendment->edit->selection;
	if (!retry_request(ticket, &request, amendment))
		amendment_free(amendment);
}
