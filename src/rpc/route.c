#include "rpc/route.h"

#include "jobs/jobs.h"
#include "jobs/requests/refusal.h"
#include "jobs/requests/requests.h"
#include "proto/limits.h"
#include "proto/schema.h"

#define CONTROL(name) VIX__CONTROL__KIND_##name

static Vix__Control__KindCase control_kind(const Vix__Request *request)
{
	return request->kind_case == VIX__REQUEST__KIND_CONTROL ? request->control->kind_case
								: CONTROL(_NOT_SET);
}

size_t route_reply_size(const Vix__Request *request)
{
	switch (control_kind(request)) {
	case CONTROL(_NOT_SET):
		return 0;
	case CONTROL(RESULT):
	case CONTROL(PAYLOAD):
		return MAX_PAYLOAD_SIZE;
	case CONTROL(EVENTS):
		return (size_t)2 * EVENT_BATCH_SIZE;
	case CONTROL(LIST):
	case CONTROL(LOGS):
		return 4 << 20;
	default:
		return 64 << 10;
	}
}

size_t route_parked_size(const Vix__Request *request, size_t frame_size)
{
	if (request->kind_case == VIX__REQUEST__KIND_SUBMIT || route_is_for_events(request))
		return frame_size;
	/* What a wait for one job holds is bounded by the limit on requests in flight. */
	if (control_kind(request) == CONTROL(WAIT) && request->control->wait->n_ids > 1)
		return request->control->wait->n_ids * sizeof(struct watcher);
	return 0;
}

bool route_is_shutdown(const Vix__Request *request)
{
	return control_kind(request) == CONTROL(SHUTDOWN);
}

bool route_is_for_events(const Vix__Request *request)
{
	return control_kind(request) == CONTROL(EVENTS);
}

static void refuse_empty(struct ticket *ticket)
{
	ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
		      "the request is empty; see vixd-protocol(7)");
}

static void route_control(struct ticket *ticket, const Vix__Control *control)
{
	switch (control->kind_case) {
	case CONTROL(WAIT):
		return jobs_wait(ticket, control->wait);
	case CONTROL(RESULT):
		return jobs_result(ticket, control->result);
	case CONTROL(PAYLOAD):
		return jobs_payload(ticket, control->payload);
	case CONTROL(CANCEL):
		return jobs_cancel(ticket, control->cancel);
	case CONTROL(RETRY):
		return jobs_retry(ticket, control->retry);
	case CONTROL(FORGET):
		return jobs_forget(ticket, control->forget);
	case CONTROL(EDIT):
		return jobs_edit(ticket, control->edit);
	case CONTROL(HOLD):
		return jobs_hold(ticket, control->hold, true);
	case CONTROL(RELEASE):
		return jobs_hold(ticket, control->release, false);
	case CONTROL(CLEAR):
		return jobs_clear(ticket, control->clear);
	case CONTROL(LIST):
		return jobs_list(ticket, control->list);
	case CONTROL(SHOW):
		return jobs_show(ticket, control->show);
	case CONTROL(LOGS):
		return jobs_logs(ticket, control->logs);
	case CONTROL(EVENTS):
		return jobs_read_events(ticket, control->events);
	case CONTROL(CHANGE_QUEUE):
		return jobs_change_queue(ticket, control->change_queue);
	case CONTROL(QUEUES):
		return jobs_list_queues(ticket);
	case CONTROL(HANDLERS):
		return jobs_list_handlers(ticket);
	case CONTROL(METRICS):
		return jobs_metrics(ticket);
	case CONTROL(SHUTDOWN):
		return jobs_stop(ticket, control->shutdown, true);
	case CONTROL(STOP):
		return jobs_stop(ticket, control->stop, false);
	case CONTROL(START):
		return jobs_start(ticket);
	case CONTROL(RELOAD):
		return jobs_request_reload(ticket, control->reload);
	default:
		return refuse_empty(ticket);
	}
}

static void route_submit(struct ticket *ticket, const Vix__Job *job, const struct parcel *parcel)
{
	if (!job->command || !job->command->descriptors)
		jobs_accept(ticket, VIX__VERB__VERB_SUBMIT, job, NULL);
	else if (parcel && parcel->descriptors.count == command_descriptor_count(job->command))
		jobs_accept(ticket, VIX__VERB__VERB_SUBMIT, job, &parcel->descriptors);
	else if (parcel && parcel->starved)
		ticket_refuse(
			ticket, ERROR_CODE(LIMIT),
			"vixd has no descriptors to spare; try again once some jobs have finished");
	else
		ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
			      "pass three descriptors, and the others that the command lists, with "
			      "the start of the frame");
}

void route_request(struct ticket *ticket, const Vix__Request *request, const struct parcel *parcel)
{
	struct problem lack;

	if (!schema_covers(PROTOCOL_VERSION, request, &lack))
		return ticket_refuse(ticket, ERROR_CODE(VERSION), OLDER_DAEMON_FORMAT, lack.text);
	switch (request->kind_case) {
	case VIX__REQUEST__KIND_POST:
		return jobs_accept(ticket, VIX__VERB__VERB_POST, request->post, NULL);
	case VIX__REQUEST__KIND_SUBMIT:
		return route_submit(ticket, request->submit, parcel);
	case VIX__REQUEST__KIND_HANDLE:
		return jobs_accept(ticket, VIX__VERB__VERB_HANDLE, request->handle, NULL);
	case VIX__REQUEST__KIND_CONTROL:
		return route_control(ticket, request->control);
	default:
		return refuse_empty(ticket);
	}
}
