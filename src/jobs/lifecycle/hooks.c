#include "jobs/lifecycle/hooks.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/setup.h"
#include "jobs/model/ids.h"
#include "jobs/model/labels.h"
#include "jobs/model/queues.h"
#include "jobs/model/status.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/run/run.h"
#include "log/log.h"
#include "proto/bytes.h"
#include "proto/exit_code.h"

struct firing {
	size_t count;
	struct job *jobs[HOOK_COUNT];
	struct stored_job stored[HOOK_COUNT];
};

/* What a hook is told. */
struct ended {
	const struct job *job;
	Vix__State state;
	const Vix__Attempt *attempt;
};

static bool is_bad(Vix__State state)
{
	return state == STATE(FAILED) || state == STATE(TIMED_OUT) || state == STATE(INTERRUPTED);
}

static bool is_hook(const struct model *model, const struct job *job)
{
	return job_queue(model, job) == model->queues->of_hooks;
}

static bool ends_round(const struct job *job)
{
	return job->run && job->run->ends_round;
}

/* NULL if there is none. */
static char *const *find_hook(const struct model *model, const struct job *job, enum hook which)
{
	char *const *hook = job_queue(model, job)->hooks[which] ?: model->queues->hooks[which];

	return hook && hook[HOOK_TEXT][0] ? hook : NULL;
}

static Vix__State state_of_ending(const struct job *job)
{
	return ends_round(job) ? job->run->attempt.state : job->verdict;
}

static bool fires(const struct model *model, const struct job *job, Vix__State state,
		  enum hook which)
{
	return (which == HOOK_FINISH || is_bad(state)) && find_hook(model, job, which);
}

static bool fires_any(const struct model *model, const struct job *job, Vix__State state)
{
	return !is_hook(model, job) &&
	       (fires(model, job, state, HOOK_FAILURE) || fires(model, job, state, HOOK_FINISH));
}

bool hooks_may_fire(const struct model *model, const struct job *job)
{
	return model->queues->has_hooks && (state_is_final(job->verdict) || ends_round(job)) &&
	       fires_any(model, job, state_of_ending(job));
}

/* NULL unless the job has run since it was given or retried, or a periodic one in this round. */
static const Vix__Attempt *last_attempt(const struct job *job, struct arena *arena)
{
	if (job->run)
		return &job->run->attempt;
	if (job_is_periodic(job) && !job->extra->next_round_at)
		return NULL;

	const Vix__Progress *progress = progress_of(job, NULL, arena);
	const Vix__Attempt *last = progress ? progress_last_attempt(progress) : NULL;

	return last && last->started_at >= progress->retried_at ? last : NULL;
}

static ProtobufCBinaryData label_variable(const struct model *model, const struct job *job,
					  struct arena *arena)
{
	static const char name[] = "VIX_ENDED_LABEL=";
	const ProtobufCBinaryData label = label_of(work_pieces(model, job).description);
	char *text = arena_allocate(arena, sizeof(name) + label.len);

	if (text)
		snprintf(text, sizeof(name) + label.len, "%s%.*s", name, BYTES_FORMAT(label));
	return bytes_of_text(text);
}

static bool set_variables(Vix__Command *command, const struct model *model,
			  const struct ended *ended, struct arena *arena)
{
#define VARIABLE(...) bytes_of_text(status_say(arena, "VIX_ENDED_" __VA_ARGS__))
	const ProtobufCBinaryData variables[] = {
		VARIABLE("ID=%" PRIu64, ended->job->id),
		VARIABLE("STATE=%s", enum_name(&vix__state__descriptor, (int)ended->state).text),
		VARIABLE("EXIT_CODE=%d", exit_code_of_attempt(ended->state, ended->attempt)),
		VARIABLE("ATTEMPT=%" PRIu32, ended->attempt->number),
		VARIABLE("QUEUE=%s", job_queue(model, ended->job)->name),
		label_variable(model, ended->job, arena),
	};

	command->variables = arena_copy(arena, variables, sizeof(variables));
	command->n_variables = ARRAY_LENGTH(variables);
	return !arena->exhausted;
}

static bool describe(struct lifecycle *lifecycle, struct job *job, const struct ended *ended,
		     enum hook which)
{
	struct model *model = lifecycle->model;
	char *const *hook = find_hook(model, ended->job, which);
	ProtobufCBinaryData arguments[] = {bytes_of_text("/bin/sh"), bytes_of_text("-c"),
					   bytes_of_text(hook[HOOK_TEXT])};
	Vix__Job request = VIX__JOB__INIT;
	Vix__Command command = VIX__COMMAND__INIT;
	Vix__Options options = VIX__OPTIONS__INIT;
	struct problem problem;
	SCRATCH(arena);

	request.command = &command;
	request.options = &options;
	command.arguments = arguments;
	command.n_arguments = ARRAY_LENGTH(arguments);
	command.directory = bytes_of_text(hook[HOOK_DIRECTORY]);
	options.queue = bytes_of_text(HOOK_QUEUE);
	options.label = bytes_of_text(status_say(&arena, "%s %" PRIu64,
						 which == HOOK_FAILURE ? "on-failure" : "on-finish",
						 ended->job->id));
	if (set_variables(&command, model, ended, &arena))
		work_replace(model, job, work_of_request(model, &request));
	return job->work && job_set_up(lifecycle, job, model->queues->of_hooks, &options, &problem);
}

static bool add_job(struct lifecycle *lifecycle, struct firing *firing, const struct ended *ended,
		    enum hook which)
{
	struct model *model = lifecycle->model;

	if (!fires(model, ended->job, ended->state, which))
		return true;

	const uint64_t id = ids_issue(model->ids, model->store);
	struct job *job = id ? table_add(model->table, id, VERB(POST), clock_wall()) : NULL;

	if (!job)
		return false;
	firing->jobs[firing->count++] = job;
	if (!describe(lifecycle, job, ended, which))
		return false;
	firing->stored[firing->count - 1] = work_as_stored(model, job);
	return true;
}

/* A job that ends makes room for its hooks, but rounds would add to them without end. */
static bool has_room(const struct model *model, const struct job *job)
{
	if (state_is_final(job->verdict) ||
	    model->table->index.job_count < model->settings->max_queued)
		return true;
	log_error("job %" PRIu64 " fires no hook, since max-queued jobs are unfinished", job->id);
	return false;
}

static bool fire(struct lifecycle *lifecycle, const struct ended *ended, struct firing **firing)
{
	if (!has_room(lifecycle->model, ended->job))
		return true;
	if ((*firing = calloc(1, sizeof(**firing))) &&
	    add_job(lifecycle, *firing, ended, HOOK_FAILURE) &&
	    add_job(lifecycle, *firing, ended, HOOK_FINISH))
		return true;
	firing_end(lifecycle, TAKE(*firing), false);
	return false;
}

bool hooks_fire(struct lifecycle *lifecycle, const struct job *job, struct firing **firing)
{
	SCRATCH(arena);
	const Vix__Attempt *attempt = last_attempt(job, &arena);

	if (!attempt)
		return !arena.exhausted;
	return fire(lifecycle, &(struct ended){job, state_of_ending(job), attempt}, firing);
}

bool hooks_fire_for_round(struct lifecycle *lifecycle, const struct job *job,
			  const Vix__Attempt *last, struct firing **firing)
{
	return !fires_any(lifecycle->model, job, last->state) ||
	       fire(lifecycle, &(struct ended){job, last->state, last}, firing);
}

bool firing_store(const struct firing *firing, struct database *database, struct problem *problem)
{
	for (size_t i = 0; firing && i < firing->count; i++)
		if (!database_add_job(database, &firing->stored[i], problem))
			return false;
	return true;
}

void firing_end(struct lifecycle *lifecycle, struct firing *firing, bool stored)
{
	for (size_t i = 0; firing && i < firing->count; i++)
		(stored ? job_schedule : job_free)(lifecycle, firing->jobs[i]);
	free(firing);
}

static void log_ending(const struct model *model, const struct job *job,
		       const Vix__Attempt *attempt)
{
	const ProtobufCBinaryData label = label_of(work_pieces(model, job).description);

	log_warning(
		"job %" PRIu64 "%s%.*s%s: attempt %" PRIu32 " ended as %s, with exit code %d%s%.*s",
		job->id, label.len > 0 ? " (" : "", BYTES_FORMAT(label), label.len > 0 ? ")" : "",
		attempt->number, enum_name(&vix__state__descriptor, (int)attempt->state).text,
		exit_code_of_attempt(attempt->state, attempt), attempt->error.len > 0 ? ": " : "",
		BYTES_FORMAT(attempt->error));
}

void hooks_note_round(const struct model *model, const struct job *job, const Vix__Attempt *last)
{
	if (!is_bad(last->state))
		return;
	job_queue(model, job)->failed_rounds++;
	log_ending(model, job, last);
}

void hooks_note_unwatched(const struct model *model, const struct job *job)
{
	const Vix__Attempt *attempt = &job->run->attempt;

	if (ends_round(job))
		hooks_note_round(model, job, attempt);
	else if (is_bad(attempt->state) && is_hook(model, job) && state_is_final(job->verdict))
		log_ending(model, job, attempt);
}
