/* Erasing removed data from the store's files. See database_request_scrub. */
#ifndef STORE_SCRUB_H
#define STORE_SCRUB_H

#include "store/database.h"

struct scrub;

/* Whether a scrub was requested since the last call. */
bool scrub_take_request(struct database *database);

/*
 * Between transactions. It does a bounded amount of work, and besides that catches up with what was
 * written since the last step, so the steps end under any load.
 */
bool scrub_step(struct database *database, bool *complete, struct problem *problem);

/* After the database file is closed. Accepts NULL. */
void scrub_free(struct scrub *scrub);

#endif
