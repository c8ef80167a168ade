#ifndef STORE_TRANSACTION_H
#define STORE_TRANSACTION_H

#include "store/database.h"

/*
 * Transactions nest, and only the outermost commits or rolls back. Each begin, failed or not, needs
 * an end, which is told whether all went well so far and returns whether that is still so.
 */
bool transaction_begin(struct database *database, struct problem *problem);
bool transaction_end(struct database *database, bool good, struct problem *problem);

/* Evaluates `writes` inside a transaction. */
#define ATOMICALLY(database, problem, writes) \
	transaction_end(database, transaction_begin(database, problem) && (writes), problem)

/* Whether a commit that failed may yet turn up after a crash. */
bool transaction_in_doubt(const struct database *database);

/* Makes a change that means nothing, so that the commit has to reach the disk. */
bool transaction_probe(struct database *database, struct problem *problem);

/* Whether more output is discarded than this commit will remove, so that another should follow. */
bool transaction_leaves_output(struct database *database, bool *leaves, struct problem *problem);

#endif
