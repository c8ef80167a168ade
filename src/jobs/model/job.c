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

int64_t job_due_at(const struct job_extra *extra)
{
	if (!extra->due_at || extra->due_at == extra->at)
		return extra->due_at;

	const int64_t step = clock_wall_offset() - extra->due_offset;

	return llabs(step) < LEAST_STEP ? extra->due_at
					: clock_add(extra->due_at + MIN(step, 0), MAX(step, 0));
}

void job_set_due_at(struct job_extra *extra, int64_t time)
{
	extra->due_at = time;
	extra->due_offset = clock_wall_offset();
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
	free(extra->progress.data);
	free(extra);
}
