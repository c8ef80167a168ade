#include "jobs/run/marks.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "keeper/record.h"

#define MARKS_FILE "calls"
#define NEW_MARKS_FILE "calls.new"

struct mark {
	uint64_t id;	  /* zero if it is free */
	uint32_t attempt; /* or the number of the next free mark */
	_Atomic uint32_t state;
};

enum {
	HIGHEST_PID = 4 << 20, /* so no more commands can run at once */
	CHUNK_SIZE = 64 << 10, /* a multiple of every page size */
	CHUNK_LENGTH = CHUNK_SIZE / sizeof(struct mark),
	FIRST_MARK = howmany(sizeof(struct boot_id), sizeof(struct mark)), /* after the boot's id */
};

struct marks {
	int directory;
	int file;
	struct boot_id boot;

	struct mark **chunks; /* each is mapped by itself, so that no mark ever moves */
	size_t chunk_count;
	uint32_t first_unused;
	uint32_t first_free; /* below that; or zero */
	bool incomplete;     /* some attempt has no mark */

	struct mark *old; /* the last daemon's file, sorted; NULL if it proves nothing */
	size_t old_count;
};

static int compare_marks(const void *one, const void *other)
{
	const struct mark *first = one;
	const struct mark *second = other;

	if (first->id != second->id)
		return first->id > second->id ? 1 : -1;
	return (first->attempt > second->attempt) - (first->attempt < second->attempt);
}

static void read_old(struct marks *marks)
{
	CLEANUP(close_scoped) int file = openat(marks->directory, MARKS_FILE, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (file < 0 || fstat(file, &status) < 0 || status.st_size < CHUNK_SIZE ||
	    status.st_size % CHUNK_SIZE != 0)
		return;

	const size_t size = (size_t)status.st_size;
	CLEANUP(free_scoped) struct mark *old = malloc(size);

	if (!old || read(file, old, size) != (ssize_t)size ||
	    memcmp(marks->boot.text, ((const struct boot_id *)old)->text, sizeof(marks->boot)) != 0)
		return;
	for (size_t i = FIRST_MARK; i < size / sizeof(*old); i++)
		if (old[i].id)
			old[marks->old_count++] = old[i];
	qsort(old, marks->old_count, sizeof(*old), compare_marks);
	marks->old = TAKE(old);
}

/* The blocks are allocated first, since a full disk would meet a store with SIGBUS. */
static bool grow(struct marks *marks)
{
	const off_t offset = (off_t)marks->chunk_count * CHUNK_SIZE;
	struct mark **chunks =
		reallocarray(marks->chunks, marks->chunk_count + 1, sizeof(struct mark *));

	if (chunks)
		marks->chunks = chunks;
	if (!chunks || posix_fallocate(marks->file, offset, CHUNK_SIZE) != 0)
		return false;

	void *chunk =
		mmap(NULL, CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, marks->file, offset);

	if (chunk == MAP_FAILED)
		return false;
	chunks[marks->chunk_count++] = chunk;
	return true;
}

struct marks *marks_open(const char *state_directory)
{
	struct marks *marks = calloc(1, sizeof(*marks));

	if (!marks)
		return NULL;
	marks->first_unused = FIRST_MARK;
	marks->directory = open(state_directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	marks->incomplete = !boot_id_read(&marks->boot);
	if (!marks->incomplete)
		read_old(marks);
	marks->file = openat(marks->directory, NEW_MARKS_FILE,
			     O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	marks->incomplete |= !grow(marks);
	return marks;
}

static uint32_t old_state(const struct marks *marks, uint64_t id, uint32_t attempt)
{
	if (!marks->old)
		return MARK_IN_DOUBT;

	const struct mark wanted = {.id = id, .attempt = attempt};
	const struct mark *mark =
		bsearch(&wanted, marks->old, marks->old_count, sizeof(*mark), compare_marks);

	return mark ? mark->state : MARK_NOT_BEGUN;
}

enum mark_state marks_recall(const struct marks *marks, uint64_t id, uint32_t attempt)
{
	return MIN(old_state(marks, id, attempt), (uint32_t)MARK_IN_DOUBT);
}

uint32_t marks_recall_slot(const struct marks *marks, uint64_t id, uint32_t attempt)
{
	const uint32_t state = old_state(marks, id, attempt);

	return state > MARK_IN_DOUBT && state <= HIGHEST_PID ? state - MARK_IN_DOUBT : 0;
}

void marks_publish(struct marks *marks)
{
	if (!marks->incomplete)
		memcpy(marks->chunks[0], &marks->boot, sizeof(marks->boot));
	/* The old file must not vouch for what this daemon begins. */
	if (renameat(marks->directory, NEW_MARKS_FILE, marks->directory, MARKS_FILE) < 0)
		unlinkat(marks->directory, MARKS_FILE, 0);
	close_scoped(&marks->directory);
	free(TAKE(marks->old));
}

static struct mark *mark_at(const struct marks *marks, uint32_t number)
{
	return &marks->chunks[number / CHUNK_LENGTH][number % CHUNK_LENGTH];
}

static uint32_t take_number(struct marks *marks)
{
	const uint32_t number = marks->first_free;

	if (number) {
		marks->first_free = mark_at(marks, number)->attempt;
		return number;
	}
	if (marks->first_unused == marks->chunk_count * CHUNK_LENGTH && !grow(marks)) {
		memset(marks->chunks[0], 0, sizeof(marks->boot));
		marks->incomplete = true;
		return 0;
	}
	return marks->first_unused++;
}

uint32_t mark_take(struct marks *marks, uint64_t id, uint32_t attempt, uint32_t state)
{
	const uint32_t number = marks->incomplete ? 0 : take_number(marks);

	if (number) {
		/* In this order, since a crash may come between any two stores. */
		struct mark *mark = mark_at(marks, number);

		mark->attempt = attempt;
		mark->state = state;
		mark->id = id;
	}
	return number;
}

_Atomic uint32_t *mark_state(struct marks *marks, uint32_t number)
{
	return number ? &mark_at(marks, number)->state : NULL;
}

void mark_release(struct marks *marks, uint32_t number)
{
	if (!number)
		return;

	struct mark *mark = mark_at(marks, number);

	mark->id = 0;
	mark->state = MARK_NOT_BEGUN;
	mark->attempt = marks->first_free;
	marks->first_free = number;
}

void marks_close(struct marks *marks)
{
	if (!marks)
		return;
	if (marks->directory >= 0) /* start-up failed */
		unlinkat(marks->directory, NEW_MARKS_FILE, 0);
	while (marks->chunk_count > 0)
		munmap(marks->chunks[--marks->chunk_count], CHUNK_SIZE);
	close_scoped(&marks->file);
	close_scoped(&marks->directory);
	free(marks->chunks);
	free(marks->old);
	free(marks);
}
