/* What unfinished jobs have in common with records. */
#ifndef STORE_UNFINISHED_H
#define STORE_UNFINISHED_H

#include "store/database.h"

/* Removes what a job holds in other tables: its environment, payload and dependencies. */
bool unfinished_release(struct database *database, uint64_t id, int64_t environment,
			struct problem *problem);

/* Fails unless the last statement changed a row. */
bool unfinished_was_found(struct database *database, uint64_t id, struct problem *problem);

#endif
