/*
 * Which jobs a request is about. search.h finds the unfinished ones, and the store those on record.
 * A job's time is when it finished, or until then when it was submitted.
 */
#ifndef JOBS_REQUESTS_SELECTION_H
#define JOBS_REQUESTS_SELECTION_H

#include "jobs/model/history.h"
#include "jobs/model/job.h"
#include "jobs/model/model.h"
#include "jobs/requests/refusal.h"
#include "proto/arena.h"

struct selection {
	struct record_filter filter; /* its states include the unfinished ones */
	const struct queue *queue;   /* the one that the filter names, if vixd knows it */
};

/* All that a selection can ask about a job. */
struct job_facts {
	uint64_t id;
	int64_t time;
	Vix__State state;
	uint16_t queue;
	ProtobufCBinaryData label;
	ProtobufCBinaryData key;
};

/* Whether the message asks for anything besides ids. */
bool selection_has_criteria(const Vix__Selection *message);

/* Copies what it needs into the arena. An empty message selects every job. */
bool selection_read(struct selection *selection, const Vix__Selection *message,
		    const struct model *model, struct arena *arena, struct refusal *refusal);

/*
 * The same, but it may name a queue that has been removed, for the sake of its records. If it then
 * finds no job, the second function says whether the name is to be refused after all.
 */
bool selection_read_with_records(struct selection *selection, const Vix__Selection *message,
				 const struct model *model, struct arena *arena,
				 struct refusal *refusal);
bool selection_check_queue(const struct selection *selection, const struct model *model,
			   struct refusal *refusal);

/* A copy in the arena, rising and each once. NULL if that ran out. */
uint64_t *ids_sort(const uint64_t *ids, size_t *count, struct arena *arena);
int ids_compare(const void *one, const void *other);

bool selection_takes_label(const struct selection *selection, ProtobufCBinaryData label);

/* For an accepted job that is in memory, as if it were in that state. */
bool selection_takes_job(const struct selection *selection, const struct model *model,
			 const struct job *job, Vix__State state);
bool selection_takes_call(const struct selection *selection, const struct past_call *call);

/* The same in two steps, for a job that may be gone by the second. The texts are borrowed. */
struct job_facts job_facts(const struct model *model, const struct job *job, Vix__State state);
bool selection_takes(const struct selection *selection, const struct job_facts *facts);

#endif
