/* Gives a job's input back. That of a `submit` job is in memory alone, and goes when it ends. */
#include "base/cleanup.h"
#include "jobs/model/history.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/requests/requests.h"
#include "proto/arena.h"
#include "proto/bytes.h"

struct reading {
	struct store_task task;
	struct ticket *ticket;
	uint64_t id;
	bool on_record;
	struct arena arena;
	ProtobufCBinaryData payload; /* its data is NULL unless it was kept */
};

static void answer(struct ticket *ticket, uint64_t id, ProtobufCBinaryData payload)
{
	Vix__Reply reply = VIX__REPLY__INIT;

	reply.id = id;
	reply.payload = payload;
	ticket_send(ticket, &reply);
}

static bool copy_payload(void *data, const struct stored_job *job,
			 const struct stored_ending *ending UNUSED)
{
	struct reading *reading = data;
	const ProtobufCBinaryData payload = job->work.payload;

	reading->on_record = true;
	if (job->verb != VERB(SUBMIT))
		reading->payload = bytes_of(
			arena_copy(&reading->arena, payload.data ?: (uint8_t *)"", payload.len),
			payload.len);
	return true;
}

static bool read_payload(struct store_task *task, struct database *database,
			 struct problem *problem)
{
	struct reading *reading = CONTAINER_OF(task, struct reading, task);

	return database_visit_job(database, reading->id, WITH_INPUT, copy_payload, reading,
				  problem) &&
	       (reading->on_record ||
		database_has_completion(database, reading->id, &reading->on_record, problem)) &&
	       (!reading->arena.exhausted || problem_no_memory(problem));
}

static void payload_read(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct reading *reading = CONTAINER_OF(task, struct reading, task);
	struct ticket *ticket = reading->ticket;
	struct refusal refusal;

	if (failure) {
		ticket_refuse_storage(ticket, failure);
	} else if (reading->payload.data) {
		answer(ticket, reading->id, reading->payload);
	} else if (reading->on_record ||
		   history_find(ticket->service->model->history, reading->id)) {
		refusal_about(&refusal, ERROR_CODE(NOT_ON_RECORD), reading->id,
			      "has finished, and its input was not kept; 'handle' keeps it");
		ticket_refuse_with(ticket, &refusal.error);
	} else {
		ticket_refuse_missing(ticket, reading->id);
	}
	arena_release(&reading->arena);
}

void jobs_payload(struct ticket *ticket, const Vix__Result *request)
{
	struct model *model = ticket->service->model;
	const struct job *job = job_find(model, request->id);

	if (job && !job_is_durable(job)) {
		answer(ticket, job->id, work_pieces(model, job).payload);
		return;
	}

	struct reading *reading = malloc(sizeof(*reading));

	if (!reading) {
		ticket_refuse_memory(ticket);
		return;
	}
	*reading = (struct reading){
		.task = {.mode = STORE_READ, .run = read_payload, .done = payload_read},
		.ticket = ticket,
		.id = request->id,
	};
	arena_init(&reading->arena, SIZE_MAX);
	store_submit(model->store, &reading->task);
}
