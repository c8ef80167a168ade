#include "jobs/requests/ticket.h"

#include "jobs/model/table.h"
#include "jobs/requests/checks.h"
#include "jobs/run/run.h"

static void lend_slot(struct ticket *ticket, const uint64_t *ids, size_t id_count)
{
	const struct job *job = job_find(ticket->service->model, ticket->job_id);

	loan_close(&ticket->loan);
	if (job && job->run && job->run->stage == RUN_STARTED)
		loan_open(&ticket->loan, job->run, ids, id_count);
	else if (!ticket->job_id)
		loan_open_in_worker(&ticket->loan, ticket->service->runs, ticket->worker_id, ids,
				    id_count);
}

void ticket_park(struct ticket *ticket, void (*release)(struct ticket *ticket), const uint64_t *ids,
		 size_t id_count)
{
	ticket->release = release;
	if (ticket->job_id || ticket->worker_id)
		lend_slot(ticket, ids, id_count);
	ticket->parked(ticket);
}

void ticket_unpark(struct ticket *ticket)
{
	ticket->release = NULL;
	loan_close(&ticket->loan);
}

void ticket_abandon(struct ticket *ticket)
{
	ticket->abandoned = true;
	if (ticket->release)
		ticket->release(ticket);
}

bool ticket_check_id_count(struct ticket *ticket, size_t count)
{
	struct refusal refusal;

	if (check_id_count(count, &refusal))
		return true;
	ticket_refuse_with(ticket, &refusal.error);
	return false;
}

void ticket_send(struct ticket *ticket, Vix__Reply *reply)
{
	ticket_unpark(ticket);
	ticket->send(ticket, reply);
}

void ticket_answer(struct ticket *ticket, Vix__Detail *detail)
{
	Vix__Reply reply = VIX__REPLY__INIT;

	reply.detail = detail;
	ticket_send(ticket, &reply);
}

void ticket_answer_status(struct ticket *ticket, Vix__Status *status, ProtobufCBinaryData result)
{
	Vix__Reply reply = VIX__REPLY__INIT;
	Vix__Detail detail = VIX__DETAIL__INIT;

	detail.status = status;
	reply.id = status->id;
	reply.state = status->state;
	reply.payload = result;
	reply.detail = &detail;
	ticket_send(ticket, &reply);
}

void ticket_refuse_with(struct ticket *ticket, Vix__Error *error)
{
	Vix__Detail detail = VIX__DETAIL__INIT;
	struct refusal unknown;

	if (ticket->finished_id) {
		refusal_about(&unknown, ERROR_CODE(OUTCOME_UNKNOWN), ticket->finished_id,
			      "has finished, but vixd could not read its output; ask 'vixctl show' "
			      "and 'vixctl logs'");
		error = &unknown.error;
	}
	detail.error = error;
	ticket_answer(ticket, &detail);
}

void ticket_refuse(struct ticket *ticket, Vix__ErrorCode code, const char *format, ...)
{
	struct refusal refusal;
	va_list arguments;

	va_start(arguments, format);
	refusal_set_list(&refusal, code, format, arguments);
	va_end(arguments);
	ticket_refuse_with(ticket, &refusal.error);
}

void ticket_refuse_missing(struct ticket *ticket, uint64_t id)
{
	struct refusal refusal;

	refusal_missing(&refusal, ticket->service->model, id);
	ticket_refuse_with(ticket, &refusal.error);
}

void ticket_refuse_memory(struct ticket *ticket)
{
	struct refusal refusal;

	refusal_no_memory(&refusal);
	ticket_refuse_with(ticket, &refusal.error);
}

void ticket_refuse_stopped(struct ticket *ticket)
{
	ticket_refuse(ticket, ERROR_CODE(STOPPED), "vixd is exiting; ask again once it is back");
}

void ticket_refuse_storage(struct ticket *ticket, const struct store_failure *failure)
{
	struct refusal refusal;

	refusal_storage(&refusal, failure);
	ticket_refuse_with(ticket, &refusal.error);
}
