/* Checks a request for a job, and makes the job. */
#include "base/io.h"
#include "jobs/lifecycle/setup.h"
#include "jobs/model/handlers.h"
#include "jobs/model/ids.h"
#include "jobs/model/keys.h"
#include "jobs/model/metrics.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/requests/arrival.h"
#include "jobs/requests/checks.h"
#include "jobs/requests/join.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/resources.h"
#include "jobs/requests/submitter.h"
#include "jobs/requests/validate.h"
#include "jobs/run/executor.h"
#include "proto/arena.h"
#include "proto/bytes.h"

enum {
	SPARE_DESCRIPTORS = 48 /* for keepers, the store, and clients that resume or cancel */
};

struct application {
	Vix__Verb verb;
	int64_t received_at;
	const Vix__Job *request;
	const Vix__Options *options; /* never NULL */
	const struct descriptor_set *descriptors;
	const struct handler *handler;
	struct queue *queue;
};

static bool check_names(const struct model *model, struct application *application,
			struct refusal *refusal)
{
	const ProtobufCBinaryData name = application->request->handler;

	if (name.len > 0 && !(application->handler = check_handler(model, name, refusal)))
		return false;
	application->queue = check_queue(model, queue_name_of(application->request), refusal);
	return application->queue != NULL;
}

static bool check(const struct model *model, struct application *application,
		  struct refusal *refusal)
{
	return check_phase(model, application->options->allow_after_stop, refusal) &&
	       validate_job(application->verb, application->request, refusal) &&
	       check_names(model, application, refusal) &&
	       check_demand(model, application->queue, application->request, refusal) &&
	       check_combination(application->queue, application->options, refusal) &&
	       check_calendar(application->options, refusal) &&
	       check_needed(model, application->options, refusal);
}

static bool keep_descriptors(struct job *job, const struct descriptor_set *given,
			     struct refusal *refusal)
{
	struct job_extra *extra = job_extra(job);
	struct descriptor_set *kept = extra ? calloc(1, sizeof(*kept)) : NULL;

	if (!kept)
		return refusal_no_memory(refusal);
	extra->descriptors = kept;
	if (descriptor_set_add_copies(kept, given->numbers, given->count) &&
	    io_leaves_descriptors(kept->numbers[kept->count - 1], SPARE_DESCRIPTORS))
		return true;
	return refusal_set(
		refusal, ERROR_CODE(LIMIT),
		"vixd has no descriptors to spare; try again once some jobs have finished");
}

static bool fill_in(struct service *service, struct job *job, const struct application *application,
		    struct refusal *refusal)
{
	struct problem problem;

	if (application->handler)
		job_set_handler(job, application->handler);
	work_replace(service->model, job, work_of_request(service->model, application->request));
	if (!job->work)
		return refusal_no_memory(refusal);
	if (!job_set_up(service->lifecycle, job, application->queue, application->request->options,
			&problem))
		return refusal_limit(refusal, &problem);
	return !application->descriptors ||
	       keep_descriptors(job, application->descriptors, refusal);
}

static struct job *make_job(struct service *service, struct application *application,
			    struct refusal *refusal)
{
	struct model *model = service->model;
	const uint64_t id = ids_issue(model->ids, model->store);
	struct job *job =
		id ? table_add(model->table, id, application->verb, application->received_at)
		   : NULL;

	if (job && fill_in(service, job, application, refusal))
		return job;
	if (job)
		job_free(service->lifecycle, job);
	else if (id)
		refusal_no_memory(refusal);
	else
		refusal_set(refusal, ERROR_CODE(STORAGE),
			    "no more ids can be reserved: %s; try again once that is mended",
			    store_trouble(model->store) ?: "the disk is not keeping up");
	return NULL;
}

/*
 * A launcher such as nice(1) adds to the niceness that it finds. So a job that ran under one passes
 * on the niceness that it was submitted with, or a chain of jobs would sink with every link.
 */
static bool discount_launcher(const struct ticket *ticket, Vix__Command *command,
			      struct refusal *refusal)
{
	const struct model *model = ticket->service->model;
	const struct job *parent = ticket->job_id ? job_find(model, ticket->job_id) : NULL;

	if (!command || !command->attributes || !parent || !job_queue(model, parent)->launcher)
		return true;

	const ProtobufCBinaryData description = work_pieces(model, parent).description;
	SCRATCH(arena);
	const Vix__Job *given =
		vix__job__unpack(&arena.allocator, description.len, description.data);

	if (given && given->command && given->command->attributes)
		command->attributes->niceness = given->command->attributes->niceness;
	return given || refusal_no_memory(refusal);
}

static bool join_existing(struct ticket *ticket, const struct application *application)
{
	struct job *job = join_find(ticket->service->model, application->options);

	if (job)
		join_unfinished(ticket, job, application->request,
				application->verb == VERB(HANDLE));
	return job != NULL;
}

void jobs_accept(struct ticket *ticket, Vix__Verb verb, const Vix__Job *request,
		 const struct descriptor_set *descriptors)
{
	static const Vix__Options defaults = VIX__OPTIONS__INIT;
	struct model *model = ticket->service->model;
	struct application application = {
		.verb = verb,
		.received_at = ticket->received_at,
		.request = request,
		.options = request->options ? request->options : &defaults,
		.descriptors = descriptors,
	};
	struct refusal refusal;
	struct job *job = NULL;

	if (verb == VERB(POST) && application.options->once)
		application.verb = VERB(HANDLE);
	ticket->report = application.options->report;
	if (check(model, &application, &refusal)) {
		if (join_existing(ticket, &application))
			return;
		if (check_room(model, &refusal) &&
		    discount_launcher(ticket, request->command, &refusal))
			job = make_job(ticket->service, &application, &refusal);
	}
	if (!job) {
		metrics_count_rejection(model->metrics);
		ticket_refuse_with(ticket, &refusal.error);
		return;
	}
	submitter_follow(ticket, job);
	arrival_begin(ticket->service, job);
}

bool jobs_can_decide(const struct service *service, const Vix__Job *request)
{
	if (request && join_is_premature(service->model, request->options))
		return false;
	/* While writes fail the wait has no bound, so jobs are refused instead. */
	return !ids_are_awaited(service->model->ids) || store_trouble(service->model->store);
}
