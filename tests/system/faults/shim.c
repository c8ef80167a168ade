/*
 * The side of faults.h that lives in the program under test: it alters a few methods of SQLite's
 * default file system, and stands before the allocators. It does nothing until a database is opened
 * in a directory that has the controls. From then on a sync goes to the copy, not to the disk.
 */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sqlite3.h>
#include <stdint.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "tests/system/faults/shared.h"

/* It follows the real file system's own struct. */
struct tracking {
	sqlite3_io_methods methods;
	const sqlite3_io_methods *real;
	int file, synced;
	off_t dirty_start, dirty_end;
};

static _Atomic(struct faults *) faults;
static struct joined directory;
static sqlite3_vfs *real_vfs;
static sqlite3_mem_methods real_memory;

/* ---- Files ---- */

static struct tracking *tracking_of(sqlite3_file *file)
{
	return (struct tracking *)((char *)file + real_vfs->szOsFile);
}

static bool disk_fails(struct fault *fault)
{
	int error = fault_strikes(fault);

	if (access(faults_join(directory.text, CONTROL_NAME ".ENOSPC").text, F_OK) == 0)
		error = ENOSPC;
	if (access(faults_join(directory.text, CONTROL_NAME ".EIO").text, F_OK) == 0)
		error = EIO;
	errno = error;
	return error;
}

static int read_file(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
	faults->bytes_read += size;
	return tracking_of(file)->real->xRead(file, data, size, offset);
}

static int write_file(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
	struct tracking *tracking = tracking_of(file);

	if (disk_fails(&faults->write))
		return errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
	faults->bytes_written += size;
	tracking->dirty_start = MIN(tracking->dirty_start, offset);
	tracking->dirty_end = MAX(tracking->dirty_end, offset + size);
	return tracking->real->xWrite(file, data, size, offset);
}

static int sync_file(sqlite3_file *file, int flags UNUSED)
{
	struct tracking *tracking = tracking_of(file);

	faults_pass_stall(faults);
	if (disk_fails(&faults->sync))
		return SQLITE_IOERR_FSYNC;
	faults_copy(tracking->file, tracking->synced, tracking->dirty_start, tracking->dirty_end);
	tracking->dirty_start = INT64_MAX;
	tracking->dirty_end = 0;
	return SQLITE_OK;
}

static int close_file(sqlite3_file *file)
{
	struct tracking *tracking = tracking_of(file);

	close(tracking->file);
	close(tracking->synced);
	return tracking->real->xClose(file);
}

/* A file that has no copy yet counts as synced. */
static int open_copy(int file, const char *path)
{
	const struct joined name = faults_join(path, SYNCED_SUFFIX);
	const struct joined draft = faults_join(name.text, ".new");
	int copy = open(name.text, O_WRONLY | O_CLOEXEC);

	if (copy >= 0)
		return copy;
	copy = open(draft.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	faults_copy(file, copy, 0, INT64_MAX);
	faults_require(rename(draft.text, name.text) == 0, name.text);
	return copy;
}

static void track(sqlite3_file *file, const char *path)
{
	struct tracking *tracking = tracking_of(file);

	*tracking = (struct tracking){*file->pMethods, file->pMethods, .dirty_end = INT64_MAX};
	tracking->file = open(path, O_RDONLY | O_CLOEXEC);
	tracking->synced = open_copy(tracking->file, path);
	tracking->methods.xRead = read_file;
	tracking->methods.xWrite = write_file;
	tracking->methods.xSync = sync_file;
	tracking->methods.xClose = close_file;
	file->pMethods = &tracking->methods;
}

static void find_controls(const char *path)
{
	directory = faults_join(path, "");
	dirname(directory.text);
	faults = access(faults_join(directory.text, CONTROL_NAME).text, F_OK) == 0
			 ? faults_attach(directory.text)
			 : NULL;
}

static int open_file(sqlite3_vfs *vfs UNUSED, const char *path, sqlite3_file *file, int flags,
		     int *granted)
{
	if (path && flags & SQLITE_OPEN_MAIN_DB)
		find_controls(path);

	int code = real_vfs->xOpen(real_vfs, path, file, flags, granted);

	if (code == SQLITE_OK && path && faults)
		track(file, path);
	return code;
}

/* The copy goes first, so that it cannot be taken for that of the next file of this name. */
static int delete_file(sqlite3_vfs *vfs UNUSED, const char *path, int sync_directory)
{
	unlink(faults_join(path, SYNCED_SUFFIX).text);
	return real_vfs->xDelete(real_vfs, path, sync_directory);
}

/* ---- Memory ---- */

static bool memory_fails(void)
{
	if (!faults || !fault_strikes(&faults->allocation))
		return false;
	errno = ENOMEM;
	return true;
}

static void *allocate_for_sqlite(int size)
{
	return memory_fails() ? NULL : real_memory.xMalloc(size);
}

static void *reallocate_for_sqlite(void *memory, int size)
{
	return memory_fails() ? NULL : real_memory.xRealloc(memory, size);
}

/* The linker's --wrap chooses the symbols. */
void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__real_realloc");
void *real_aligned_alloc(size_t alignment, size_t size) __asm__("__real_aligned_alloc");
void *faulty_aligned_alloc(size_t alignment, size_t size) __asm__("__wrap_aligned_alloc");
void *faulty_malloc(size_t size) __asm__("__wrap_malloc");
void *faulty_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *faulty_realloc(void *memory, size_t size) __asm__("__wrap_realloc");

void *faulty_malloc(size_t size)
{
	return memory_fails() ? NULL : real_malloc(size);
}

void *faulty_calloc(size_t count, size_t size)
{
	return memory_fails() ? NULL : real_calloc(count, size);
}

void *faulty_realloc(void *memory, size_t size)
{
	return memory_fails() ? NULL : real_realloc(memory, size);
}

void *faulty_aligned_alloc(size_t alignment, size_t size)
{
	return memory_fails() ? NULL : real_aligned_alloc(alignment, size);
}

__attribute__((constructor)) static void install(void)
{
	static sqlite3_vfs vfs;

	sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);

	sqlite3_mem_methods memory = real_memory;

	memory.xMalloc = allocate_for_sqlite;
	memory.xRealloc = reallocate_for_sqlite;
	faults_require(sqlite3_config(SQLITE_CONFIG_MALLOC, &memory) == SQLITE_OK,
		       "sqlite3_config");

	real_vfs = sqlite3_vfs_find(NULL);
	vfs = *real_vfs;
	vfs.zName = "faults";
	vfs.szOsFile += (int)sizeof(struct tracking);
	vfs.xOpen = open_file;
	vfs.xDelete = delete_file;
	sqlite3_vfs_register(&vfs, true);
}
