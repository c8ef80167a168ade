/* `wait` and `result`. */
#include "jobs/requests/wait.h"

#include <inttypes.h>

#include "jobs/dispatch/dispatch.h"
#include "jobs/model/ids.h"
#include "jobs/model/obstacle.h"
#include "jobs/model/phase.h"
#include "jobs/model/table.h"
#include "jobs/requests/lookup.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/retry.h"
#include "jobs/run/run.h"
#include "proto/bytes.h"

struct wait {
	struct ticket *ticket;
	LIST_ENTRY(wait) link; /* among the waits for idleness, if it watches no job */
	int64_t timeout;
	struct vix_timer timer;
	bool with_result;
	size_t count;
	uint64_t *ids; /* they follow the watches */
	struct watch {
		struct watcher watcher;
		struct wait *wait;
	} watches[];
};

/* Returns the ticket, for its last reply. */
static struct ticket *wait_end(struct wait *wait)
{
	struct ticket *ticket = wait->ticket;

	ticket_unpark(ticket);
	for (size_t i = 0; i < wait->count; i++)
		watcher_detach(&wait->watches[i].watcher);
	if (wait->count == 0)
		LIST_REMOVE(wait, link);
	vix_timer_cancel(&wait->timer);
	free(wait);
	return ticket;
}

static void release(struct ticket *ticket)
{
	ticket_refuse_stopped(wait_end(ticket->wait));
}

static void time_out(struct vix_timer *timer)
{
	struct wait *wait = CONTAINER_OF(timer, struct wait, timer);

	ticket_refuse(wait_end(wait), ERROR_CODE(TIMED_OUT),
		      "the wait ran out of time; the work goes on, so wait again");
}

static struct wait *wait_new(struct ticket *ticket, size_t count, int64_t timeout)
{
	struct wait *wait =
		calloc(1, sizeof(*wait) + count * (sizeof(*wait->watches) + sizeof(uint64_t)));

	if (!wait) {
		ticket_refuse_memory(ticket);
		return NULL;
	}
	wait->ticket = ticket;
	wait->timeout = timeout;
	wait->count = count;
	wait->ids = (uint64_t *)(void *)&wait->watches[count];
	ticket->wait = wait;
	return wait;
}

static void park(struct wait *wait)
{
	ticket_park(wait->ticket, release, wait->ids, wait->count);
	if (wait->timeout > 0)
		vix_timer_start(wait->ticket->service->model->context, &wait->timer, wait->timeout,
				time_out, NULL);
}

static void hear_of_job(struct watcher *watcher, const struct job_news *news)
{
	struct wait *wait = CONTAINER_OF(watcher, struct watch, watcher)->wait;
	const ProtobufCBinaryData result = wait->with_result ? news->result : bytes_of(NULL, 0);

	if (news->event == JOB_FINISHED)
		ticket_answer_status(wait_end(wait), news->status, result);
}

/* Each of its jobs is unfinished. */
static void watch_all(struct wait *wait)
{
	struct model *model = wait->ticket->service->model;

	for (size_t i = 0; i < wait->count; i++) {
		struct watch *watch = &wait->watches[i];
		struct job *job = job_find(model, wait->ids[i]);

		watch->wait = wait;
		watch->watcher.wants_status = true;
		watcher_attach(&watch->watcher, job, hear_of_job);
		if (job->verdict)
			store_hurry(model->store);
	}
	park(wait);
}

static void answer_finished(struct ticket *ticket, Vix__Status *status, ProtobufCBinaryData result)
{
	ticket_answer_status(wait_end(ticket->wait), status, result);
}

static void drop_wait(struct ticket *ticket)
{
	wait_end(ticket->wait);
}

/* It begins again if `retry` revives a job while its record is being looked for. */
static void look_at_jobs(struct ticket *ticket, struct job *revived UNUSED)
{
	static const struct lookup_request lookup = {
		.outcome_suffices = true,
		.found = answer_finished,
		.unfinished = look_at_jobs,
		.refusing = drop_wait,
	};
	struct wait *wait = ticket->wait;

	for (size_t i = 0; i < wait->count; i++) {
		if (!job_find(ticket->service->model, wait->ids[i])) {
			lookup_job(ticket, wait->ids[i], &lookup);
			return;
		}
	}
	watch_all(wait);
}

static void wait_for_any(struct ticket *ticket, const Vix__Wait *request)
{
	for (size_t i = 0; i < request->n_ids; i++) {
		if (!ids_were_issued(ticket->service->model->ids, request->ids[i])) {
			ticket_refuse_missing(ticket, request->ids[i]);
			return;
		}
	}

	struct wait *wait = wait_new(ticket, request->n_ids, request->timeout);

	if (!wait)
		return;
	for (size_t i = 0; i < wait->count; i++)
		wait->ids[i] = request->ids[i];
	look_at_jobs(ticket, NULL);
}

static void wait_for_idleness(struct ticket *ticket, int64_t timeout)
{
	struct wait *wait = wait_new(ticket, 0, timeout);

	if (!wait)
		return;
	LIST_INSERT_HEAD(ticket->service->idle_waits, wait, link);
	park(wait);
	model_wake(ticket->service->model);
}

void jobs_wait(struct ticket *ticket, const Vix__Wait *request)
{
	if (request->idle == (request->n_ids > 0) || request->timeout < 0)
		ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
			      "give either ids or --idle, and no timeout below zero");
	else if (request->idle)
		wait_for_idleness(ticket, request->timeout);
	else if (ticket_check_id_count(ticket, request->n_ids))
		wait_for_any(ticket, request);
}

void waits_check_idle(struct service *service)
{
	if (LIST_EMPTY(service->idle_waits))
		return;

	const struct activity activity = runs_activity(service->runs);
	/*
	 * Queued jobs that these obstacles hold back do not count. A stop is not among them while
	 * the daemon exits, since the next daemon will start those jobs.
	 */
	const unsigned lasting = OBSTACLE_BIT(PAUSE) | OBSTACLE_BIT(WORKER_DOWN) |
				 (activity.suspended ? HELD_UP_BY_OTHERS : 0) |
				 (service->model->phase->exiting ? 0 : OBSTACLE_BIT(STOP));
	struct wait *next;

	if (activity.working || dispatch_has_backlog(service->dispatch, lasting))
		return;
	if (!service_is_settled(service)) {
		store_hurry(service->model->store);
		return;
	}
	for (struct wait *wait = LIST_FIRST(service->idle_waits); wait; wait = next) {
		next = LIST_NEXT(wait, link);
		/* A job that waits for others counts as idle only to a client within a job. */
		if (!activity.lending || wait->ticket->job_id || wait->ticket->loan.lender)
			ticket_answer(wait_end(wait), NULL);
	}
}

/* ---- `result` ---- */

static bool has_result(struct ticket *ticket, uint64_t id, bool returns_bytes, Vix__Verb verb)
{
	if (!returns_bytes)
		ticket_refuse(ticket, ERROR_CODE(WRONG_STATE),
			      "job %" PRIu64 " is a command; 'vixctl logs' gives its output", id);
	else if (verb != VERB(HANDLE))
		ticket_refuse(ticket, ERROR_CODE(NOT_ON_RECORD),
			      "the result of job %" PRIu64 " is not kept; only 'handle' keeps one",
			      id);
	return returns_bytes && verb == VERB(HANDLE);
}

static void answer_result(struct ticket *ticket, Vix__Status *status, ProtobufCBinaryData result)
{
	if (has_result(ticket, status->id, status->job && !status->job->command, status->verb))
		ticket_answer_status(ticket, status, result);
}

static void wait_for_result(struct ticket *ticket, struct job *job)
{
	struct wait *wait =
		has_result(ticket, job->id, job_executor(ticket->service->runs, job)->returns_bytes,
			   job->verb)
			? wait_new(ticket, 1, 0)
			: NULL;

	if (!wait)
		return;
	wait->with_result = true;
	wait->ids[0] = job->id;
	watch_all(wait);
}

void jobs_result(struct ticket *ticket, const Vix__Result *request)
{
	static const struct lookup_request lookup = {
		.with_result = true,
		.found = answer_result,
		.unfinished = wait_for_result,
	};

	lookup_job(ticket, request->id, &lookup);
}
