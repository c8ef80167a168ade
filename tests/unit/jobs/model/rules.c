#include <inttypes.h>
#include <stdio.h>

#include "tests/unit/jobs/model/model.h"

void rule_broken(const struct fact *fact, const char *condition, const char *file, int line)
{
	FOR_EACH_FACT(each)
		fprintf(stderr,
			"# job %" PRIu64 ": kind %d, verb %d, queue %d, key %d, needs %" PRIu64
			" %" PRIu64 ", attempt %u, running %d, outcome %d, at rest %d\n",
			each->id, each->kind, each->verb, each->queue, each->key,
			each->needs[0] ? each->needs[0]->id : 0,
			each->needs[1] ? each->needs[1]->id : 0, each->attempt, each->running,
			each->outcome, each->at_rest);
	ck_abort_msg("%s:%d: with seed %" PRIu64 ", job %" PRIu64 " breaks the rule: %s", file,
		     line, world.first_seed, fact ? fact->id : 0, condition);
}

bool is_repeatable(const struct fact *fact)
{
	return fact->verb != VERB(SUBMIT) && (fact->kind == IDEMPOTENT_CALL || fact->retries > 0);
}

bool has_retry_left(const struct fact *fact)
{
	return fact->outcome == STATE(FAILED) && fact->failures <= fact->retries &&
	       !(fact->has_fatal_code && fact->exit_code == FATAL_CODE);
}

/* ---- When a job begins ---- */

/* Nothing runs twice without a reason. */
static void check_reason_to_run(struct fact *fact)
{
	if (fact->may_repeat && is_repeatable(fact) && fact->outcome == STATE(FAILED)) {
		fact->failures--;
		fact->doubtful_failures++;
	} else if (fact->attempt > 0 && !has_retry_left(fact) &&
		   !(fact->may_repeat && is_repeatable(fact))) {
		REQUIRE(fact, fact->revivals > 0);
		fact->revivals--;
		fact->failures = 0;
		ending_of(fact, fact->attempt)->certain |=
			!fact->may_repeat && !fact->may_cancel && fact->doubtful_failures == 0;
	} else if (fact->attempt > 0 && !fact->revived) {
		ending_of(fact, fact->attempt)->ruled_out = !fact->may_repeat;
	}
}

/* A job that has run has ended, unless it is to run again. Any other needs a cause. */
static bool may_have_ended(const struct fact *fact)
{
	if (fact->running)
		return false;
	return (fact->attempt > 0 && !has_retry_left(fact)) || fact->absent || fact->may_cancel ||
	       fact->may_be_interrupted || fact->revived || fact->needs[0];
}

static bool has_surely_completed(const struct fact *fact)
{
	return fact->outcome == STATE(COMPLETED) && !fact->running && !fact->period &&
	       !fact->revived && !fact->may_be_gone && !fact->may_be_interrupted &&
	       !fact->may_repeat;
}

void check_beginning(struct fact *fact, int64_t started_at)
{
	const struct queue_fact *queue = &world.queues[fact->queue];
	uint32_t in_own_slots = fact->slots;
	int in_own_places = 1;

	REQUIRE(fact, !fact->running && !fact->absent && !fact->cancelled);
	REQUIRE(fact, clock_wall() >= fact->delayed_until || fact->revived);
	REQUIRE(fact, !queue->paused || queue->changes > 0);
	REQUIRE(fact, !fact->held);
	if (fact->period)
		check_round(fact, started_at);
	else
		check_reason_to_run(fact);
	fact->may_repeat = false;
	REQUIRE(fact, !fact->follows || may_have_ended(fact->follows));
	FOR_EACH_NEED(need, fact)
		REQUIRE(fact, !(*need)->running && (*need)->outcome == STATE(COMPLETED));
	FOR_EACH_FACT(other) {
		REQUIRE(fact, !other->running || !fact->key || other->key != fact->key);
		if (fact->once && !fact->revived && other != fact && other->key == fact->key)
			REQUIRE(fact, !has_surely_completed(other));
		if (other->running && other->queue == fact->queue && !other->awaited &&
		    !other->may_borrow)
			in_own_slots += other->slots;
		in_own_places += other->running && other->kind == WORKER_CALL && !other->awaited;
	}
	REQUIRE(fact, fact->kind != WORKER_CALL || fact->awaited || in_own_places <= PROCESSES);
	REQUIRE(fact, fact->awaited || in_own_slots <= queue->most_slots);
	fact->told = STATE(UNSPECIFIED);
}

/* ---- When a client is told a final state ---- */

static bool may_have_lacked(const struct fact *need)
{
	return need->outcome != STATE(COMPLETED) || need->may_be_interrupted || need->may_cancel ||
	       need->revived || need->verb == VERB(SUBMIT);
}

static bool may_be_skipped(const struct fact *fact)
{
	FOR_EACH_NEED(need, fact)
		if (may_have_lacked(*need))
			return true;
	return false;
}

/* It has `once`, and another job with its key has done the work. */
static bool may_be_needless(const struct fact *fact)
{
	FOR_EACH_FACT(other)
		if (fact->once && other != fact && other->key == fact->key && other->has_completed)
			return true;
	return false;
}

void check_outcome(struct fact *fact, Vix__State told)
{
	REQUIRE(fact, !fact->running);
	REQUIRE(fact,
		!fact->told || fact->told == told || fact->revived || fact->told == STATE(SKIPPED));
	REQUIRE(fact, !fact->period || told == STATE(CANCELLED) || told == STATE(SKIPPED));
	fact->told = told;
	switch (told) {
	case STATE(COMPLETED):
		REQUIRE(fact, fact->outcome == STATE(COMPLETED));
		break;
	case STATE(FAILED):
		REQUIRE(fact, fact->outcome == STATE(FAILED));
		REQUIRE(fact, !has_retry_left(fact) || fact->revived ||
				      fact->failures + fact->doubtful_failures > fact->retries);
		break;
	case STATE(CANCELLED):
		/* A successor replaces a job whose `retry` it has crossed. */
		REQUIRE(fact, fact->may_cancel || may_be_needless(fact) ||
				      (fact->may_be_superseded && fact->revived));
		break;
	case STATE(SKIPPED):
		REQUIRE(fact, may_be_skipped(fact));
		break;
	case STATE(INTERRUPTED):
		REQUIRE(fact, fact->outcome == STATE(INTERRUPTED) || fact->may_be_interrupted);
		REQUIRE(fact, !is_repeatable(fact));
		break;
	default:
		REQUIRE(fact, !"the state is final");
	}
}

/* ---- At rest ---- */

static bool is_active(Vix__State state)
{
	return state == STATE(QUEUED) || state == STATE(RUNNING);
}

static bool follows_unfinished(const struct fact *fact)
{
	return fact->follows && fact->follows->at_rest && !state_is_final(fact->follows->at_rest);
}

static bool has_own_obstacle(const struct fact *fact)
{
	if (fact->slots > world.queues[fact->queue].slots || follows_unfinished(fact))
		return true;
	FOR_EACH_NEED(need, fact)
		if ((*need)->at_rest != STATE(COMPLETED))
			return true;
	FOR_EACH_FACT(other)
		if (other != fact && fact->key && other->key == fact->key &&
		    is_active(other->at_rest))
			return true;
	return false;
}

static void check_unbegun(const struct fact *fact)
{
	const bool may_be_early =
		fact->period ? may_await_tick(fact)
			     : fact->outcome == STATE(FAILED) ||
				       clock_wall() < fact->delayed_until + MICROSECOND;

	REQUIRE(fact, !fact->cancelled);
	REQUIRE(fact, fact->at_rest == STATE(WAITING) || !follows_unfinished(fact));
	FOR_EACH_NEED(need, fact)
		REQUIRE(fact, (*need)->at_rest <= STATE(COMPLETED));
	if (fact->at_rest == STATE(WAITING))
		REQUIRE(fact, has_own_obstacle(fact) || may_be_early || fact->may_be_held);
	else
		FOR_EACH_NEED(need, fact)
			REQUIRE(fact, (*need)->at_rest == STATE(COMPLETED) || !(*need)->at_rest);
}

/* A slot is idle only while no queued job could use it. */
static void check_no_slot_is_idle(const struct fact *fact)
{
	const struct queue_fact *queue = &world.queues[fact->queue];
	uint32_t taken = 0;
	int threads = 0;
	int processes = 0;

	FOR_EACH_FACT(other) {
		if (other->queue == fact->queue &&
		    (other->running || (uses_pool(other) && other->at_rest == STATE(QUEUED))))
			taken += other->slots;
		threads += other->running && uses_pool(other);
		processes += other->running && other->kind == WORKER_CALL;
	}
	if (uses_pool(fact))
		taken--; /* itself */
	REQUIRE(fact, queue->paused || world.stopping || taken + fact->slots > queue->slots ||
			      (uses_pool(fact) && threads == THREADS) ||
			      (fact->kind == WORKER_CALL && processes >= PROCESSES));
}

/* The one job that a running job waits for has the use of its slot. */
static void check_slot_is_lent(const struct fact *fact)
{
	const struct fact *waiter = fact->waiter;

	if (!waiter || !waiter->running || fact->slots > 1 || waiter->waits > 1 ||
	    waiter->queue != fact->queue || uses_pool(fact) || world.queues[fact->queue].paused ||
	    world.stopping)
		return;
	FOR_EACH_FACT(other) {
		const bool competes = other->queue == fact->queue ||
				      (other->kind == WORKER_CALL && fact->kind == WORKER_CALL);

		if (competes && other->waits == 0 &&
		    (other->running || (uses_pool(other) && other->at_rest == STATE(QUEUED))))
			return;
	}
	REQUIRE(fact, !"every job in its queue waits, and yet it is queued");
}

/* Of two commands that were both queued, the one whose turn came later has not gone first. */
static void check_order(const struct fact *passed, const Vix__State *before)
{
	FOR_EACH_FACT(other)
		if (other->begun_since_rest && !other->awaited && !other->put_first &&
		    other->queue == passed->queue && other->kind == COMMAND &&
		    before[other - world.facts] == STATE(QUEUED))
			REQUIRE(passed, other->priority != passed->priority
						? other->priority > passed->priority
						: other->id < passed->id);
}

/* A skipped job comes back with what it was skipped for. */
static void check_skip_stands(const struct fact *fact)
{
	FOR_EACH_NEED(need, fact)
		if ((*need)->at_rest > STATE(COMPLETED) || !(*need)->at_rest)
			return;
	REQUIRE(fact,
		fact->verb == VERB(SUBMIT) || fact->may_be_superseded || may_be_needless(fact));
}

static void check_job_at_rest(struct fact *fact, const Vix__State *before)
{
	REQUIRE(fact, fact->running == (fact->at_rest == STATE(RUNNING)));
	if (!fact->at_rest) {
		REQUIRE(fact, fact->may_be_gone);
	} else if (state_is_final(fact->at_rest)) {
		if (fact->at_rest != before[fact - world.facts] || fact->begun_since_rest)
			check_outcome(fact, fact->at_rest);
		if (fact->at_rest == STATE(SKIPPED))
			check_skip_stands(fact);
	} else if (!fact->running) {
		check_unbegun(fact);
	}
	check_hooks_at_rest(fact);
	if (fact->at_rest == STATE(QUEUED) && !may_lack_share(fact)) {
		check_no_slot_is_idle(fact);
		check_slot_is_lent(fact);
	}
	if (world.calm && fact->kind == COMMAND && !fact->gpus && !fact->memory &&
	    fact->at_rest == STATE(QUEUED) && before[fact - world.facts] == STATE(QUEUED) &&
	    !fact->begun_since_rest)
		check_order(fact, before);
}

void check_at_rest(void)
{
	Vix__State before[MOST_JOBS] = {0};

	come_to_rest();
	FOR_EACH_FACT(fact) {
		before[fact - world.facts] = fact->at_rest;
		fact->at_rest = STATE(UNSPECIFIED);
		if (fact->accepted && !fact->absent)
			learn_state(fact);
	}
	FOR_EACH_FACT(fact) {
		REQUIRE(fact, fact->accepted || fact->absent);
		if (!fact->absent)
			check_job_at_rest(fact, before);
	}
	check_stories_at_rest(before);
	FOR_EACH_FACT(fact) {
		fact->begun_since_rest = false;
		if (state_is_final(fact->at_rest) && fact->at_rest != STATE(SKIPPED))
			fact->revivals = 0;
	}
	check_some_selection();
	for (int i = 0; i < QUEUE_COUNT; i++)
		world.queues[i].most_slots = world.queues[i].slots;
	world.calm = true;
}
