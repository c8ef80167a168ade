#ifndef STORE_MIGRATIONS_H
#define STORE_MIGRATIONS_H

#include <stddef.h>

#include "store/database.h"

/*
 * One step towards a format: SQL, a function, or both in that order. All the steps of an upgrade
 * share a transaction. A function sees the schema as the steps before it left it, so it brings its
 * own SQL and calls nothing in database.h.
 */
struct migration {
	int format;
	const char *sql;
	bool (*run)(struct database *database, struct problem *problem);
};

/* By rising format. That of the last is the one in use. */
extern const struct migration migrations[];
extern const size_t migration_count;

#endif
