/*
 * The posts that completed and have no record, as ranges of ids. That is all which `wait` and
 * `--after` need, and a million jobs that were posted in a row take one row.
 */
#ifndef STORE_COMPLETIONS_H
#define STORE_COMPLETIONS_H

#include "store/database.h"

/* Within a transaction. */
bool completions_add(struct database *database, uint64_t first, uint64_t count,
		     struct problem *problem);
bool completions_remove(struct database *database, uint64_t id, uint64_t *count,
			struct problem *problem);

#endif
