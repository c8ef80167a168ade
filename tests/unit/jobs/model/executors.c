/* Stands in for the executors and the registry. A job's payload is its place among the facts.
 * A hook has none. */
#include <string.h>

#include "jobs/model/queues.h"
#include "jobs/model/work.h"
#include "jobs/run/crew.h"
#include "jobs/run/run.h"
#include "proto/bytes.h"
#include "tests/unit/jobs/model/model.h"

const char *const handler_names[] = {
	[CALL] = "once", [IDEMPOTENT_CALL] = "again", [WORKER_CALL] = "warm"};

static const struct handler handlers[] = {
	{.name = "once", .index = 0},
	{.name = "again", .index = 1, .idempotent = true},
};

uint32_t registry_count(const struct registry *registry UNUSED)
{
	return ARRAY_LENGTH(handlers);
}

const struct handler *registry_get(const struct registry *registry UNUSED, uint32_t index)
{
	return &handlers[index];
}

const struct handler *registry_find(const struct registry *registry UNUSED, const void *name,
				    size_t size)
{
	for (size_t i = 0; i < ARRAY_LENGTH(handlers); i++)
		if (bytes_equal(bytes_of_text(handlers[i].name), bytes_of(name, size)))
			return &handlers[i];
	return NULL;
}

struct fake_run {
	struct run run;
	struct fact *fact;
	enum {
		IDLE,
		IN_LINE, /* for a thread */
		WITHDRAWN,
		ADOPTED,
		HOOK,
	} stage;
	TAILQ_ENTRY(fake_run) link; /* unless it is idle */
};

static TAILQ_HEAD(, fake_run) pending = TAILQ_HEAD_INITIALIZER(pending);
static bool power_was_lost;

static struct fake_run *fake_of(const struct run *run)
{
	return CONTAINER_OF(run, struct fake_run, run);
}

static void set_stage(struct fake_run *fake, int stage)
{
	if (fake->stage != IDLE)
		TAILQ_REMOVE(&pending, fake, link);
	if (stage != IDLE)
		TAILQ_INSERT_TAIL(&pending, fake, link);
	fake->stage = stage;
}

static void begin(struct fake_run *fake)
{
	struct fact *fact = fake->fact;

	set_stage(fake, IDLE);
	fact->id = fake->run.id;
	check_beginning(fact, fake->run.attempt.started_at);
	check_share(fact, &fake->run.attempt);
	fact->may_borrow = false;
	fact->run = &fake->run;
	fact->attempt = fake->run.attempt.number;
	fact->started_at = fake->run.attempt.started_at;
	fact->running = fact->unreleased = fact->begun_since_rest = true;
	fact->asked_to_end = fact->outcome = STATE(UNSPECIFIED);
}

static void report(struct run *run, Vix__State outcome)
{
	struct member *member = run->receipt.member;
	const struct fact *fact = fake_of(run)->fact;

	if (member && outcome != STATE(COMPLETED) && pick(2))
		host_end(member->keeper);
	else if (member)
		member->has_worked = true;
	if (fact && fact->kind == COMMAND && outcome == STATE(FAILED)) {
		run->attempt.ending_case = VIX__ATTEMPT__ENDING_EXIT_CODE;
		run->attempt.exit_code = fact->exit_code;
	}
	if (fact)
		run->attempt.started_at = fact->started_at;
	run->attempt.state = outcome;
	run->attempt.finished_at = clock_wall();
	run_end(run);
}

void attempt_finish(struct fact *fact, Vix__State outcome)
{
	disown_waits(fact);
	fact->running = false;
	fact->outcome = outcome;
	fact->has_completed |= outcome == STATE(COMPLETED);
	fact->exit_code = pick(2) ? 1 : FATAL_CODE;
	fact->failures += outcome == STATE(FAILED);
	fact->may_repeat = outcome == STATE(INTERRUPTED);
	if (fact->run)
		report(fact->run, outcome);
}

static bool note_if_hook(const struct run *run)
{
	const struct model *model = run->runs->model;

	if (strcmp(job_queue(model, run->job)->name, HOOK_QUEUE) != 0)
		return false;
	note_hook(run->id, work_pieces(model, run->job).description);
	return true;
}

static void start(struct run *run)
{
	const ProtobufCBinaryData payload = work_pieces(run->runs->model, run->job).payload;
	struct fake_run *fake = fake_of(run);

	if (world.dead)
		return;
	if (note_if_hook(run)) {
		set_stage(fake, HOOK);
		return;
	}
	REQUIRE(NULL, payload.len == 1);
	fake->fact = &world.facts[payload.data[0]];
	if (run->executor->uses_crew)
		host_check_serves(run->receipt.member->keeper);
	if (run->executor->uses_pool)
		set_stage(fake, IN_LINE);
	else
		begin(fake);
}

static bool has_begun(const struct run *run)
{
	return fake_of(run)->stage != IN_LINE;
}

static bool take_back(struct run *run)
{
	if (has_begun(run))
		return false;
	set_stage(fake_of(run), WITHDRAWN);
	return true;
}

static void end(struct run *run, Vix__State state, bool force UNUSED)
{
	struct fact *fact = fake_of(run)->fact;

	if (!world.dead && fact && fact->run == run && !fact->asked_to_end)
		fact->asked_to_end = state;
}

static void release(struct run *run)
{
	struct fake_run *fake = fake_of(run);

	if (fake->fact && fake->fact->run == run) {
		fake->fact->run = NULL;
		fake->fact->unreleased = run->outcome_unstored;
	}
	set_stage(fake, IDLE);
	fake->fact = NULL;
}

/* ---- Across a restart ---- */

void executors_note_exit(bool power_lost)
{
	power_was_lost = power_lost;
	FOR_EACH_FACT(fact) {
		const bool survives = !uses_pool(fact) && fact->verb != VERB(SUBMIT) && !power_lost;

		fact->run = NULL;
		fact->may_be_interrupted |= power_lost || (fact->unreleased && !survives);
		fact->may_repeat |= fact->unreleased && !survives;
		if (fact->running && !survives)
			attempt_finish(fact, STATE(INTERRUPTED));
	}
}

static bool adopt(struct run *run)
{
	struct fake_run *fake = fake_of(run);

	note_if_hook(run);
	FOR_EACH_FACT(fact)
		if (fact->id == run->id && fact->attempt == run->attempt.number)
			fake->fact = fact;
	if (fake->fact && fake->fact->running) {
		fake->fact->run = run;
		if (run->job->cancel_requested)
			end(run, STATE(CANCELLED), false);
	} else {
		set_stage(fake, ADOPTED);
	}
	return true;
}

static void settle_adopted(struct fake_run *fake)
{
	struct fact *fact = fake->fact;

	set_stage(fake, IDLE);
	if (fact)
		fact->run = &fake->run;
	if (fact && !uses_pool(fact) && !fact->may_repeat)
		report(&fake->run, fact->outcome);
	else if (fact || power_was_lost)
		report(&fake->run, STATE(INTERRUPTED));
	else
		run_requeue(&fake->run);
}

void settle_adopted_runs(void)
{
	while (!TAILQ_EMPTY(&pending) && TAILQ_FIRST(&pending)->stage == ADOPTED)
		settle_adopted(TAILQ_FIRST(&pending));
}

/* Calls are settled before the loop runs, and commands when their keepers answer. */
static void settle_calls(struct runs *runs UNUSED)
{
	struct fake_run *next;

	for (struct fake_run *fake = TAILQ_FIRST(&pending); fake; fake = next) {
		next = TAILQ_NEXT(fake, link);
		if (fake->run.executor->uses_pool)
			settle_adopted(fake);
	}
}

static void free_withdrawn(struct runs *runs UNUSED)
{
	struct fake_run *next;

	for (struct fake_run *fake = TAILQ_FIRST(&pending); fake; fake = next) {
		next = TAILQ_NEXT(fake, link);
		if (fake->stage == WITHDRAWN)
			run_free_detached(&fake->run);
	}
}

static bool has_free_thread(void)
{
	int busy = 0;

	FOR_EACH_FACT(fact)
		busy += fact->running && uses_pool(fact);
	return busy < THREADS;
}

static void end_hook(struct fake_run *fake)
{
	set_stage(fake, IDLE);
	report(&fake->run, pick(8) ? STATE(COMPLETED) : STATE(FAILED));
}

bool step_executors(void)
{
	struct fake_run *fake;

	TAILQ_FOREACH(fake, &pending, link)
		if (fake->stage != IN_LINE || has_free_thread())
			break;
	if (fake && fake->stage == IN_LINE)
		begin(fake);
	else if (fake && fake->stage == WITHDRAWN)
		run_free_detached(&fake->run);
	else if (fake && fake->stage == HOOK)
		end_hook(fake);
	else if (fake)
		settle_adopted(fake);
	if (fake)
		return true;
	FOR_EACH_FACT(fact) {
		if (fact->running && fact->asked_to_end) {
			attempt_finish(fact, fact->asked_to_end);
			return true;
		}
	}
	return step_hosts();
}

#define FAKE_EXECUTOR                                                                    \
	.run_size = sizeof(struct fake_run), .start = start, .adopt = adopt, .end = end, \
	.release = release

static const struct executor fake_command = {FAKE_EXECUTOR, .has_output = true,
					     .outlives_daemon = true};
static const struct executor fake_call = {
	FAKE_EXECUTOR,		 .returns_bytes = true,	 .uses_pool = true,
	.has_begun = has_begun,	 .take_back = take_back, .recovered = settle_calls,
	.close = free_withdrawn,
};
static const struct executor fake_worker = {FAKE_EXECUTOR, .has_output = true,
					    .returns_bytes = true, .outlives_daemon = true,
					    .uses_crew = true};
static const struct executor unused = {0};

const struct executor *const executors[KIND_COUNT] = {
	[KIND_COMMAND] = &fake_command,
	[KIND_POOL_CALL] = &fake_call,
	[KIND_POOL_CALL + 1 ... KIND_WORKER - 1] = &unused,
	[KIND_WORKER] = &fake_worker,
};
