/*
 * All that some jobs depend on, directly or not. An edit that makes one of these depend on those
 * jobs would close a cycle. Finished jobs count too, since `retry` can bring them back.
 *
 * Only an edit adds to what an existing job depends on. So one ancestry exists at a time, and stays
 * true until it is freed; the others wait for that.
 */
#ifndef JOBS_REQUESTS_ANCESTRY_H
#define JOBS_REQUESTS_ANCESTRY_H

#include "jobs/requests/refusal.h"
#include "jobs/requests/service.h"

struct ancestry;

/* It starts zeroed. */
struct ancestries {
	struct ancestry *first; /* it has the turn */
	struct ancestry *last;
};

/* The error is NULL, or says which of the jobs is on no record, or what else has failed. */
typedef void ancestry_callback(void *data, Vix__Error *error);

/* Of the jobs that those options need. Calls back later, once. NULL if there is no memory. */
struct ancestry *ancestry_find(struct service *service, const Vix__Options *options,
			       ancestry_callback *found, void *data);

/* These two are for after the callback. Any thread may call the first. The second accepts NULL. */
bool ancestry_contains(const struct ancestry *ancestry, uint64_t id);
void ancestry_free(struct ancestry *ancestry);

#endif
