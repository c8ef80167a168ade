#include "jobs/model/progress.h"

#include <stdlib.h>

#include "base/macros.h"
#include "proto/bytes.h"

Vix__Progress *progress_unpack(ProtobufCBinaryData packed, struct arena *arena)
{
	if (packed.len == 0)
		return arena_message(arena, &vix__progress__descriptor);
	return vix__progress__unpack(&arena->allocator, packed.len, packed.data);
}

static bool add_attempt(Vix__Progress *progress, const Vix__Attempt *attempt, size_t most,
			struct arena *arena)
{
	const size_t kept = MIN(progress->n_attempts, most - 1);
	Vix__Attempt **attempts = arena_zeroed(arena, kept + 1, sizeof(Vix__Attempt *));

	if (!attempts)
		return false;
	for (size_t i = 0; i < kept; i++)
		attempts[i] = progress->attempts[progress->n_attempts - kept + i];
	attempts[kept] = (Vix__Attempt *)attempt;
	progress->attempts = attempts;
	progress->n_attempts = kept + 1;
	progress->attempt_count = attempt->number;
	return true;
}

Vix__Progress *progress_of(const struct job *job, const Vix__Attempt *current, struct arena *arena)
{
	const struct job_extra *extra = job->extra;
	const size_t most = job_is_periodic(job) ? KEPT_PERIODIC_ATTEMPTS : KEPT_ATTEMPTS;
	Vix__Progress *progress =
		progress_unpack(extra ? extra->progress : bytes_of(NULL, 0), arena);

	if (!progress || (current && !add_attempt(progress, current, most, arena)))
		return NULL;
	progress->cancelled = job->cancel_requested;
	progress->on_trial = current && job->suspect;
	if (extra) {
		progress->retries_used = extra->retries_used;
		progress->due_at = job_due_at(extra);
		progress->next_round_at = job_next_round_at(extra);
		progress->crashes = extra->crashes;
		progress->first_at = extra->first_at;
		progress->extra_run = extra->extra_run;
	}
	return progress;
}

bool progress_pack(const Vix__Progress *progress, ProtobufCBinaryData *packed)
{
	uint8_t *data = malloc(vix__progress__get_packed_size(progress) + 1);

	if (!data)
		return false;
	free(packed->data);
	*packed = bytes_of(data, vix__progress__pack(progress, data));
	return true;
}

bool progress_keep(struct job *job, const Vix__Progress *progress)
{
	struct job_extra *extra = job_extra(job);

	if (!extra || !progress_pack(progress, &extra->progress))
		return false;
	extra->attempt_count = progress->attempt_count;
	extra->retries_used = progress->retries_used;
	job_set_due_at(extra, progress->due_at);
	extra->next_round_at = progress->next_round_at;
	extra->crashes = progress->crashes;
	extra->first_at = progress->first_at;
	extra->extra_run = progress->extra_run;
	if (progress->attempt_count > 0 || progress->revived)
		extra->deadline = 0;
	return true;
}

Vix__Attempt *progress_last_attempt(const Vix__Progress *progress)
{
	return progress->n_attempts > 0 ? progress->attempts[progress->n_attempts - 1] : NULL;
}

uint64_t progress_output_bytes(const Vix__Progress *progress)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < progress->n_attempts; i++)
		bytes +=
			progress->attempts[i]->stored_bytes + progress->attempts[i]->timeline_bytes;
	return bytes;
}
