#include "jobs/model/job.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"

#define LEAST_STEP (100 * MILLISECOND) /* less may be a delay between reading two clocks */

struct job_extra *job_extra(struct job *job)
{
	if (job->extra)
		return job->extra;
	job->extra = malloc(sizeof(*job->extra));
	if (job->extra)
		*job->extra = (struct job_extra){
			.job = job,
			.queued_at = job->submitted_at,
		};
	return job->extra;
}

/* It is read again if the thread stalled between the clocks, which would pass for a step. */
static int64_t exact_wall_offset(void)
{
	for (;;) {
		const int64_t start = clock_boottime();
		const int64_t offset = clock_wall_offset();

		if (clock_boottime() - start < LEAST_STEP / 2)
			return offset;
	}
}

static int64_t keep_distance(const struct job_extra *extra, int64_t time)
{
	const int64_t step = exact_wall_offset() - extra->due_offset;

	return llabs(step) < LEAST_STEP ? time : clock_add(time + MIN(step, 0), MAX(step, 0));
}

bool job_follows_wall_clock(const struct job_extra *extra)
{
	return extra->due_at == extra->at || (extra->calendar && !extra->next_round_at);
}

int64_t job_due_at(const struct job_extra *extra)
{
	if (!extra->due_at || job_follows_wall_clock(extra))
		return extra->due_at;
	return keep_distance(extra, extra->due_at);
}

int64_t job_next_round_at(const struct job_extra *extra)
{
	if (!extra->next_round_at || extra->calendar)
		return extra->next_round_at;
	return keep_distance(extra, extra->next_round_at);
}

void job_set_due_at(struct job_extra *extra, int64_t time)
{
	extra->due_at = time;
	extra->due_offset = exact_wall_offset();
}

void job_drop_calendar(struct job_extra *extra)
{
	if (extra->calendar)
		vix_timer_cancel(&extra->calendar->review);
	free(TAKE(extra->calendar));
}

void job_extra_free(struct job_extra *extra)
{
	if (!extra)
		return;
	vix_timer_cancel(&extra->due_timer);
	vix_timer_cancel(&extra->deadline_timer);
	if (extra->descriptors)
		descriptor_set_close(extra->descriptors);
	free(extra->descriptors);
	free(extra->demand);
	job_drop_calendar(extra);
	free(extra->progress.data);
	free(extra);
}
