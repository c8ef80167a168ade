/* Between two ticks a periodic job has one round: an attempt, and at most its retries. */
#include "tests/unit/jobs/model/model.h"

/* The number of the last tick up to that time. A calendar's are the whole minutes. */
static int64_t tick_at(const struct fact *fact, int64_t time)
{
	return (time - (fact->by_calendar ? 0 : fact->given_at)) / fact->period;
}

/* A `retry` begins a period afresh, and an attempt that is lost may have had another start. */
static bool ticks_are_known(const struct fact *fact)
{
	return !(fact->revived && (fact->may_cancel || fact->has_needed)) &&
	       !fact->may_be_interrupted;
}

static bool has_ticked(const struct fact *fact, int64_t time)
{
	if (fact->attempt == 0 && !fact->by_calendar)
		return true;
	return tick_at(fact, time) > tick_at(fact, fact->started_at ?: fact->given_at);
}

void check_round(struct fact *fact, int64_t started_at)
{
	const bool is_repeat = fact->may_repeat && is_repeatable(fact);
	const bool is_retry = !is_repeat && ticks_are_known(fact) && !has_ticked(fact, started_at);
	struct ending *last = ending_of(fact, fact->attempt);

	REQUIRE(fact, !is_retry || has_retry_left(fact));
	last->ruled_out = is_retry;
	/* A repeatable call begins its next round before the last is on disk. */
	last->certain |= fact->attempt > 0 && !has_retry_left(fact) && !fact->may_repeat &&
			 !fact->may_cancel && !fact->unreleased;
	if (!is_retry) /* a late retry is taken for a new round, so this may count too few */
		fact->failures = 0;
}

/* An edit has set its times. */
void note_end_of_round(struct fact *fact)
{
	if (fact->attempt > 0 && !fact->may_be_interrupted && !fact->may_cancel)
		ending_of(fact, fact->attempt)->certain = true;
}

bool may_await_tick(const struct fact *fact)
{
	return world.stopping || !ticks_are_known(fact) ||
	       !has_ticked(fact, clock_wall() - MILLISECOND);
}
