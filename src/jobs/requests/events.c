#include "jobs/requests/events.h"

#include "jobs/model/queues.h"
#include "jobs/requests/requests.h"
#include "proto/bytes.h"

struct event_wait {
	LIST_ENTRY(event_wait) link;
	struct ticket *ticket;
	uint64_t position; /* of the next event to look at */
	struct selection selection;
	struct arena arena;
};

/* Returns the ticket, for its last reply. */
static struct ticket *wait_end(struct event_wait *wait)
{
	struct ticket *ticket = wait->ticket;

	ticket_unpark(ticket);
	LIST_REMOVE(wait, link);
	ticket->service->event_readers->wait_count--;
	arena_release(&wait->arena);
	free(wait);
	return ticket;
}

static const struct event_source *source_of(const struct event_wait *wait)
{
	return &wait->ticket->service->event_readers->source;
}

/* The next event that is selected, at which the position then stands; or NULL. */
static const struct event *seek(struct event_wait *wait)
{
	const struct event_source *source = source_of(wait);

	for (const uint64_t end = event_source_end(source); wait->position < end;
	     wait->position++) {
		const struct event *event = event_ring_get(&source->ring, wait->position);

		if (selection_takes(&wait->selection, &event->job))
			return event;
	}
	return NULL;
}

static Vix__Event *describe(const struct model *model, const struct event *event,
			    struct arena *arena)
{
	Vix__Event *message = arena_message(arena, &vix__event__descriptor);

	if (!message)
		return NULL;
	message->kind = event->kind;
	message->time = event->time;
	message->id = event->job.id;
	message->state = event->job.state;
	message->queue = bytes_of_text(model->queues->all[event->job.queue]->name);
	message->label = event->job.label;
	message->key = event->job.key;
	message->attempt = event->attempt;
	message->due_at = event->due_at;
	*(event->kind == EVENT_KIND(PROGRESS) ? &message->progress : &message->error) = event->text;
	if (event->ended.len > 0)
		message->ended = vix__attempt__unpack(&arena->allocator, event->ended.len,
						      event->ended.data);
	return message;
}

static void fill(Vix__EventBatch *batch, struct event_wait *wait, struct arena *arena)
{
	const struct event *event;

	for (size_t size = 0;
	     batch->n_events < MAX_PAGE_LENGTH && size < EVENT_BATCH_SIZE && (event = seek(wait));
	     size += event_size(event), wait->position++)
		batch->events[batch->n_events++] =
			describe(wait->ticket->service->model, event, arena);
}

/* `other_stream` says that the reader's position was in one. */
static void answer(struct event_wait *wait, bool other_stream)
{
	const struct event_source *source = source_of(wait);
	Vix__Event *events[MAX_PAGE_LENGTH];
	Vix__Event gap = VIX__EVENT__INIT;
	Vix__EventBatch batch = VIX__EVENT_BATCH__INIT;
	Vix__Detail detail = VIX__DETAIL__INIT;
	SCRATCH(arena);

	batch.events = events;
	if (other_stream || wait->position < source->ring.first) {
		gap.kind = EVENT_KIND(MISSED);
		gap.time = clock_wall();
		gap.missed = other_stream ? 0 : source->ring.first - wait->position;
		events[batch.n_events++] = &gap;
		wait->position = source->ring.first;
	}
	fill(&batch, wait, &arena);
	batch.stream = source->stream;
	batch.position = wait->position;
	detail.events = &batch;
	if (arena.exhausted)
		ticket_refuse_memory(wait_end(wait));
	else
		ticket_answer(wait_end(wait), &detail);
}

static bool has_news(struct event_wait *wait)
{
	return wait->position < source_of(wait)->ring.first || seek(wait);
}

void events_deliver(struct service *service)
{
	struct event_readers *readers = service->event_readers;
	struct event_wait *next;

	if (!readers->source.stream)
		return;
	event_source_flush(&readers->source);
	for (struct event_wait *wait = LIST_FIRST(&readers->waits); wait; wait = next) {
		next = LIST_NEXT(wait, link);
		if (has_news(wait))
			answer(wait, false);
	}
}

static void release(struct ticket *ticket)
{
	ticket_refuse_stopped(wait_end(ticket->wait));
}

/* A job lends its slot only to jobs that it names: a watch of all jobs need never end. */
static void park(struct event_wait *wait)
{
	const struct record_filter *filter = &wait->selection.filter;

	if (filter->id_count == 0)
		wait->ticket->job_id = wait->ticket->worker_id = 0;
	ticket_park(wait->ticket, release, filter->ids, filter->id_count);
}

static struct event_wait *wait_new(struct ticket *ticket)
{
	struct event_readers *readers = ticket->service->event_readers;
	struct event_wait *wait = NULL;

	if (readers->wait_count == MAX_EVENT_READERS) {
		ticket_refuse(ticket, ERROR_CODE(LIMIT),
			      "%d readers wait for events already, which is the limit; end one",
			      MAX_EVENT_READERS);
		return NULL;
	}
	if (readers->source.stream || event_source_open(&readers->source, ticket->service))
		wait = malloc(sizeof(*wait));
	if (!wait) {
		ticket_refuse_memory(ticket);
		return NULL;
	}
	ticket->wait = wait;
	wait->ticket = ticket;
	arena_init(&wait->arena, SIZE_MAX);
	LIST_INSERT_HEAD(&readers->waits, wait, link);
	readers->wait_count++;
	return wait;
}

void jobs_read_events(struct ticket *ticket, const Vix__Events *request)
{
	static const Vix__Selection everything = VIX__SELECTION__INIT;
	const struct event_source *source = &ticket->service->event_readers->source;
	struct event_wait *wait = wait_new(ticket);
	struct refusal refusal;

	if (!wait)
		return;
	wait->position = request->stream ? request->position : event_source_end(source);
	if (!selection_read(&wait->selection, request->selection ?: &everything,
			    ticket->service->model, &wait->arena, &refusal))
		ticket_refuse_with(wait_end(wait), &refusal.error);
	else if (request->stream != source->stream)
		answer(wait, request->stream != 0);
	else if (wait->position > source->ring.end)
		ticket_refuse(wait_end(wait), ERROR_CODE(INVALID_ARGUMENT),
			      "no event has that position yet; give that of the last batch");
	else if (has_news(wait))
		answer(wait, false);
	else
		park(wait);
}

void jobs_add_event_reader(struct service *service)
{
	service->event_readers->connection_count++;
}

void jobs_remove_event_reader(struct service *service)
{
	if (--service->event_readers->connection_count == 0)
		event_source_close(&service->event_readers->source);
}
