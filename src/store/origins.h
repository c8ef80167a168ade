/*
 * Which request became which job. It outlasts the job, so that a client which got no answer can ask
 * again. Only the newest MAX_ORIGIN_RANGES are kept, and a search says how far back it can vouch.
 * The rules of database.h hold here too.
 */
#ifndef STORE_ORIGINS_H
#define STORE_ORIGINS_H

#include "store/database.h"

enum {
	MAX_ORIGIN_RANGES = 250000
};

/* A client's name for one of its requests. The number is zero if it gave none. */
struct origin {
	uint64_t client;
	uint64_t number;
};

/* The numbers are stored. */
enum origin_effect {
	EFFECT_MADE,
	EFFECT_JOINED,	     /* the job was there already, under its key */
	EFFECT_JOINED_OTHER, /* and had other work or options */
};

/* So many consecutive numbers became as many consecutive ids. */
struct origin_range {
	struct origin first;
	uint64_t first_id;
	uint64_t count;
	enum origin_effect effect;
};

bool database_add_origin(struct database *database, struct origin origin, uint64_t id,
			 enum origin_effect effect, struct problem *problem);

/* Times are on CLOCK_BOOTTIME. */
struct origin_search {
	uint64_t client;
	int64_t since;
	void (*visit)(void *data, const struct origin_range *range);
	void *data;

	/* The search sets these. */
	int64_t complete_since; /* ranges that were written earlier may be gone */
	bool in_doubt;		/* a commit that failed may yet turn up, with ranges of its own */
};

/* Visits the client's ranges, the newest first. Its cost follows what was written since then. */
bool database_search_origins(struct database *database, struct origin_search *search,
			     struct problem *problem);

/* For transaction_end alone: writes the open range if `good`, and otherwise drops it. */
bool origins_flush(struct database *database, bool good, struct problem *problem);

#endif
