/*
 * SQLite's way to the store's files. All I/O goes to its default VFS. This layer adds a
 * lock that no close() elsewhere in the process can drop, and remembers which file each name led
 * to. Every sqlite3_file given here must come from a connection that was opened with it.
 */
#ifndef STORE_VFS_H
#define STORE_VFS_H

#include <sqlite3.h>
#include <stdint.h>

/* Registers it, and returns its name for sqlite3_open_v2. NULL if there is no memory. */
const char *vfs_register(void);

/*
 * SQLite writes each page of a commit to the WAL with two calls. They are gathered until the sync,
 * or any other use of the file, which then reports a failure to write. The first function is for
 * those who write without a sync, and the second for what a rollback has made void.
 */
int vfs_flush(sqlite3_file *base);
void vfs_drop_unflushed(sqlite3_file *base);

enum file_place {
	FILE_IN_PLACE,
	FILE_DISPLACED,	  /* its name leads to another file, or to none */
	FILE_TRUNCATED,	  /* by someone else */
	FILE_OVERWRITTEN, /* by someone else, as far as vfs_watch shows */
	FILE_UNKNOWN,	  /* errno says why */
};

/* From now on, vfs_locate notices if someone else changes the 4 KiB at this offset. */
void vfs_watch(sqlite3_file *base, int64_t offset);

/* What a new process would find under the name of this open file. It costs a stat and a read. */
enum file_place vfs_locate(sqlite3_file *base);

/* Goes on with the file that now has the name, which must hold the same bytes. Not for the lock. */
int vfs_reopen(sqlite3_file *base);

/* From now on, each write is announced before it is made. */
typedef void write_observer(void *data, int64_t offset, int size);
void vfs_observe_writes(sqlite3_file *base, write_observer *observer, void *data);

#endif
