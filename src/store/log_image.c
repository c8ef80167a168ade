/*
 * The image stands between SQLite and its open file, whose table of methods it replaces. Whatever
 * lies beyond the image is passed on, and so is every sync.
 */
#include "store/log_image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "store/sql.h"

struct log_image {
	sqlite3_io_methods methods;
	const sqlite3_io_methods *plain;
	sqlite3_file *file;
	int direct; /* the same file, with O_DIRECT */
	uint8_t *bytes;
	size_t size;
	size_t dirty_start; /* past the end if nothing is dirty */
	size_t dirty_end;
};

static struct log_image *image_of(const sqlite3_file *file)
{
	return CONTAINER_OF(file->pMethods, struct log_image, methods);
}

/* How many of these bytes, from the first on, the image holds. */
static int part_inside(const struct log_image *image, int size, sqlite3_int64 offset)
{
	return (int)MIN(MAX((sqlite3_int64)image->size - offset, 0), size);
}

static int read_log(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
	const struct log_image *image = image_of(file);
	const int inside = part_inside(image, size, offset);

	if (inside > 0)
		memcpy(data, image->bytes + offset, (size_t)inside);
	if (inside == size)
		return SQLITE_OK;
	return image->plain->xRead(file, (char *)data + inside, size - inside, offset + inside);
}

static int write_log(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
	struct log_image *image = image_of(file);
	const int inside = part_inside(image, size, offset);

	if (inside > 0) {
		memcpy(image->bytes + offset, data, (size_t)inside);
		image->dirty_start = MIN(image->dirty_start, (size_t)offset);
		image->dirty_end = MAX(image->dirty_end, (size_t)(offset + inside));
	}
	if (inside == size)
		return SQLITE_OK;
	return image->plain->xWrite(file, (const char *)data + inside, size - inside,
				    offset + inside);
}

/* Sets errno on failure. */
static bool write_pages(const struct log_image *image, size_t start, size_t end)
{
	const size_t offset = start - start % PAGE_BYTES;
	const size_t size = roundup(end, (size_t)PAGE_BYTES) - offset;

	errno = ENOSPC; /* which a short write means too */
	return pwrite(image->direct, image->bytes + offset, size, (off_t)offset) == (ssize_t)size;
}

/* Lack of room counts as a failed write. Any other failure leaves the doubt that a sync's does. */
static int flush(struct log_image *image)
{
	if (image->dirty_start < image->dirty_end &&
	    !write_pages(image, image->dirty_start, image->dirty_end))
		return errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? SQLITE_IOERR_WRITE
									    : SQLITE_IOERR_FSYNC;
	image->dirty_start = SIZE_MAX;
	image->dirty_end = 0;
	return SQLITE_OK;
}

static int sync_log(sqlite3_file *file, int flags)
{
	struct log_image *image = image_of(file);

	return flush(image) ?: image->plain->xSync(file, flags);
}

static void image_free(struct log_image *image)
{
	if (image->bytes != MAP_FAILED)
		munmap(image->bytes, image->size);
	close_scoped(&image->direct);
	free(image);
}

/*
 * The log is opened by its name, which after a move may be another's. And unless overwrites are
 * safe, SQLite writes the end of a commit's padding after the sync, where a detach would drop it.
 */
static bool suits_image(const struct database *database)
{
	sqlite3_file *file;
	int moved;

	sqlite3_file_control(database->handle, NULL, SQLITE_FCNTL_FILE_POINTER, &file);
	return file->pMethods->xDeviceCharacteristics(file) & SQLITE_IOCAP_POWERSAFE_OVERWRITE &&
	       file->pMethods->xFileControl(file, SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK &&
	       !moved;
}

/* The write changes nothing, and proves that the file system takes such writes. */
static bool load(struct log_image *image, const struct database *database)
{
	const char *path = sqlite3_filename_wal(sqlite3_db_filename(database->handle, "main"));

	image->direct = open(path, O_RDWR | O_DIRECT | O_CLOEXEC);
	image->bytes =
		mmap(NULL, image->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return image->direct >= 0 && image->bytes != MAP_FAILED && suits_image(database) &&
	       pread(image->direct, image->bytes, image->size, 0) == (ssize_t)image->size &&
	       write_pages(image, image->size - PAGE_BYTES, image->size);
}

void log_image_attach(struct database *database, size_t size)
{
	sqlite3_file *file = sql_log_file(database);
	struct log_image *image = file && !database->log_image ? malloc(sizeof(*image)) : NULL;

	if (!image)
		return;
	*image = (struct log_image){
		.methods = *file->pMethods,
		.plain = file->pMethods,
		.file = file,
		.size = size,
		.dirty_start = SIZE_MAX,
	};
	if (!load(image, database)) {
		image_free(image);
		return;
	}
	image->methods.xRead = read_log;
	image->methods.xWrite = write_log;
	image->methods.xSync = sync_log;
	file->pMethods = &image->methods;
	database->log_image = image;
}

void log_image_detach(struct database *database)
{
	struct log_image *image = TAKE(database->log_image);

	if (!image)
		return;
	image->file->pMethods = image->plain;
	image_free(image);
}
