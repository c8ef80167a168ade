/* The size of the files. Unless it says otherwise, a function is called between transactions. */
#ifndef STORE_SPACE_H
#define STORE_SPACE_H

#include "store/database.h"

/* Makes a checkpoint if one is due. Once the database proves busy, preallocates the WAL. */
void space_note_commit(struct database *database);

/* Copies the WAL into the database, so that later commits overwrite it and need no new space. */
bool space_checkpoint(struct database *database, struct problem *problem);

/* The same, and leaves the WAL empty. */
bool space_truncate_wal(struct database *database, struct problem *problem);

/* A checkpoint for a store that has fallen idle, and would not notice the removal of its WAL. */
void space_settle(struct database *database);

/* Takes a bounded number of free pages out of the database. It may join a transaction. */
bool space_vacuum_some(struct database *database, struct problem *problem);

/* Whether so much of the file is unused that it is worth giving back. */
bool space_is_wasted(struct database *database);

/* Gives back a bounded amount, and returns whether to go on. */
bool space_give_back(struct database *database);

/* Takes checkpoints over from SQLite; space_note_commit makes them. */
void space_watch_wal(struct database *database);

#endif
