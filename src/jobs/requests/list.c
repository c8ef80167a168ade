/*
 * `list`. Jobs are in three places: the index, the history and the store. Each gives at most a
 * page, and the three are merged. Memory is read first, so a job that finishes meanwhile is seen
 * twice, and never missed.
 */
#include "base/cleanup.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/requests/checks.h"
#include "jobs/requests/live_status.h"
#include "jobs/requests/requests.h"
#include "proto/bytes.h"

enum {
	SOURCE_COUNT = 3,
	PAGE_BYTES = 4 << 20, /* a page ends with the job that passes this */
};

struct listing {
	struct store_task task;
	struct ticket *ticket;
	struct arena arena;
	struct record_filter filter;
	const struct queue *queue;
	size_t limit;

	Vix__Status **found;
	size_t count;
	size_t source_count; /* of the source that is being read, as are the bytes */
	size_t source_bytes;
	uint64_t horizon; /* above this id some source has jobs that it did not give */
};

static void begin_source(struct listing *listing)
{
	listing->source_count = listing->source_bytes = 0;
}

/* Returns whether the source may give more. */
static bool take(struct listing *listing, Vix__Status *status)
{
	if (!status)
		return false;
	listing->found[listing->count++] = status;
	listing->source_bytes += vix__status__get_packed_size(status);
	if (++listing->source_count < listing->limit && listing->source_bytes < PAGE_BYTES)
		return true;
	listing->horizon = MIN(listing->horizon, status->id);
	return false;
}

static bool matches(const struct listing *listing, Vix__State state, uint16_t queue,
		    ProtobufCBinaryData description)
{
	const ProtobufCBinaryData label = listing->filter.label;

	if (!(listing->filter.states & (1U << state)) ||
	    (listing->queue && listing->queue->number != queue))
		return false;
	if (label.len == 0)
		return true;
	if (description.len == 0 ||
	    !memmem(description.data, description.len, label.data, label.len))
		return false;

	SCRATCH(arena);

	return bytes_equal(status_label_of(description, &arena), label);
}

static void read_index(struct listing *listing, struct model *model)
{
	const uint64_t *counts = listing->queue ? listing->queue->in_state : model->table->in_state;
	const unsigned wanted = listing->filter.states & UNFINISHED_STATES;
	const unsigned states = wanted | (wanted & STATE_BIT(QUEUED) ? STATE_BIT(RUNNING) : 0);
	size_t position = index_position(&model->table->index, listing->filter.above_id + 1);
	uint64_t unseen = 0; /* so that a few running jobs are found without reading a backlog */
	const struct job *job;

	for (size_t state = 0; state < STATE_COUNT; state++)
		unseen += states & (1U << state) ? counts[state] : 0;
	begin_source(listing);
	while (unseen > 0 && (job = index_next(&model->table->index, &position))) {
		if (!(states & (1U << job->state)) ||
		    (listing->queue && listing->queue->number != job_queue(model, job)->number))
			continue;
		unseen--;
		if (matches(listing, job_visible_state(job), job_queue(model, job)->number,
			    work_pieces(model, job).description) &&
		    !take(listing, status_of_job(listing->ticket->service, job, LAST_ATTEMPT,
						 &listing->arena)))
			return;
	}
}

static int compare_calls(const void *one, const void *other)
{
	const struct past_call *const *first = one;
	const struct past_call *const *second = other;

	return ((*first)->id > (*second)->id) - ((*first)->id < (*second)->id);
}

static void read_history(struct listing *listing, const struct model *model)
{
	const struct history *history = model->history;
	const struct past_call **calls =
		arena_allocate(&listing->arena, history->length * sizeof(struct past_call *));
	size_t count = 0;

	if (!calls)
		return;
	for (size_t age = 0; age < history->length; age++) {
		const struct past_call *call = history_at(history, age);

		if (call && call->id > listing->filter.above_id &&
		    matches(listing, call->state, call->queue, call->description))
			calls[count++] = call;
	}
	if (listing->filter.order == BY_RISING_ID)
		qsort(calls, count, sizeof(struct past_call *), compare_calls);
	begin_source(listing);
	for (size_t i = 0; i < count; i++)
		if (!take(listing, status_of_past_call(model, calls[i], &listing->arena)))
			return;
}

static bool take_record(void *data, const struct stored_job *job,
			const struct stored_ending *ending)
{
	struct listing *listing = data;

	return take(listing, status_of_record(job, ending, LAST_ATTEMPT, &listing->arena));
}

static bool read_records(struct store_task *task, struct database *database,
			 struct problem *problem)
{
	struct listing *listing = CONTAINER_OF(task, struct listing, task);

	listing->filter.states &= FINAL_STATES;
	begin_source(listing);
	return database_visit_records(database, &listing->filter, take_record, listing, problem);
}

/* Of two with the same id, the finished one comes first. */
static int by_rising_id(const void *one, const void *other)
{
	const Vix__Status *first = *(Vix__Status *const *)one;
	const Vix__Status *second = *(Vix__Status *const *)other;

	if (first->id != second->id)
		return first->id > second->id ? 1 : -1;
	return (int)second->state - (int)first->state;
}

static int last_finished_first(const void *one, const void *other)
{
	const Vix__Status *first = *(Vix__Status *const *)one;
	const Vix__Status *second = *(Vix__Status *const *)other;

	if (first->finished_at != second->finished_at)
		return first->finished_at < second->finished_at ? 1 : -1;
	return -by_rising_id(one, other);
}

static Vix__Page merge(struct listing *listing)
{
	const bool paged = listing->filter.order == BY_RISING_ID;
	Vix__Status **found = listing->found;
	Vix__Page page = VIX__PAGE__INIT;
	size_t bytes = 0;
	size_t next = 0;

	qsort(found, listing->count, sizeof(Vix__Status *),
	      paged ? by_rising_id : last_finished_first);
	for (; next < listing->count && page.n_jobs < listing->limit && bytes < PAGE_BYTES;
	     next++) {
		if (paged && found[next]->id > listing->horizon)
			break;
		if (page.n_jobs > 0 && found[page.n_jobs - 1]->id == found[next]->id)
			continue;
		bytes += vix__status__get_packed_size(found[next]);
		found[page.n_jobs++] = found[next];
	}
	page.jobs = found;
	if (paged && page.n_jobs > 0 && (next < listing->count || listing->horizon != UINT64_MAX))
		page.cursor = found[page.n_jobs - 1]->id;
	return page;
}

static void answer(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct listing *listing = CONTAINER_OF(task, struct listing, task);

	if (failure) {
		ticket_refuse_storage(listing->ticket, failure);
	} else if (listing->arena.exhausted) {
		ticket_refuse_memory(listing->ticket);
	} else {
		Vix__Page page = merge(listing);
		Vix__Detail detail = VIX__DETAIL__INIT;

		detail.page = &page;
		ticket_answer(listing->ticket, &detail);
	}
	arena_release(&listing->arena);
}

static bool check(struct listing *listing, const Vix__List *request, struct refusal *refusal)
{
	struct record_filter *filter = &listing->filter;

	for (size_t i = 0; i < request->n_states; i++) {
		if (request->states[i] < STATE(WAITING) || request->states[i] > STATE(INTERRUPTED))
			return refusal_invalid(refusal, "there is no state %d", request->states[i]);
		filter->states |= 1U << request->states[i];
	}
	if (request->n_states == 0)
		filter->states = UNFINISHED_STATES | FINAL_STATES;
	if (request->latest) {
		filter->states &= FINAL_STATES;
		filter->order = LAST_FINISHED_FIRST;
	}
	filter->above_id = MIN(request->cursor, (uint64_t)INT64_MAX);
	listing->limit = request->limit ? MIN(request->limit, MAX_PAGE_LENGTH) : MAX_PAGE_LENGTH;
	if (request->queue.len == 0)
		return true;
	listing->queue = check_queue(listing->ticket->service->model, request->queue, refusal);
	filter->queue = listing->queue ? listing->queue->name : NULL;
	return listing->queue != NULL;
}

void jobs_list(struct ticket *ticket, const Vix__List *request)
{
	struct listing *listing = malloc(sizeof(*listing));
	struct refusal refusal;

	if (!listing) {
		ticket_refuse_memory(ticket);
		return;
	}
	*listing = (struct listing){
		.task = {.mode = STORE_READ, .run = read_records, .done = answer},
		.ticket = ticket,
		.horizon = UINT64_MAX,
	};
	if (!check(listing, request, &refusal)) {
		free(listing);
		ticket_refuse_with(ticket, &refusal.error);
		return;
	}

	struct arena *arena = &listing->arena;

	arena_init(arena, SIZE_MAX);
	listing->found =
		arena_allocate(arena, SOURCE_COUNT * listing->limit * sizeof(Vix__Status *));
	listing->filter.label = bytes_of(arena_copy(arena, request->label.data, request->label.len),
					 request->label.len);
	if (!arena->exhausted)
		read_index(listing, ticket->service->model);
	if (arena->exhausted || !(listing->filter.states & FINAL_STATES)) {
		answer(&listing->task, NULL);
		return;
	}
	read_history(listing, ticket->service->model);
	store_submit(ticket->service->model->store, &listing->task);
}
