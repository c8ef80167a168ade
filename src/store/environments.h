/* Each distinct environment is stored once, for as long as a job or a record uses it. */
#ifndef STORE_ENVIRONMENTS_H
#define STORE_ENVIRONMENTS_H

#include "store/database.h"

/* Both need a transaction. The id of the empty environment is zero. */
bool environment_acquire(struct database *database, ProtobufCBinaryData bytes, int64_t *id,
			 struct problem *problem);
bool environment_release(struct database *database, int64_t id, struct problem *problem);

#endif
