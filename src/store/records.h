/* Removals, which keep the totals in `shelves` true. Both need a transaction. */
#ifndef STORE_RECORDS_H
#define STORE_RECORDS_H

#include "store/database.h"

/* Adds one to `count` if there was such a record. */
bool record_remove(struct database *database, uint64_t id, uint64_t *count,
		   struct problem *problem);
bool record_remove_output(struct database *database, uint64_t id, struct problem *problem);

#endif
