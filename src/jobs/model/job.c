#include "jobs/model/job.h"

#include "base/cleanup.h"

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

void job_extra_free(struct job_extra *extra)
{
	if (!extra)
		return;
	vix_timer_cancel(&extra->due_timer);
	vix_timer_cancel(&extra->deadline_timer);
	if (extra->descriptors)
		descriptor_set_close(extra->descriptors);
	free(extra->descriptors);
	free(extra->progress.data);
	free(extra);
}
