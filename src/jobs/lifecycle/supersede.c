#include "jobs/lifecycle/supersede.h"

#include "jobs/model/progress.h"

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

/* Only the last, since that has marked the one before it. */
bool supersede_last_try(struct database *database, ProtobufCBinaryData key, uint64_t id,
			struct problem *problem)
{
	SCRATCH(arena);
	struct marking marking = {.arena = &arena};
	uint64_t last;

	if (!database_find_uncompleted(database, key, id, &last, problem) ||
	    (last && !database_visit_job(database, last, WITH_DESCRIPTION, mark_progress, &marking,
					 problem)))
		return false;
	if (arena.exhausted)
		return problem_no_memory(problem);
	return marking.progress.len == 0 ||
	       database_set_record_progress(database, last, marking.progress, problem);
}
