/* Brings the stored jobs into memory at start-up, and deals with those that a crash has cut off. */
#ifndef JOBS_RECOVER_H
#define JOBS_RECOVER_H

#include "jobs/lifecycle/lifecycle.h"
#include "store/database.h"

/* Uses the database directly, before the store thread starts. */
bool recover_all(struct lifecycle *lifecycle, struct database *database, bool crashed,
		 struct problem *problem);

/* Once the store thread runs: the cancellations of `--replace` may not have reached the disk. */
void recover_replacements(struct lifecycle *lifecycle);

#endif
