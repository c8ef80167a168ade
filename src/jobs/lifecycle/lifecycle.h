/* What this folder works on. As in struct model, the parts are only declared. */
#ifndef JOBS_LIFECYCLE_LIFECYCLE_H
#define JOBS_LIFECYCLE_LIFECYCLE_H

#include "jobs/model/model.h"

struct lifecycle {
	struct model *model;
	struct runs *runs;
	struct dependencies *dependencies;
	struct endings *endings;
	struct writes *writes;
	/* See dependencies_begin_revival. */
	unsigned revivals;
	bool skips_put_off;

	unsigned short seed[3]; /* for the jitter of backoffs */
};

#endif
