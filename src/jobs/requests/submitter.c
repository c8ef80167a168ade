#include "jobs/requests/submitter.h"

#include "jobs/lifecycle/cancel.h"
#include "jobs/requests/logs.h"
#include "jobs/requests/lookup.h"
#include "jobs/run/run.h"

static void answer_acceptance(struct ticket *ticket, uint64_t id, Vix__State state)
{
	Vix__Reply reply = VIX__REPLY__INIT;
	Vix__Detail detail;

	reply.id = id;
	if (ticket->report || ticket->existing) {
		vix__detail__init(&detail);
		detail.more = ticket->report;
		detail.existing = ticket->existing;
		detail.differs = ticket->differs;
		reply.state = state;
		reply.detail = &detail;
	}
	if (!ticket->report)
		watcher_detach(&ticket->watcher);
	ticket->send(ticket, &reply);
}

static void answer_outcome(struct ticket *ticket, const struct job_news *news)
{
	const struct job *job = news->job;
	const struct executor *executor = job_executor(ticket->service->runs, job);
	Vix__Reply reply = VIX__REPLY__INIT;

	ticket_unpark(ticket);
	if (executor->returns_bytes && job->state == STATE(COMPLETED)) {
		reply.id = job->id;
		reply.state = job->state;
		reply.payload = news->result;
		ticket->send(ticket, &reply);
	} else if (executor->returns_bytes || job_is_durable(job) || job_has_descriptors(job)) {
		ticket_answer_status(ticket, news->status, news->result);
	} else {
		ticket->finished_id = job->id;
		logs_answer(ticket, news->status);
	}
}

static void stop_watching(struct ticket *ticket)
{
	struct job *job = ticket->watcher.job;

	watcher_detach(&ticket->watcher);
	if (!job_is_durable(job))
		job_cancel(ticket->service->lifecycle, job,
			   (struct cancellation){.cause = CAUSE_CLIENT_GONE});
	ticket_refuse_stopped(ticket);
}

static void hear_acceptance(struct ticket *ticket, const struct job *job)
{
	if (!ticket->report) {
		if (job_is_durable(job))
			answer_acceptance(ticket, job->id, job->state);
		return;
	}
	answer_acceptance(ticket, job->id, job->state);
	ticket_park(ticket, stop_watching, &job->id, 1);
	if (ticket->abandoned)
		stop_watching(ticket);
}

static void hear_of_job(struct watcher *watcher, const struct job_news *news)
{
	submitter_tell(CONTAINER_OF(watcher, struct ticket, watcher), news);
}

static void await_retried(struct ticket *ticket, struct job *job)
{
	watcher_attach(&ticket->watcher, job, hear_of_job);
	ticket_park(ticket, stop_watching, &job->id, 1);
}

static void answer_with_completed(struct ticket *ticket, const struct job_news *news)
{
	static const struct lookup_request lookup = {
		.with_result = true,
		.found = ticket_answer_status,
		.unfinished = await_retried,
	};
	const bool report = ticket->report;

	ticket->existing = true;
	ticket->differs |= news->differs;
	answer_acceptance(ticket, news->completed_id, STATE(COMPLETED));
	if (report)
		lookup_job(ticket, news->completed_id, &lookup);
}

void submitter_tell(struct ticket *ticket, const struct job_news *news)
{
	if (news->event == JOB_ACCEPTED)
		hear_acceptance(ticket, news->job);
	else if (news->event == JOB_FINISHED)
		answer_outcome(ticket, news);
	else if (news->event == JOB_REDUNDANT)
		answer_with_completed(ticket, news);
	else if (news->event == JOB_REFUSED)
		ticket_refuse_with(ticket, news->refusal);
}

void submitter_follow(struct ticket *ticket, struct job *job)
{
	watcher_attach(&ticket->watcher, job, hear_of_job);
	if (!job_is_durable(job))
		ticket_park(ticket, stop_watching, &job->id, 1);
	if (!job_is_new(job))
		hear_acceptance(ticket, job);
}

bool submitters_want_report(const struct job *job)
{
	const struct watcher *watcher;

	LIST_FOREACH(watcher, &job->watchers, link)
		if (watcher->notify == hear_of_job &&
		    CONTAINER_OF(watcher, struct ticket, watcher)->report)
			return true;
	return false;
}

struct origin submitter_origin(const struct job *job)
{
	const struct watcher *watcher;

	LIST_FOREACH(watcher, &job->watchers, link) {
		const struct ticket *ticket =
			watcher->notify == hear_of_job
				? CONTAINER_OF(watcher, struct ticket, watcher)
				: NULL;

		if (ticket && !ticket->existing)
			return ticket->origin;
	}
	return (struct origin){0};
}
