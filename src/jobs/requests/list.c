/*
 * `list`. Jobs are in three places: the index, the store and the history. Each gives at most a
 * page, and the three are merged. They are searched in that order and in steps, the store only as
 * far as the index has been. So a job that finishes meanwhile is seen twice, and never missed.
 *
 * `retry` moves a job the other way, so the search could miss it in both places. A list therefore
 * observes retries, and ends its page with the lowest job that came back meanwhile.
 */
#include "base/cleanup.h"
#include "jobs/requests/live_status.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/retry.h"
#include "jobs/requests/search.h"

enum {
	PLACES = 3,
	PAGE_BYTES = 4 << 20, /* a page ends with the job that passes this */
};

/* What one of the three places has given. */
struct source {
	size_t count;
	size_t bytes;
	bool full;
};

struct listing {
	struct store_task task;
	struct ticket *ticket;
	struct arena arena;
	struct selection selection;
	size_t limit;
	bool brief;

	struct search search;
	struct record_filter searched; /* the selection, as far as the search has come */
	struct record_position position;
	struct source unfinished, records, history;

	struct history_walk walk;
	uint64_t *calls; /* the ids that the walk has found, with room for two pages */
	size_t call_count;

	/* Only the loop uses these, also while the store's thread adds to `found`. */
	struct retry_observer observer;
	struct arena revived_arena;
	Vix__Status *revived; /* or NULL */

	Vix__Status **found;
	size_t count;
	uint64_t horizon; /* above this id some source has jobs that it did not give */
};

static bool is_paged(const struct listing *listing)
{
	return listing->selection.filter.order == BY_RISING_ID;
}

/* Returns whether the source may give more. */
static bool take(struct listing *listing, struct source *source, Vix__Status *status)
{
	if (!status)
		return false;
	listing->found[listing->count++] = status;
	source->bytes += listing->brief ? 0 : vix__status__get_packed_size(status);
	source->full = ++source->count == listing->limit || source->bytes >= PAGE_BYTES;
	if (source->full && is_paged(listing))
		listing->horizon = MIN(listing->horizon, status->id);
	return !source->full;
}

static Vix__Status *brief_status(uint64_t id, Vix__State state, int64_t finished_at,
				 struct arena *arena)
{
	Vix__Status *status = arena_message(arena, &vix__status__descriptor);

	if (status) {
		status->id = id;
		status->state = state;
		status->finished_at = finished_at;
	}
	return status;
}

static Vix__Status *describe_job(const struct listing *listing, const struct job *job,
				 struct arena *arena)
{
	if (listing->brief)
		return brief_status(job->id, job_visible_state(job), 0, arena);
	return status_of_job(listing->ticket->service, job, LAST_ATTEMPT, arena);
}

/* A list of unfinished jobs alone may leave out one that was finished meanwhile. */
static void note_revived(struct retry_observer *observer, const struct job *job)
{
	struct listing *listing = CONTAINER_OF(observer, struct listing, observer);

	if (!(listing->selection.filter.states & FINAL_STATES) ||
	    listing->revived_arena.exhausted ||
	    (listing->revived && listing->revived->id <= job->id) ||
	    !selection_takes_job(&listing->selection, listing->ticket->service->model, job,
				 job_visible_state(job)))
		return;
	arena_reset(&listing->revived_arena);
	listing->revived = describe_job(listing, job, &listing->revived_arena);
}

static bool has_read_index(const struct listing *listing)
{
	return listing->search.position.at_end || listing->search.position.id >= listing->horizon;
}

static void read_index(struct listing *listing)
{
	for (const struct job *job;
	     !has_read_index(listing) && (job = search_next(&listing->search));)
		if (!take(listing, &listing->unfinished,
			  describe_job(listing, job, &listing->arena)))
			return;
}

static Vix__Status *describe_call(struct listing *listing, const struct past_call *call)
{
	if (listing->brief)
		return brief_status(call->id, call->state, call->finished_at, &listing->arena);
	return status_of_past_call(listing->ticket->service->model, call, &listing->arena);
}

static void keep_lowest_calls(struct listing *listing)
{
	qsort(listing->calls, listing->call_count, sizeof(*listing->calls), ids_compare);
	if (listing->call_count > listing->limit) {
		listing->call_count = listing->limit;
		listing->horizon = MIN(listing->horizon, listing->calls[listing->limit - 1]);
	}
}

/*
 * One step; returns whether it was the last. Ids mostly rise from the oldest call on, so that the
 * horizon soon rules the rest out.
 */
static bool find_calls(struct listing *listing, const struct history *history)
{
	for (const struct past_call *call; (call = history_walk_next(history, &listing->walk));) {
		if (call->id > listing->horizon || !selection_takes_call(&listing->selection, call))
			continue;
		listing->calls[listing->call_count++] = call->id;
		if (!is_paged(listing) && listing->call_count == listing->limit)
			return true;
		if (listing->call_count == 2 * listing->limit)
			keep_lowest_calls(listing);
	}
	return history_walk_is_over(&listing->walk);
}

/* Some may have left the history since they were found. */
static void take_calls(struct listing *listing, const struct history *history)
{
	if (is_paged(listing))
		keep_lowest_calls(listing);
	for (size_t i = 0; i < listing->call_count; i++) {
		const struct past_call *call = history_find(history, listing->calls[i]);

		if (call && !take(listing, &listing->history, describe_call(listing, call)))
			return;
	}
}

static bool take_record(void *data, const struct stored_job *job,
			const struct stored_ending *ending)
{
	struct listing *listing = data;

	return take(listing, &listing->records,
		    listing->brief ? brief_status(job->id, ending->state, ending->finished_at,
						  &listing->arena)
				   : status_of_record(job, ending, LAST_ATTEMPT, &listing->arena));
}

static bool read_records(struct store_task *task, struct database *database,
			 struct problem *problem)
{
	struct listing *listing = CONTAINER_OF(task, struct listing, task);

	return listing->records.full ||
	       database_visit_records(database, &listing->searched, &listing->position, take_record,
				      listing, problem);
}

/* Of two with the same id, the finished one comes first. */
static int by_rising_id(const void *one, const void *other)
{
	const Vix__Status *first = *(Vix__Status *const *)one;
	const Vix__Status *second = *(Vix__Status *const *)other;

	return ids_compare(&first->id, &second->id) ?: (int)second->state - (int)first->state;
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
	const bool paged = is_paged(listing);
	Vix__Status **found = listing->found;
	Vix__Page page = VIX__PAGE__INIT;
	size_t bytes = 0;
	size_t next = 0;

	if (listing->revived) {
		found[listing->count++] = listing->revived;
		listing->horizon = MIN(listing->horizon, listing->revived->id);
	}
	qsort(found, listing->count, sizeof(Vix__Status *),
	      paged ? by_rising_id : last_finished_first);
	for (; next < listing->count && page.n_jobs < listing->limit && bytes < PAGE_BYTES;
	     next++) {
		if (found[next]->id > listing->horizon)
			break;
		if (page.n_jobs > 0 && found[page.n_jobs - 1]->id == found[next]->id)
			continue;
		bytes += vix__status__get_packed_size(found[next]);
		found[page.n_jobs++] = found[next];
	}
	page.jobs = found;
	if (paged && page.n_jobs > 0 && (next < listing->count || listing->horizon != UINT64_MAX))
		page.cursor = found[page.n_jobs - 1]->id;
	else if (listing->horizon != UINT64_MAX) /* all up to there have left the history */
		page.cursor = listing->horizon;
	return page;
}

static void listing_free(struct listing *listing)
{
	LIST_REMOVE(&listing->observer, link);
	arena_release(&listing->revived_arena);
	arena_release(&listing->arena);
	free(listing);
}

static void answer(struct listing *listing)
{
	const struct model *model = listing->ticket->service->model;
	struct refusal refusal;

	if (listing->arena.exhausted || listing->revived_arena.exhausted) {
		ticket_refuse_memory(listing->ticket);
	} else if (listing->count == 0 && !listing->selection.filter.above_id &&
		   !selection_check_queue(&listing->selection, model, &refusal)) {
		ticket_refuse_with(listing->ticket, &refusal.error);
	} else {
		Vix__Page page = merge(listing);
		Vix__Detail detail = VIX__DETAIL__INIT;

		detail.page = &page;
		ticket_answer(listing->ticket, &detail);
	}
	listing_free(listing);
}

static void walk_history(struct store_task *task, const struct store_failure *failure UNUSED)
{
	struct listing *listing = CONTAINER_OF(task, struct listing, task);
	const struct model *model = listing->ticket->service->model;

	if (find_calls(listing, model->history)) {
		take_calls(listing, model->history);
		answer(listing);
	} else if (listing->ticket->abandoned) {
		ticket_refuse_stopped(listing->ticket);
		listing_free(listing);
	} else {
		*task = (struct store_task){.mode = STORE_READ, .done = walk_history};
		store_submit(model->store, task);
	}
}

/* Even with no record to read, the way through the store lets the loop serve others. */
static void take_step(struct listing *listing)
{
	read_index(listing);
	if (listing->arena.exhausted ||
	    (has_read_index(listing) && !(listing->selection.filter.states & FINAL_STATES))) {
		answer(listing);
		return;
	}

	const uint64_t last =
		MIN(listing->horizon,
		    listing->search.position.at_end ? UINT64_MAX : listing->search.position.id);

	listing->searched = listing->selection.filter;
	listing->searched.below_id = last == UINT64_MAX ? 0 : last + 1;
	store_submit(listing->ticket->service->model->store, &listing->task);
}

static void step_taken(struct store_task *task, const struct store_failure *failure)
{
	struct listing *listing = CONTAINER_OF(task, struct listing, task);
	const bool searched =
		has_read_index(listing) && (listing->records.full || listing->position.at_end);

	if (failure) {
		ticket_refuse_storage(listing->ticket, failure);
		listing_free(listing);
	} else if (searched) {
		listing->walk = history_walk_begin(listing->ticket->service->model->history,
						   !is_paged(listing));
		walk_history(task, NULL);
	} else if (listing->ticket->abandoned) {
		ticket_refuse_stopped(listing->ticket);
		listing_free(listing);
	} else {
		take_step(listing);
	}
}

/* In the request's own fields, a final `*` is part of the label. */
static bool read_selection(struct listing *listing, const Vix__List *request,
			   struct refusal *refusal)
{
	const struct model *model = listing->ticket->service->model;
	struct record_filter *filter = &listing->selection.filter;
	Vix__Selection own = VIX__SELECTION__INIT;

	own.states = request->states;
	own.n_states = request->n_states;
	own.queue = request->queue;
	own.label = request->label;
	if (request->selection && selection_has_criteria(&own))
		return refusal_invalid(refusal, "give the criteria within the selection alone");
	if (!selection_read_with_records(&listing->selection, request->selection ?: &own, model,
					 &listing->arena, refusal))
		return false;
	if (!request->selection && filter->label_is_prefix) {
		filter->label_is_prefix = false;
		filter->label.len++;
	}
	return true;
}

static bool prepare(struct listing *listing, const Vix__List *request, struct refusal *refusal)
{
	struct record_filter *filter = &listing->selection.filter;

	if (!read_selection(listing, request, refusal))
		return false;
	if (request->latest && filter->id_count > 0)
		return refusal_invalid(refusal, "ids are listed in order; leave 'latest' out");
	if (request->latest) {
		filter->states &= FINAL_STATES;
		filter->order = LAST_FINISHED_FIRST;
	}
	filter->above_id = MIN(request->cursor, (uint64_t)INT64_MAX);
	listing->brief = request->brief;
	listing->limit = request->limit ? MIN(request->limit, MAX_PAGE_LENGTH) : MAX_PAGE_LENGTH;
	listing->found = arena_allocate(&listing->arena,
					(PLACES * listing->limit + 1) * sizeof(Vix__Status *));
	listing->calls =
		arena_allocate(&listing->arena, 2 * listing->limit * sizeof(*listing->calls));
	search_begin(&listing->search, listing->ticket->service, &listing->selection,
		     &listing->arena);
	return !listing->arena.exhausted || refusal_no_memory(refusal);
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
		.task = {.mode = STORE_READ, .run = read_records, .done = step_taken},
		.ticket = ticket,
		.observer.job_revived = note_revived,
		.horizon = UINT64_MAX,
	};
	arena_init(&listing->arena, SIZE_MAX);
	arena_init(&listing->revived_arena, SIZE_MAX);
	LIST_INSERT_HEAD(&ticket->service->retries->observers, &listing->observer, link);
	if (prepare(listing, request, &refusal)) {
		take_step(listing);
		return;
	}
	listing_free(listing);
	ticket_refuse_with(ticket, &refusal.error);
}
