/*
 * Ids are never reused, yet a `submit` job does not wait for the disk. So a ceiling well above the
 * last id is stored ahead of need: after a crash ids go on from there, after a clean exit from
 * where they were.
 */
#ifndef JOBS_MODEL_IDS_H
#define JOBS_MODEL_IDS_H

#include "store/store.h"

struct ids {
	uint64_t first; /* of this process */
	uint64_t next;
	uint64_t ceiling;
	uint64_t renew_at;
	uint64_t wanted; /* the ceiling that is being written, or zero */
	struct store_task task;
};

/* These two use the database directly, before the store thread starts and after it has ended. */
bool ids_open(struct ids *ids, struct database *database, struct problem *problem);
bool ids_close(const struct ids *ids, struct database *database, struct problem *problem);

/* Zero if none is left until the disk takes writes again. */
uint64_t ids_issue(struct ids *ids, struct store *store);

/* Whether none is left for the moment in which more are being reserved. */
bool ids_are_awaited(const struct ids *ids);

bool ids_were_issued(const struct ids *ids, uint64_t id);

#endif
