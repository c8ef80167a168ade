/* The bytes of the database file that hold no data, which SQLite has no call to clear. */
#ifndef STORE_PAGES_H
#define STORE_PAGES_H

#include "store/database.h"

/* Fails if another program has rebuilt the database with a layout that is not known here. */
bool pages_check_layout(struct database *database, struct problem *problem);

/*
 * Zeroes the unused bytes of a page in use, directly in the file, which must be up to date with the
 * WAL. Pages count from 1. No other byte changes, so a write that a crash tears does no harm.
 */
bool pages_zero_unused(struct database *database, uint32_t number, struct problem *problem);

#endif
