#include "jobs/lifecycle/supersede.h"

#include "jobs/model/keys.h"
#include "jobs/model/progress.h"
#include "jobs/model/table.h"

enum {
	MOST_RECORDS = 32 /* that are looked at, since a key may have any number */
};

/* The one after `rival`, or with NULL the first. NULL at the end. */
static struct job *next_rival(const struct job *job, struct job *rival)
{
	const struct key *key = job_key(job);

	if (!key || !key_has_once(key))
		return NULL;
	do
		rival = key_next_job(key, rival);
	while (rival && (rival == job || !rival->extra->once));
	return rival;
}

struct succession supersede_plan(const struct job *job)
{
	uint64_t newest = 0;

	for (struct job *rival = NULL; (rival = next_rival(job, rival));)
		newest = MAX(newest, rival->id);
	return (struct succession){
		.applies = job->verdict == STATE(COMPLETED) ? newest != 0
							    : job_key(job) && job->extra->once,
		.rival = newest,
	};
}

/* One that is still new will find the completed record, and join that. */
void supersede_rivals(struct model *model, const struct job *job)
{
	for (struct job *rival = NULL; (rival = next_rival(job, rival));)
		if (!job_is_new(rival))
			job_conclude(model, rival, STATE(CANCELLED), CAUSE_SUPERSEDED);
}

/* ---- On the store thread ---- */

struct marking {
	struct arena *arena;
	ProtobufCBinaryData progress; /* with the mark; empty if the job is to stay as it is */
	bool finished;
};

static bool mark_progress(void *data, const struct stored_job *job,
			  const struct stored_ending *ending)
{
	struct marking *marking = data;
	const ProtobufCBinaryData packed = job->work.description;
	const Vix__Job *given =
		vix__job__unpack(&marking->arena->allocator, packed.len, packed.data);
	Vix__Progress *progress = progress_unpack(job->progress, marking->arena);

	if (given && given->options && given->options->once && progress && !progress->superseded) {
		progress->superseded = true;
		marking->finished = ending != NULL;
		marking->progress = arena_pack(marking->arena, &progress->base);
	}
	return true;
}

static bool mark_job(struct database *database, uint64_t id, struct problem *problem)
{
	SCRATCH(arena);
	struct marking marking = {.arena = &arena};

	if (!database_visit_job(database, id, WITH_DESCRIPTION, mark_progress, &marking, problem))
		return false;
	if (arena.exhausted)
		return problem_no_memory(problem);
	return marking.progress.len == 0 ||
	       (marking.finished ? database_set_record_progress
				 : database_set_progress)(database, id, marking.progress, problem);
}

/* The newest is not enough: it may lack `once`, or have ended before an older one did. */
bool supersede_earlier(struct database *database, ProtobufCBinaryData key, uint64_t id,
		       struct problem *problem)
{
	for (size_t i = 0; id && i < MOST_RECORDS; i++)
		if (!database_find_uncompleted(database, key, id, &id, problem) ||
		    (id && !mark_job(database, id, problem)))
			return false;
	return true;
}

static bool note_presence(void *present, const struct stored_job *job UNUSED,
			  const struct stored_ending *ending UNUSED)
{
	*(bool *)present = true;
	return true;
}

/* A rival that is not in the store yet finds this ending when its own write comes. */
bool supersede_at_ending(struct database *database, uint64_t id, const struct stored_ending *ending,
			 struct succession succession, struct problem *problem)
{
	const uint64_t rival = succession.rival;
	bool has_successor = false;

	if (!succession.applies)
		return true;
	if (ending->state == STATE(COMPLETED))
		return mark_job(database, rival, problem);
	return (rival < id || database_visit_job(database, rival, WITH_DESCRIPTION, note_presence,
						 &has_successor, problem)) &&
	       supersede_earlier(database, ending->key, has_successor ? rival : id, problem);
}

bool supersede_is_done(struct database *database, ProtobufCBinaryData description, bool *done,
		       struct problem *problem)
{
	SCRATCH(arena);
	const Vix__Job *given =
		vix__job__unpack(&arena.allocator, description.len, description.data);
	uint64_t completed_id = 0;

	if (arena.exhausted)
		return problem_no_memory(problem);
	if (given && given->options && given->options->once &&
	    !database_find_completed(database, given->options->key, &completed_id, problem))
		return false;
	*done = completed_id != 0;
	return true;
}
