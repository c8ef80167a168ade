#include "jobs/requests/selection.h"

#include <stdlib.h>

#include "jobs/model/keys.h"
#include "jobs/model/labels.h"
#include "jobs/model/queues.h"
#include "jobs/model/work.h"
#include "jobs/requests/checks.h"
#include "proto/bytes.h"

int ids_compare(const void *one, const void *other)
{
	const uint64_t first = *(const uint64_t *)one;
	const uint64_t second = *(const uint64_t *)other;

	return (first > second) - (first < second);
}

uint64_t *ids_sort(const uint64_t *ids, size_t *count, struct arena *arena)
{
	uint64_t *sorted = arena_copy(arena, ids, *count * sizeof(*ids));
	size_t kept = 0;

	if (!sorted)
		return NULL;
	qsort(sorted, *count, sizeof(*sorted), ids_compare);
	for (size_t i = 0; i < *count; i++)
		if (kept == 0 || sorted[i] != sorted[kept - 1])
			sorted[kept++] = sorted[i];
	*count = kept;
	return sorted;
}

bool selection_has_criteria(const Vix__Selection *message)
{
	return message->n_states > 0 || message->queue.len > 0 || message->label.len > 0 ||
	       message->key.len > 0 || message->since || message->before;
}

static bool check(const Vix__Selection *message, struct refusal *refusal)
{
	for (size_t i = 0; i < message->n_states; i++)
		if (message->states[i] < STATE(WAITING) || message->states[i] > STATE(INTERRUPTED))
			return refusal_invalid(refusal, "there is no state %d", message->states[i]);
	if (bytes_contain_nul(message->queue))
		return refusal_invalid(refusal, "a queue's name holds no NUL; leave that out");
	if (message->since < 0 || message->before < 0)
		return refusal_invalid(refusal, "--since and --before must be after 1970");
	return check_id_count(message->n_ids, refusal);
}

static ProtobufCBinaryData copy_bytes(ProtobufCBinaryData bytes, struct arena *arena)
{
	return bytes_of(arena_copy(arena, bytes.data, bytes.len), bytes.len);
}

bool selection_read_with_records(struct selection *selection, const Vix__Selection *message,
				 const struct model *model, struct arena *arena,
				 struct refusal *refusal)
{
	struct record_filter *filter = &selection->filter;
	const ProtobufCBinaryData label = message->label;
	const ProtobufCBinaryData queue = message->queue;

	if (!check(message, refusal))
		return false;
	selection->queue = queues_find(model->queues, queue);
	*filter = (struct record_filter){
		.states = message->n_states == 0 ? UNFINISHED_STATES | FINAL_STATES : 0,
		.queue = queue.len > 0 ? arena_copy(arena, queue.data, queue.len) : NULL,
		.label = copy_bytes(label, arena),
		.label_is_prefix = label.len > 0 && label.data[label.len - 1] == '*',
		.key = copy_bytes(message->key, arena),
		.since = message->since,
		.before = message->before,
		.id_count = message->n_ids,
	};
	filter->label.len -= filter->label_is_prefix;
	filter->ids = ids_sort(message->ids, &filter->id_count, arena);
	for (size_t i = 0; i < message->n_states; i++)
		filter->states |= 1U << message->states[i];
	if (filter->queue && !selection->queue)
		filter->states &= FINAL_STATES;
	return !arena->exhausted || refusal_no_memory(refusal);
}

bool selection_check_queue(const struct selection *selection, const struct model *model,
			   struct refusal *refusal)
{
	return !selection->filter.queue ||
	       check_queue(model, bytes_of_text(selection->filter.queue), refusal);
}

bool selection_read(struct selection *selection, const Vix__Selection *message,
		    const struct model *model, struct arena *arena, struct refusal *refusal)
{
	return selection_read_with_records(selection, message, model, arena, refusal) &&
	       selection_check_queue(selection, model, refusal);
}

/* ---- Testing a job, from the cheapest test to the dearest ---- */

bool selection_takes_label(const struct selection *selection, ProtobufCBinaryData label)
{
	const struct record_filter *filter = &selection->filter;

	if (!filter->label_is_prefix)
		return filter->label.len == 0 || bytes_equal(label, filter->label);
	return label.len > 0 &&
	       bytes_equal(bytes_of(label.data, MIN(label.len, filter->label.len)), filter->label);
}

static bool asks_for_label(const struct selection *selection)
{
	return selection->filter.label.len > 0 || selection->filter.label_is_prefix;
}

static bool takes_facts(const struct selection *selection, uint64_t id, Vix__State state,
			uint16_t queue, int64_t time)
{
	const struct record_filter *filter = &selection->filter;

	return (filter->states & (1U << state)) &&
	       (!filter->queue || (selection->queue && selection->queue->number == queue)) &&
	       id > filter->above_id && (!filter->below_id || id < filter->below_id) &&
	       time >= filter->since && (!filter->before || time < filter->before) &&
	       (filter->id_count == 0 ||
		bsearch(&id, filter->ids, filter->id_count, sizeof(id), ids_compare));
}

bool selection_takes_job(const struct selection *selection, const struct model *model,
			 const struct job *job, Vix__State state)
{
	const ProtobufCBinaryData key = selection->filter.key;

	return takes_facts(selection, job->id, state, job_queue(model, job)->number,
			   job->submitted_at) &&
	       (key.len == 0 || (job_key(job) && bytes_equal(key_text(job_key(job)), key))) &&
	       (!asks_for_label(selection) ||
		(job->labelled &&
		 selection_takes_label(selection, label_of(work_pieces(model, job).description))));
}

/* A call with a key has a record instead. */
bool selection_takes_call(const struct selection *selection, const struct past_call *call)
{
	return takes_facts(selection, call->id, call->state, call->queue, call->finished_at) &&
	       selection->filter.key.len == 0 &&
	       (!asks_for_label(selection) ||
		selection_takes_label(selection, label_of(call->description)));
}

struct job_facts job_facts(const struct model *model, const struct job *job, Vix__State state)
{
	struct job_facts facts = {
		.id = job->id,
		.time = job->submitted_at,
		.state = state,
		.queue = job_queue(model, job)->number,
	};

	if (job->labelled)
		facts.label = label_of(work_pieces(model, job).description);
	if (job_key(job))
		facts.key = key_text(job_key(job));
	return facts;
}

bool selection_takes(const struct selection *selection, const struct job_facts *facts)
{
	const ProtobufCBinaryData key = selection->filter.key;

	return takes_facts(selection, facts->id, facts->state, facts->queue, facts->time) &&
	       (key.len == 0 || bytes_equal(facts->key, key)) &&
	       selection_takes_label(selection, facts->label);
}
