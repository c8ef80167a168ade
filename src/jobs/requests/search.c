#include "jobs/requests/search.h"

#include "jobs/lifecycle/write.h"
#include "jobs/model/keys.h"
#include "jobs/model/labels.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/requests/live_status.h"
#include "jobs/run/run.h"

enum {
	MOST_CANDIDATES = 16384,
	STEP_LENGTH = 16384, /* jobs that are tested */
};

/* ---- Gathering candidates. Each source gives false if it has too many. ---- */

struct gathering {
	const struct service *service;
	const struct selection *selection;
	uint64_t *ids;
	size_t count;
};

static bool add(struct gathering *gathering, const struct job *job)
{
	if (gathering->count == MOST_CANDIDATES)
		return false;
	gathering->ids[gathering->count++] = job->id;
	return true;
}

static bool gather_by_key(struct gathering *gathering)
{
	const ProtobufCBinaryData text = gathering->selection->filter.key;
	const struct key *key = keys_find(gathering->service->model->table->keys, text);

	for (const struct job *job = NULL; key && (job = key_next_job(key, job));)
		if (!add(gathering, job))
			return false;
	return text.len > 0;
}

static bool add_labelled(struct gathering *gathering, const struct label *label)
{
	size_t position = 0;

	if (gathering->count + label->jobs.job_count > MOST_CANDIDATES)
		return false;
	for (const struct job *job; (job = index_next(&label->jobs, &position));)
		add(gathering, job);
	return true;
}

static bool gather_by_label(struct gathering *gathering)
{
	void *const *labels = &gathering->service->model->table->labels;
	const struct record_filter *filter = &gathering->selection->filter;
	const struct label *label = labels_find(labels, filter->label);

	if (!filter->label_is_prefix)
		return filter->label.len > 0 && (!label || add_labelled(gathering, label));
	for (label = label ?: labels_next(labels, filter->label);
	     label && selection_takes_label(gathering->selection, label->text);
	     label = labels_next(labels, label->text))
		if (!add_labelled(gathering, label))
			return false;
	return true;
}

static bool add_list(struct gathering *gathering, const struct job_list *list)
{
	const struct job *job;

	TAILQ_FOREACH(job, list, link)
		if (!add(gathering, job))
			return false;
	return true;
}

static bool add_from_queue(struct gathering *gathering, const struct queue *queue)
{
	const unsigned states = gathering->selection->filter.states;
	const uint64_t count = (states & STATE_BIT(WAITING) ? queue->in_state[STATE(WAITING)] : 0) +
			       (states & STATE_BIT(QUEUED) ? queue->in_state[STATE(QUEUED)] : 0);
	const struct lane *lane;

	if (gathering->count + count > MOST_CANDIDATES ||
	    (states & STATE_BIT(WAITING) && !add_list(gathering, &queue->waiting)))
		return false;
	if (states & STATE_BIT(QUEUED))
		LIST_FOREACH(lane, &queue->occupied, among_occupied)
			for (const struct job *job = NULL; (job = lane_next(lane, job));)
				add(gathering, job);
	return true;
}

/* The jobs that stand in no queue's lists: those that run, and those that have a verdict. */
static bool add_unlisted(struct gathering *gathering)
{
	const struct service *service = gathering->service;
	const struct write *write;
	const struct run *run;

	LIST_FOREACH(run, &service->runs->all, link)
		if (!add(gathering, run->job))
			return false;
	LIST_FOREACH(write, &service->lifecycle->writes->finishing, link)
		if (!add_list(gathering, &write->finishing))
			return false;
	return add_list(gathering, &service->model->table->concluded) &&
	       add_list(gathering, &service->model->table->concluded_in_bulk);
}

static bool gather_by_queue_and_state(struct gathering *gathering)
{
	const struct queues *queues = gathering->service->model->queues;
	const struct queue *chosen = gathering->selection->queue;

	for (size_t i = 0; i < queues->count; i++)
		if ((!chosen || chosen == queues->all[i]) &&
		    !add_from_queue(gathering, queues->all[i]))
			return false;
	return add_unlisted(gathering);
}

/* Without memory all jobs are tested, which gives the same result. */
static void gather(struct search *search, struct arena *arena)
{
	static bool (*const sources[])(struct gathering *) = {
		gather_by_key,
		gather_by_label,
		gather_by_queue_and_state,
	};
	SCRATCH(scratch);
	uint64_t *ids = arena_allocate(&scratch, MOST_CANDIDATES * sizeof(*ids));

	for (size_t i = 0; ids && !search->candidates && i < ARRAY_LENGTH(sources); i++) {
		struct gathering gathering = {search->service, search->selection, ids, 0};

		if (sources[i](&gathering))
			search->candidates = ids_sort(ids, &gathering.count, arena);
		search->candidate_count = gathering.count;
	}
}

void search_begin(struct search *search, const struct service *service,
		  const struct selection *selection, struct arena *arena)
{
	const struct record_filter *filter = &selection->filter;

	*search = (struct search){
		.service = service,
		.selection = selection,
		.position.at_end = !(filter->states & UNFINISHED_STATES),
		.candidates = filter->id_count > 0 ? filter->ids : NULL,
		.candidate_count = filter->id_count,
	};
	if (!search->candidates && !search->position.at_end)
		gather(search, arena);
}

/* ---- Testing them ---- */

/* These two move the position, and give its job, which may have gone. */
static struct job *pass_candidate(struct search *search, struct job_index *index)
{
	struct search_position *position = &search->position;

	position->at_end = position->passed == search->candidate_count;
	if (position->at_end)
		return NULL;
	position->passed++;
	position->id =
		search->candidates[search->newest_first ? search->candidate_count - position->passed
							: position->passed - 1];
	return index_find(index, position->id);
}

static struct job *pass_entry(struct search *search, const struct job_index *index, size_t *place)
{
	search->position.at_end = *place == (search->newest_first ? 0 : index->length);
	if (search->position.at_end)
		return NULL;

	const struct index_entry *entry =
		&index->entries[search->newest_first ? --*place : (*place)++];

	search->position.id = entry->id;
	return entry->job;
}

static size_t find_place(const struct search *search, struct job_index *index)
{
	const uint64_t last = search->position.id;

	if (search->newest_first)
		return index_position(index, last ?: UINT64_MAX);
	return index_position(index, MAX(last, search->selection->filter.above_id) + 1);
}

struct job *search_next(struct search *search)
{
	const struct model *model = search->service->model;
	struct job_index *index = &model->table->index;
	size_t place = search->candidates ? 0 : find_place(search, index);

	while (!search->position.at_end && search->tested++ < STEP_LENGTH) {
		struct job *job = search->candidates ? pass_candidate(search, index)
						     : pass_entry(search, index, &place);

		if (job && !job_is_new(job) &&
		    selection_takes_job(search->selection, model, job, job_visible_state(job)))
			return job;
	}
	search->tested = 0;
	return NULL;
}
