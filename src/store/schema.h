#ifndef STORE_SCHEMA_H
#define STORE_SCHEMA_H

#include "store/database.h"

/* Refuses a file that is foreign, newer or seen to be damaged. It writes nothing. */
bool schema_check(struct database *database, bool *empty, struct problem *problem);

bool schema_create(struct database *database, struct problem *problem);

#endif
