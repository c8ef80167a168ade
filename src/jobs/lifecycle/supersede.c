#include "jobs/lifecycle/supersede.h"

#include "jobs/model/keys.h"
#include "jobs/model/progress.h"

enum {
	MOST_RECORDS = 32 /* that are looked at, since a key may have any number */
};

struct marking {
	struct arena *arena;
	ProtobufCBinaryData progress; /* with the mark; empty if the record is to stay as it is */
};

static bool mark_progress(void *data, const struct stored_job *job,
			  const struct stored_ending *ending UNUSED)
{
	struct marking *marking = data;
	const ProtobufCBinaryData packed = job->work.description;
	const Vix__Job *given =
		vix__job__unpack(&marking->arena->allocator, packed.len, packed.data);
	Vix__Progress *progress = progress_unpack(job->progress, marking->arena);

	if (given && given->options && given->options->once && progress && !progress->superseded) {
		progress->superseded = true;
		marking->progress = arena_pack(marking->arena, &progress->base);
	}
	return true;
}

static bool mark_record(struct database *database, uint64_t id, struct problem *problem)
{
	SCRATCH(arena);
	struct marking marking = {.arena = &arena};

	if (!database_visit_job(database, id, WITH_DESCRIPTION, mark_progress, &marking, problem))
		return false;
	if (arena.exhausted)
		return problem_no_memory(problem);
	return marking.progress.len == 0 ||
	       database_set_record_progress(database, id, marking.progress, problem);
}

/* The newest is not enough: it may lack `once`, or have ended before an older one did. */
bool supersede_earlier(struct database *database, ProtobufCBinaryData key, uint64_t id,
		       struct problem *problem)
{
	for (size_t i = 0; id && i < MOST_RECORDS; i++)
		if (!database_find_uncompleted(database, key, id, &id, problem) ||
		    (id && !mark_record(database, id, problem)))
			return false;
	return true;
}

uint64_t supersede_find_successor(const struct job *job)
{
	const struct key *key = job_key(job);
	uint64_t newest = job->id;

	if (!key || !job->extra->once)
		return 0;
	for (const struct job *other = NULL; (other = key_next_job(key, other));)
		if (other->extra->once && !job_is_new(other))
			newest = MAX(newest, other->id);
	return newest;
}
