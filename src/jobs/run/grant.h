/* The items and amounts that one attempt is given, in the form in which they are stored too. */
#ifndef JOBS_RUN_GRANT_H
#define JOBS_RUN_GRANT_H

#include "jobs/model/resource.h"
#include "proto/arena.h"

/* An amount of one stock. */
struct hold {
	struct stock *stock;
	uint64_t amount;
	uint64_t lent;	   /* of that, to other runs */
	uint64_t borrowed; /* likewise, from them */
};

/* It is one allocation, for its owner to free. */
struct grant {
	size_t count;
	Vix__Holding **holdings; /* the messages of the parts */
	struct grant_part {
		struct item *item;
		struct hold hold;
		Vix__Holding message;
	} parts[];
};

/* With room for so many parts. Both give NULL if there is no memory. */
struct grant *grant_new(size_t room);

/* Exactly what the attempt held, whatever the configuration now says. */
struct grant *grant_of_attempt(struct resources *resources, const Vix__Attempt *attempt);

/*
 * Adds `entry`, if given, and NAME=VALUE for each resource that has a variable. The grant may be
 * NULL. False if the arena ran out.
 */
bool grant_set_variables(const struct grant *grant, const struct resources *resources,
			 const char *entry, Vix__Command *command, struct arena *arena);

void grant_add(struct grant *grant, struct item *item, uint64_t amount);

/*
 * For a call: adds what its worker's process has. The call holds none of it, as that is withheld
 * already. But it is stored with the attempt, and so the call holds it after a restart. This frees
 * `grant`, which may be NULL, and gives a new one, or NULL if there is no memory.
 */
struct grant *grant_add_workers(struct grant *grant, const struct grant *of_worker);

/* The attempt borrows from the grant, which may be NULL. */
static inline void grant_describe(const struct grant *grant, Vix__Attempt *attempt)
{
	attempt->n_holdings = grant ? grant->count : 0;
	attempt->holdings = grant ? grant->holdings : NULL;
}

#endif
