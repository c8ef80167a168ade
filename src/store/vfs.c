/*
 * SQLite's own locks are POSIX locks, which a process loses when it closes any descriptor of the
 * file, such as one that a client passed in. An open file description lock belongs to one
 * descriptor, and still conflicts with the POSIX locks of other programs. It is exclusive and is
 * held until the file is closed, so the connection must be in exclusive locking mode.
 */
#include "store/vfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/macros.h"

enum {
	GATHERED_BYTES =
		64 << 10, /* the largest page, which is the most that SQLite writes at once */
	WATCHED_BYTES = 4096,
};

struct vfs_file {
	sqlite3_file base;
	sqlite3_file *inner; /* the default VFS's */
	const char *path;    /* SQLite's, until the close; NULL for a temporary file */
	int flags;
	int lock; /* a descriptor that is open only to hold it, or -1 */
	dev_t device;
	ino_t inode;
	int64_t size; /* at least */
	write_observer *observer;
	void *observer_data;

	/* Writes to the WAL that follow one another, and have yet to be made. */
	uint8_t *gathered;
	int64_t gathered_offset;
	int gathered_size;

	/* The watched bytes, as this process left them. */
	int64_t watched_offset; /* negative if there are none */
	bool watched_known;	/* false if they could not be read */
	uint8_t watched[WATCHED_BYTES];
};

static sqlite3_vfs *default_vfs;

static struct vfs_file *file_of(sqlite3_file *base)
{
	return CONTAINER_OF(base, struct vfs_file, base);
}

#define FORWARD(base, method, ...) \
	file_of(base)->inner->pMethods->method(file_of(base)->inner __VA_OPT__(, ) __VA_ARGS__)

/* Accepts NULL, and a file that failed to open. */
static void inner_free(sqlite3_file *inner)
{
	if (inner && inner->pMethods)
		inner->pMethods->xClose(inner);
	free(inner);
}

DEFINE_CLEANUP(sqlite3_file *, inner_free)

/* Replaces the inner file, or else changes nothing. */
static int open_inner(struct vfs_file *file, int *granted)
{
	CLEANUP(inner_free_scoped) sqlite3_file *inner = calloc(1, (size_t)default_vfs->szOsFile);
	struct stat status = {0};

	if (!inner)
		return SQLITE_NOMEM;

	const int code = default_vfs->xOpen(default_vfs, file->path, inner, file->flags, granted);

	if (code != SQLITE_OK)
		return code;
	if (file->path && stat(file->path, &status) < 0)
		return SQLITE_CANTOPEN;
	inner_free(file->inner);
	file->inner = TAKE(inner);
	file->device = status.st_dev;
	file->inode = status.st_ino;
	file->size = status.st_size;
	return SQLITE_OK;
}

/* What lies past the end of the file reads as zeros. */
static bool read_watched(sqlite3_file *base, uint8_t bytes[WATCHED_BYTES])
{
	const int code = FORWARD(base, xRead, bytes, WATCHED_BYTES, file_of(base)->watched_offset);

	return code == SQLITE_OK || code == SQLITE_IOERR_SHORT_READ;
}

void vfs_watch(sqlite3_file *base, int64_t offset)
{
	struct vfs_file *file = file_of(base);

	file->watched_offset = offset;
	file->watched_known = read_watched(base, file->watched);
}

static int write_through(sqlite3_file *base, const void *data, int size, sqlite3_int64 offset)
{
	struct vfs_file *file = file_of(base);
	const int64_t watched = file->watched_offset;
	const int code = FORWARD(base, xWrite, data, size, offset);
	const int number = errno;

	if (code == SQLITE_OK)
		file->size = MAX(file->size, offset + size);
	if (watched >= 0 && offset < watched + WATCHED_BYTES && watched < offset + size)
		vfs_watch(base, watched); /* a write that failed may have changed them too */
	errno = number;
	return code;
}

int vfs_flush(sqlite3_file *base)
{
	struct vfs_file *file = file_of(base);
	const int size = file->gathered_size;

	file->gathered_size = 0;
	return size > 0 ? write_through(base, file->gathered, size, file->gathered_offset)
			: SQLITE_OK;
}

void vfs_drop_unflushed(sqlite3_file *base)
{
	file_of(base)->gathered_size = 0;
}

static int close_file(sqlite3_file *base)
{
	struct vfs_file *file = file_of(base);

	free(file->gathered);
	inner_free(file->inner);
	close_scoped(&file->lock);
	return SQLITE_OK;
}

static int read_file(sqlite3_file *base, void *data, int size, sqlite3_int64 offset)
{
	return vfs_flush(base) ?: FORWARD(base, xRead, data, size, offset);
}

static int write_file(sqlite3_file *base, const void *data, int size, sqlite3_int64 offset)
{
	struct vfs_file *file = file_of(base);

	if (file->observer)
		file->observer(file->observer_data, offset, size);
	if (offset != file->gathered_offset + file->gathered_size ||
	    size > GATHERED_BYTES - file->gathered_size) {
		const int code = vfs_flush(base);

		if (code != SQLITE_OK)
			return code;
	}
	if (!file->gathered || size > GATHERED_BYTES)
		return write_through(base, data, size, offset);
	if (file->gathered_size == 0)
		file->gathered_offset = offset;
	memcpy(file->gathered + file->gathered_size, data, (size_t)size);
	file->gathered_size += size;
	return SQLITE_OK;
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size)
{
	const int code = vfs_flush(base);

	file_of(base)->size = MIN(file_of(base)->size, size);
	return code ?: FORWARD(base, xTruncate, size);
}

static int sync_file(sqlite3_file *base, int flags)
{
	return vfs_flush(base) ?: FORWARD(base, xSync, flags);
}

static int measure_file(sqlite3_file *base, sqlite3_int64 *size)
{
	return vfs_flush(base) ?: FORWARD(base, xFileSize, size);
}

static int lock_file(sqlite3_file *base, int level UNUSED)
{
	struct vfs_file *file = file_of(base);
	const struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

	if (file->lock < 0)
		file->lock = open(file->path, O_RDWR | O_CLOEXEC);
	if (file->lock >= 0 && fcntl(file->lock, F_OFD_SETLK, &whole) == 0)
		return SQLITE_OK;
	return errno == EAGAIN ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

static int keep_lock(sqlite3_file *base UNUSED, int level UNUSED)
{
	return SQLITE_OK;
}

static int check_reserved_lock(sqlite3_file *base UNUSED, int *reserved)
{
	*reserved = false;
	return SQLITE_OK;
}

static int control_file(sqlite3_file *base, int operation, void *argument)
{
	return FORWARD(base, xFileControl, operation, argument);
}

static int sector_size(sqlite3_file *base)
{
	return FORWARD(base, xSectorSize);
}

static int device_characteristics(sqlite3_file *base)
{
	return FORWARD(base, xDeviceCharacteristics);
}

static const sqlite3_io_methods methods = {
	.iVersion = 1,
	.xClose = close_file,
	.xRead = read_file,
	.xWrite = write_file,
	.xTruncate = truncate_file,
	.xSync = sync_file,
	.xFileSize = measure_file,
	.xLock = lock_file,
	.xUnlock = keep_lock,
	.xCheckReservedLock = check_reserved_lock,
	.xFileControl = control_file,
	.xSectorSize = sector_size,
	.xDeviceCharacteristics = device_characteristics,
};

static int open_file(sqlite3_vfs *vfs UNUSED, const char *path, sqlite3_file *base, int flags,
		     int *granted)
{
	struct vfs_file *file = file_of(base);

	*file = (struct vfs_file){.path = path, .flags = flags, .lock = -1, .watched_offset = -1};
	if (flags & SQLITE_OPEN_WAL && !(file->gathered = malloc(GATHERED_BYTES)))
		return SQLITE_NOMEM;

	const int code = open_inner(file, granted);

	if (code == SQLITE_OK)
		base->pMethods = &methods;
	else
		free(file->gathered);
	return code;
}

const char *vfs_register(void)
{
	static sqlite3_vfs vfs;

	if (default_vfs)
		return vfs.zName;
	default_vfs = sqlite3_vfs_find(NULL);
	if (!default_vfs)
		return NULL;
	vfs = *default_vfs;
	vfs.zName = "vixd";
	vfs.szOsFile = sizeof(struct vfs_file);
	vfs.xOpen = open_file;
	sqlite3_vfs_register(&vfs, false);
	return vfs.zName;
}

/* It asks for no times: once they are read, the kernel would update the inode at the next write. */
enum file_place vfs_locate(sqlite3_file *base)
{
	const struct vfs_file *file = file_of(base);
	struct statx status;
	uint8_t watched[WATCHED_BYTES];

	if (statx(AT_FDCWD, file->path, 0, STATX_INO | STATX_SIZE, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR ? FILE_DISPLACED : FILE_UNKNOWN;
	if (makedev(status.stx_dev_major, status.stx_dev_minor) != file->device ||
	    status.stx_ino != file->inode)
		return FILE_DISPLACED;
	if (file->watched_known &&
	    file->watched_offset + WATCHED_BYTES <= (int64_t)status.stx_size) {
		if (!read_watched(base, watched))
			return FILE_UNKNOWN;
		if (memcmp(watched, file->watched, WATCHED_BYTES) != 0)
			return FILE_OVERWRITTEN;
	}
	return (int64_t)status.stx_size < file->size ? FILE_TRUNCATED : FILE_IN_PLACE;
}

int vfs_reopen(sqlite3_file *base)
{
	return open_inner(file_of(base), NULL);
}

void vfs_observe_writes(sqlite3_file *base, write_observer *observer, void *data)
{
	file_of(base)->observer = observer;
	file_of(base)->observer_data = data;
}
