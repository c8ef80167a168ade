#ifndef STORE_SCHEMA_H
#define STORE_SCHEMA_H

#include "store/database.h"

enum {
	NO_FORMAT = 0, /* of a database that holds nothing yet */
};

/* Finds the format. Refuses a file that is foreign, newer or seen to be damaged. Writes nothing. */
bool schema_check(struct database *database, int *format, struct problem *problem);

/* From that format to the current one, wholly or not at all. */
bool schema_upgrade(struct database *database, int format, struct problem *problem);

#endif
