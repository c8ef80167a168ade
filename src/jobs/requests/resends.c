#include "jobs/requests/resends.h"

#include <stdlib.h>

struct resends {
	struct store_task task;
	bool searching;
	bool abandoned;	      /* so the end of the search frees it */
	uint64_t next_number; /* below it, a request may have been taken since the search */

	/* The store thread's, while searching. */
	struct origin_search search;
	struct origin_range *ranges; /* by rising number */
	size_t count;
	size_t capacity;
	bool failed;
	struct problem problem;
};

static bool includes(const struct origin_range *range, uint64_t number)
{
	return number >= range->first.number && number - range->first.number < range->count;
}

/* ---- The search ---- */

static void keep_range(void *data, const struct origin_range *range)
{
	struct resends *resends = data;

	if (range->first.number < resends->next_number && !includes(range, resends->next_number))
		return;
	if (resends->count == resends->capacity) {
		const size_t capacity = MAX(2 * resends->capacity, (size_t)4);
		struct origin_range *ranges =
			reallocarray(resends->ranges, capacity, sizeof(*ranges));

		if (!ranges) {
			resends->failed = !problem_no_memory(&resends->problem);
			return;
		}
		resends->ranges = ranges;
		resends->capacity = capacity;
	}
	resends->ranges[resends->count++] = *range;
}

static int compare_ranges(const void *left, const void *right)
{
	const uint64_t first = ((const struct origin_range *)left)->first.number;
	const uint64_t second = ((const struct origin_range *)right)->first.number;

	return (first > second) - (first < second);
}

static bool run_search(struct store_task *task, struct database *database, struct problem *problem)
{
	struct resends *resends = CONTAINER_OF(task, struct resends, task);
	const bool good = database_search_origins(database, &resends->search, problem);

	if (resends->count > 0)
		qsort(resends->ranges, resends->count, sizeof(*resends->ranges), compare_ranges);
	return good;
}

static void end_search(struct store_task *task, const struct store_failure *failure)
{
	struct resends *resends = CONTAINER_OF(task, struct resends, task);

	resends->searching = false;
	if (failure) {
		resends->failed = true;
		resends->problem = failure->problem;
	}
	if (resends->abandoned)
		resends_free(resends);
}

struct resends *resends_search(struct service *service, const struct resend *first)
{
	struct resends *resends = malloc(sizeof(*resends));

	if (!resends)
		return NULL;
	*resends = (struct resends){
		.task = {.mode = STORE_READ, .run = run_search, .done = end_search},
		.searching = true,
		.next_number = first->origin.number,
		.search = {.client = first->origin.client,
			   .since = first->first_sent_at,
			   .visit = keep_range,
			   .data = resends},
	};
	store_submit(service->model->store, &resends->task);
	return resends;
}

void resends_free(struct resends *resends)
{
	if (!resends)
		return;
	resends->abandoned = true;
	if (resends->searching)
		return;
	free(resends->ranges);
	free(resends);
}

bool resends_are_searching(const struct resends *resends)
{
	return resends->searching;
}

/* ---- Answers ---- */

bool resends_cover(const struct resends *resends, const struct resend *resend)
{
	/* next_number wraps to zero after UINT64_MAX. */
	return resends->next_number > 0 && resend->origin.number >= resends->next_number &&
	       resend->first_sent_at >= resends->search.since;
}

static int compare_with_range(const void *key, const void *element)
{
	const uint64_t number = *(const uint64_t *)key;
	const struct origin_range *range = element;

	return number < range->first.number ? -1 : !includes(range, number);
}

static void answer_with_id(struct ticket *ticket, const struct origin_range *range, uint64_t number)
{
	Vix__Reply reply = VIX__REPLY__INIT;
	Vix__Detail detail = VIX__DETAIL__INIT;

	detail.existing = true;
	detail.differs = range->effect == EFFECT_JOINED_OTHER;
	reply.id = range->first_id + (number - range->first.number);
	reply.detail = range->effect == EFFECT_MADE ? NULL : &detail;
	ticket_send(ticket, &reply);
}

/* False, with the reason, unless a request that was not found is known to have had no effect. */
static bool proves_absence(const struct resends *resends, const struct resend *resend,
			   struct refusal *refusal)
{
	if (resends->failed || resends->search.in_doubt)
		return refusal_set(
			refusal, ERROR_CODE(OUTCOME_UNKNOWN),
			"%s; the request may have reached the disk, so look before you repeat it",
			resends->failed ? resends->problem.text : "a sync of the store has failed");
	if (resend->first_sent_at >= resends->search.complete_since)
		return true;
	refusal_set(refusal, ERROR_CODE(OUTCOME_UNKNOWN),
		    "so many jobs have come since this one was first sent that its outcome is "
		    "unknown; look at the list of jobs");
	refusal->error.forgotten = true;
	return false;
}

bool resends_answer(struct resends *resends, const struct resend *resend, struct ticket *ticket)
{
	const uint64_t number = resend->origin.number;
	const struct origin_range *range =
		resends->count > 0 ? bsearch(&number, resends->ranges, resends->count,
					     sizeof(*range), compare_with_range)
				   : NULL;
	struct refusal refusal;

	resends->next_number = number + 1;
	if (!range && proves_absence(resends, resend, &refusal))
		return false;
	ticket->origin.number = 0; /* there is nothing more to store about it */
	if (range)
		answer_with_id(ticket, range, number);
	else
		ticket_refuse_with(ticket, &refusal.error);
	return true;
}

/* ---- Joins ---- */

/*
 * The reply does not wait for this write. A join makes no job, so if the note is lost the resend is
 * rightly taken as a request that has only now arrived.
 */
struct join_note {
	struct store_task task;
	struct origin origin;
	uint64_t id;
	enum origin_effect effect;
};

static bool write_join(struct store_task *task, struct database *database, struct problem *problem)
{
	const struct join_note *note = CONTAINER_OF(task, struct join_note, task);

	return database_add_origin(database, note->origin, note->id, note->effect, problem);
}

static void free_join(struct store_task *task, const struct store_failure *failure UNUSED)
{
	free(CONTAINER_OF(task, struct join_note, task));
}

void resends_note_join(struct service *service, struct origin origin, uint64_t id, bool differs)
{
	struct join_note *note = service->model->closed ? NULL : malloc(sizeof(*note));

	if (!note)
		return;
	*note = (struct join_note){
		.task = {.mode = STORE_WRITE, .run = write_join, .done = free_join},
		.origin = origin,
		.id = id,
		.effect = differs ? EFFECT_JOINED_OTHER : EFFECT_JOINED,
	};
	store_submit(service->model->store, &note->task);
}
