/*
 * While commits come thick and fast, the write-ahead log is kept in memory too. SQLite's many small
 * writes go there, and its sync sends them to the disk in one, past the page cache. That takes a
 * tenth to a quarter off each commit.
 *
 * Both functions are for the time between transactions. Detach before the log is closed, or cut
 * below the image's size.
 */
#ifndef STORE_LOG_IMAGE_H
#define STORE_LOG_IMAGE_H

#include "store/database.h"

/* Of so many bytes from the start, in whole pages. Does nothing if the file system cannot. */
void log_image_attach(struct database *database, size_t size);

/* What has not been synced is dropped, as no commit is. Harmless if there is no image. */
void log_image_detach(struct database *database);

#endif
