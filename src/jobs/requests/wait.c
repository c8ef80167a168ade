/* `wait` and `result`. */
#include "jobs/requests/wait.h"

#include <inttypes.h>

#include "jobs/requests/lookup.h"
#include "jobs/requests/requests.h"
#include "jobs/scheduler.h"
#include "proto/bytes.h"

struct wait {
	struct ticket *ticket;
	LIST_ENTRY(wait) link; /* among the waits for idleness, if it watches no job */
	int64_t timeout;
	struct vix_timer timer;
	bool with_result;
	size_t count;
	struct watch {
		struct watcher watcher;
		struct wait *wait;
		uint64_t id;
	} watches[];
};

/* Returns the ticket, for its last reply. */
static struct ticket *wait_end(struct wait *wait)
{
	struct ticket *ticket = wait->ticket;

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
	struct wait *wait = calloc(1, sizeof(*wait) + count * sizeof(*wait->watches));

	if (!wait) {
		ticket_refuse_memory(ticket);
		return NULL;
	}
	wait->ticket = ticket;
	wait->timeout = timeout;
	wait->count = count;
	ticket->wait = wait;
	return wait;
}

static void park(struct wait *wait)
{
	ticket_park(wait->ticket, release);
	if (wait->timeout > 0)
		vix_timer_start(wait->ticket->jobs->context, &wait->timer, wait->timeout, time_out,
				NULL);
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
	struct jobs *jobs = wait->ticket->jobs;

	for (size_t i = 0; i < wait->count; i++) {
		struct watch *watch = &wait->watches[i];
		struct job *job = job_find(jobs, watch->id);

		watch->wait = wait;
		watch->watcher.wants_status = true;
		watcher_attach(&watch->watcher, job, hear_of_job);
		if (job->verdict)
			store_hurry(jobs->store);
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
		.found = answer_finished,
		.unfinished = look_at_jobs,
		.refusing = drop_wait,
	};
	struct wait *wait = ticket->wait;

	for (size_t i = 0; i < wait->count; i++) {
		if (!job_find(ticket->jobs, wait->watches[i].id)) {
			lookup_job(ticket, wait->watches[i].id, &lookup);
			return;
		}
	}
	watch_all(wait);
}

static void wait_for_any(struct ticket *ticket, const Vix__Wait *request)
{
	for (size_t i = 0; i < request->n_ids; i++) {
		if (!ids_were_issued(&ticket->jobs->ids, request->ids[i])) {
			ticket_refuse_missing(ticket, request->ids[i]);
			return;
		}
	}

	struct wait *wait = wait_new(ticket, request->n_ids, request->timeout);

	if (!wait)
		return;
	for (size_t i = 0; i < wait->count; i++)
		wait->watches[i].id = request->ids[i];
	look_at_jobs(ticket, NULL);
}

static void wait_for_idleness(struct ticket *ticket, int64_t timeout)
{
	struct wait *wait = wait_new(ticket, 0, timeout);

	if (!wait)
		return;
	LIST_INSERT_HEAD(&ticket->jobs->idle_waits, wait, link);
	park(wait);
	scheduler_wake(ticket->jobs);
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

void waits_check_idle(struct jobs *jobs)
{
	const struct dispatch *dispatch = &jobs->dispatch;
	/* What an exiting daemon leaves queued will start under the next. */
	const unsigned lanes = jobs->drain.exiting ? ALL_LANES : drain_open_lanes(&jobs->drain);
	struct wait *next;

	if (LIST_EMPTY(&jobs->idle_waits) || dispatch->run_count > dispatch->lending_count ||
	    dispatch_has_backlog(jobs, lanes))
		return;
	if (jobs->unsettled > 0) {
		store_hurry(jobs->store);
		return;
	}
	for (struct wait *wait = LIST_FIRST(&jobs->idle_waits); wait; wait = next) {
		next = LIST_NEXT(wait, link);
		/* A job that waits for idleness cannot wait for itself. */
		if (dispatch->run_count == 0 || wait->ticket->from_job)
			ticket_answer(wait_end(wait), NULL);
	}
}

/* ---- `result` ---- */

static bool has_result(struct ticket *ticket, uint64_t id, bool is_call, Vix__Verb verb)
{
	if (!is_call)
		ticket_refuse(ticket, ERROR_CODE(WRONG_STATE),
			      "job %" PRIu64 " is a command; 'vixctl logs' gives its output", id);
	else if (verb != VERB(HANDLE))
		ticket_refuse(ticket, ERROR_CODE(NOT_ON_RECORD),
			      "the result of job %" PRIu64 " is not kept; only 'handle' keeps one",
			      id);
	return is_call && verb == VERB(HANDLE);
}

static void answer_result(struct ticket *ticket, Vix__Status *status, ProtobufCBinaryData result)
{
	if (has_result(ticket, status->id, status->job && !status->job->command, status->verb))
		ticket_answer_status(ticket, status, result);
}

static void wait_for_result(struct ticket *ticket, struct job *job)
{
	struct wait *wait = has_result(ticket, job->id, job_is_call(job), job->verb)
				    ? wait_new(ticket, 1, 0)
				    : NULL;

	if (!wait)
		return;
	wait->with_result = true;
	wait->watches[0].id = job->id;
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
