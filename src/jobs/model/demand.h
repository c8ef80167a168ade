/* What a job asks for, if that is more than one slot. */
#ifndef JOBS_MODEL_DEMAND_H
#define JOBS_MODEL_DEMAND_H

#include "jobs/model/job.h"
#include "jobs/model/resource.h"

struct queue;

struct demand {
	uint32_t slots;
	bool passed_over; /* its turn has come in its queue, but its resources were not there */
	size_t count;
	struct need {
		struct resource *resource;
		uint64_t amount;
	} needs[]; /* in the order of the resources' numbers */
};

static inline bool options_make_demand(const Vix__Options *options)
{
	return options->slots > 1 || options->memory || options->n_needs > 0;
}

/* Both are for the caller to free, and NULL if there is no memory. */
struct demand *demand_new(struct resources *resources, const Vix__Options *options);
struct demand *demand_copy(const struct demand *demand);

/* Whether they are for the same things, in whatever amounts. */
bool demands_are_alike(const struct demand *one, const struct demand *other);

/* Zero if it does not need that. */
uint64_t demand_amount(const struct demand *demand, const struct resource *resource);

/* Whether so much could be given to one job, were nothing taken or withheld. */
bool slots_suffice(const struct queue *queue, uint32_t slots, struct problem *problem);
bool supply_suffices(const struct resource *resource, uint64_t amount, struct problem *problem);

/* The same for all of a demand, and without what is withheld. */
bool demand_is_possible(const struct demand *demand, const struct queue *queue,
			struct problem *problem);

/* NULL for most jobs. */
static inline struct demand *job_demand(const struct job *job)
{
	return job->extra ? job->extra->demand : NULL;
}

static inline uint32_t job_slots(const struct job *job)
{
	return job_demand(job) ? job_demand(job)->slots : 1;
}

static inline bool job_needs_resources(const struct job *job)
{
	return job_demand(job) && job_demand(job)->count > 0;
}

#endif
