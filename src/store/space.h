/* The size of the files. Each function is for the time between transactions, and may do nothing. */
#ifndef STORE_SPACE_H
#define STORE_SPACE_H

#include "store/database.h"

/* Once the database proves busy, grows the write-ahead log in one go, and may give it an image. */
void space_note_commit(struct database *database);

/* Lets the write-ahead log start over if it can, so that commits need no new space. */
void space_reuse_log(struct database *database);

/* Whether so much of the file is unused that it is worth giving back. */
bool space_is_wasted(struct database *database);

/* The same, or else whether the log has an image, which a database at rest has no use for. */
bool space_has_surplus(struct database *database);

/* Gives back a bounded amount, and returns whether to go on. */
bool space_give_back(struct database *database);

#endif
