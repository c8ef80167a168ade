#include "jobs/lifecycle/periodic.h"

#include "base/calendar.h"
#include "base/cleanup.h"
#include "jobs/lifecycle/timing.h"
#include "proto/bytes.h"

/* The options have been validated, so nothing is cut. NULL if there is no memory. */
static struct calendar *calendar_new(struct job_extra *owner, const Vix__Options *options)
{
	const ProtobufCBinaryData zone =
		options->zone.len > 0 ? options->zone : bytes_of_text(LOCAL_ZONE);
	struct calendar *calendar = malloc(sizeof(*calendar) + options->cron.len + 1);

	if (calendar) {
		*calendar = (struct calendar){.owner = owner, .delay = options->delay};
		snprintf(calendar->zone, sizeof(calendar->zone), "%.*s", BYTES_FORMAT(zone));
		snprintf(calendar->expression, options->cron.len + 1, "%.*s",
			 BYTES_FORMAT(options->cron));
	}
	return calendar;
}

bool periodic_set_calendar(struct job_extra *extra, const Vix__Options *options)
{
	job_drop_calendar(extra);
	return options->cron.len == 0 || (extra->calendar = calendar_new(extra, options));
}

static bool align(const struct calendar *calendar, int64_t *time, struct problem *problem)
{
	const struct zone *zone = NULL;
	struct cron cron;

	if (!calendar_check(calendar->expression, calendar->zone, *time, &cron, &zone, problem))
		return false;
	*time = calendar_next(&cron, zone, *time);
	return true;
}

bool periodic_align(const struct job_extra *extra, int64_t *time, struct problem *problem)
{
	return !extra->calendar || align(extra->calendar, time, problem);
}

bool periodic_check(const Vix__Options *options, int64_t *time, struct problem *problem)
{
	CLEANUP(free_scoped) struct calendar *calendar = calendar_new(NULL, options);

	if (!calendar)
		return problem_no_memory(problem);
	return options->cron.len > 0 ? align(calendar, time, problem)
				     : zone_find(calendar->zone, problem) != NULL;
}

/* As in cron(8), ticks do not come again when the clock is set back, unless that is by hours. */
static int64_t after_served_ticks(int64_t tick, int64_t started, int64_t now)
{
	const int64_t served = MAX(tick, started);

	return served - now > LONGEST_CLOCK_CHANGE ? now : served + 1;
}

void periodic_correct(struct job_extra *extra)
{
	const int64_t earliest = MAX(extra->at, clock_add(clock_wall(), extra->calendar->delay));
	int64_t latest = clock_add(earliest, LONGEST_CLOCK_CHANGE + 1);
	struct problem ignored;

	if (!extra->next_round_at && align(extra->calendar, &latest, &ignored) &&
	    latest < extra->due_at)
		job_set_due_at(extra, earliest);
}

int64_t periodic_next_round(const struct job_extra *extra, int64_t started)
{
	const int64_t now = clock_wall();
	const int64_t tick = job_next_round_at(extra) ?: job_due_at(extra);

	/* After a retry or an extra run, that tick is still to be served. */
	if ((extra->next_round_at || extra->extra_run) && tick > started)
		return tick;
	return extra->calendar ? after_served_ticks(tick, started, now)
			       : timing_next_tick(tick, extra->every, started, now);
}
