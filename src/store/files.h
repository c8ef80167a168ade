/* The store's files by their names, which others may remove, move or replace at any time. */
#ifndef STORE_FILES_H
#define STORE_FILES_H

#include "store/database.h"

#define DATABASE_NAME "jobs.db"
#define WAL_NAME DATABASE_NAME "-wal"

/* Before SQLite opens them: creates the database file, or checks that it can be used. */
bool files_prepare(struct database *database, bool *has_wal, struct problem *problem);

/*
 * These let files_verify notice a copy that is written over a file. Call the first once the schema
 * is current, and the second after each commit.
 */
bool files_watch_database(struct database *database, struct problem *problem);
void files_watch_wal(struct database *database);

/*
 * Between transactions: fails unless the next start would find what is written now. A WAL that has
 * lost its name is put back.
 */
bool files_verify(struct database *database, struct problem *problem);

/* Describes errno, and returns false. */
bool files_unwritable(const char *path, struct problem *problem);

#endif
