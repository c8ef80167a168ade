/* Checks a request for a job, and makes the job. */
#include <fcntl.h>
#include <inttypes.h>

#include "base/io.h"
#include "jobs/lifecycle/dependencies.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/model/keys.h"
#include "jobs/requests/arrival.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/submitter.h"
#include "jobs/requests/validate.h"
#include "jobs/scheduler.h"
#include "proto/bytes.h"

enum {
	SPARE_DESCRIPTORS = 48 /* for keepers, the store, and clients that resume or cancel */
};

struct application {
	Vix__Verb verb;
	int64_t received_at;
	const Vix__Job *request;
	const Vix__Options *options; /* never NULL */
	const int *descriptors;
	const struct handler *handler;
	const struct queue *queue;
	bool unresolved; /* it depends on a job that only the store knows */
};

static bool check_names(struct jobs *jobs, struct application *application, struct refusal *refusal)
{
	ProtobufCBinaryData name = application->request->handler;
	const ProtobufCBinaryData queue = application->options->queue;

	if (name.len > 0 &&
	    !(application->handler = registry_find(jobs->registry, name.data, name.len))) {
		name.len = MIN(name.len, (size_t)MAX_NAME_SIZE);
		return refusal_invalid(refusal,
				       "there is no handler '%.*s'; 'vixctl handlers' lists them",
				       BYTES_FORMAT(name));
	}
	if (queue.len > 0)
		application->queue = queues_find(&jobs->queues, queue, refusal);
	else
		application->queue =
			jobs->queues.all[name.len > 0 ? CALL_QUEUE_NUMBER : COMMAND_QUEUE_NUMBER];
	return application->queue != NULL;
}

static bool check_needed(struct jobs *jobs, const Vix__Options *options, struct refusal *refusal)
{
	for (size_t i = 0; i < options->n_after; i++) {
		const uint64_t id = options->after[i];
		const struct job *needed = index_find(&jobs->index, id);

		if (!ids_were_issued(&jobs->ids, id) || (needed && job_is_new(needed)))
			return ids_refuse_unissued(id, refusal);
		if (needed && needed->extra && needed->extra->every)
			return refusal_invalid(refusal,
					       "job %" PRIu64 " has --every and never completes; "
					       "leave it out of --after",
					       id);
	}
	return true;
}

bool jobs_have_room(const struct jobs *jobs, struct refusal *refusal)
{
	if (jobs->index.job_count >= jobs->settings.max_queued)
		return refusal_set(refusal, ERROR_CODE(QUEUE_FULL),
				   "%zu jobs are unfinished, which is the limit; wait for some, or "
				   "raise max-queued",
				   jobs->index.job_count);
	if (jobs->paging.held_bytes >= MAX_HELD_BYTES)
		return refusal_set(refusal, ERROR_CODE(QUEUE_FULL),
				   "unfinished jobs hold 1 GiB of memory, which is the limit; wait "
				   "for some");
	return true;
}

static bool check(struct jobs *jobs, struct application *application, struct refusal *refusal)
{
	return drain_admits(&jobs->drain, application->options->allow_after_stop, refusal) &&
	       validate_job(application->verb, application->request, refusal) &&
	       check_names(jobs, application, refusal) &&
	       check_needed(jobs, application->options, refusal);
}

static bool add_dependencies(struct jobs *jobs, struct job *job, struct application *application)
{
	const Vix__Options *options = application->options;

	/* Backwards, so that the list is in the order given. */
	for (size_t i = options->n_after; i-- > 0;) {
		struct dependency *dependency = dependency_add(jobs, job, options->after[i]);

		if (!dependency)
			return false;
		if (!dependency->unresolved)
			continue;

		const struct past_call *call = history_find(&jobs->history, dependency->needed);

		if (call)
			dependency_resolve(dependency, call->state);
		else
			application->unresolved = true;
	}
	return true;
}

static bool keep_descriptors(struct jobs *jobs, struct job *job, const int *descriptors,
			     struct refusal *refusal)
{
	struct job_extra *extra = job_extra(jobs, job);

	if (!extra)
		return refusal_no_memory(refusal);
	for (size_t i = 0; i < PASSED_DESCRIPTORS; i++)
		if ((extra->descriptors[i] = fcntl(descriptors[i], F_DUPFD_CLOEXEC, 0)) < 0 ||
		    !io_leaves_descriptors(extra->descriptors[i], SPARE_DESCRIPTORS))
			return refusal_set(refusal, ERROR_CODE(LIMIT),
					   "vixd has no descriptors to spare; try again once "
					   "some jobs have finished");
	return true;
}

static bool furnish(struct jobs *jobs, struct job *job, struct application *application,
		    struct refusal *refusal)
{
	if (application->handler)
		job_set_handler(job, application->handler);
	work_replace(jobs, job, work_of_request(jobs, application->request));
	if (!job->work ||
	    !job_apply_options(jobs, job, application->queue, application->request->options) ||
	    !add_dependencies(jobs, job, application))
		return refusal_no_memory(refusal);
	return !application->descriptors ||
	       keep_descriptors(jobs, job, application->descriptors, refusal);
}

static struct job *make_job(struct jobs *jobs, struct application *application,
			    struct refusal *refusal)
{
	const uint64_t id = ids_issue(jobs);
	struct job *job =
		id ? job_new(jobs, id, application->verb, application->received_at) : NULL;

	if (job && furnish(jobs, job, application, refusal))
		return job;
	if (job)
		job_free(jobs, job);
	else if (id)
		refusal_no_memory(refusal);
	else
		refusal_set(refusal, ERROR_CODE(STORAGE),
			    "no more ids can be reserved: %s; try again once that is mended",
			    store_trouble(jobs->store) ?: "the disk is not keeping up");
	return NULL;
}

static bool join_existing(struct ticket *ticket, ProtobufCBinaryData key)
{
	struct job *job = key.len > 0 ? keys_find(ticket->jobs->keys, key) : NULL;

	if (!job)
		return false;
	ticket->existing = true;
	submitter_follow(ticket, job);
	return true;
}

void jobs_accept(struct ticket *ticket, Vix__Verb verb, const Vix__Job *request,
		 const int *descriptors)
{
	static const Vix__Options defaults = VIX__OPTIONS__INIT;
	struct jobs *jobs = ticket->jobs;
	struct application application = {
		.verb = verb,
		.received_at = ticket->received_at,
		.request = request,
		.options = request->options ? request->options : &defaults,
		.descriptors = descriptors,
	};
	struct refusal refusal;
	struct job *job = NULL;

	ticket->report = application.options->report;
	if (check(jobs, &application, &refusal)) {
		if (join_existing(ticket, application.options->key))
			return;
		if (jobs_have_room(jobs, &refusal))
			job = make_job(jobs, &application, &refusal);
	}
	if (!job) {
		metrics_count_rejection(&jobs->metrics);
		ticket_refuse_with(ticket, &refusal.error);
		return;
	}
	submitter_follow(ticket, job);
	arrival_begin(jobs, job, application.unresolved);
}
