/* How the source of events learns what becomes of every job. Without one it costs a branch. */
#ifndef JOBS_MODEL_OBSERVER_H
#define JOBS_MODEL_OBSERVER_H

#include "jobs/model/job.h"
#include "jobs/model/model.h"

/* None of these may change a job. In all but the first, the job has its run. */
struct observer {
	void (*moving)(struct observer *observer, const struct job *job, Vix__State state);
	void (*starting)(struct observer *observer, const struct job *job);
	void (*progressed)(struct observer *observer, const struct job *job);

	/* The attempt never began after all. */
	void (*withdrawn)(struct observer *observer, const struct job *job);

	/* The attempt is over and the job is not. Its outcome goes to the store in this turn. */
	void (*attempted)(struct observer *observer, const struct job *job);
};

#define OBSERVE(model, what, ...)                                                \
	do {                                                                     \
		if (__builtin_expect((model)->observer != NULL, 0))              \
			(model)->observer->what((model)->observer, __VA_ARGS__); \
	} while (0)

#endif
