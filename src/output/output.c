#include "output/output.h"

#include <dirent.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "output/layout.h"
#include "output/snapshot.h"

DEFINE_CLEANUP(DIR *, closedir)

void output_measure(const char *state_directory, uint64_t id, uint32_t attempt, uint64_t *stored,
		    uint64_t *missing)
{
	struct output_name name = {state_directory, id, attempt, OUTPUT_STDOUT};
	struct output_totals totals = {0};

	for (; name.stream < OUTPUT_STREAM_COUNT; name.stream++) {
		CLEANUP(snapshot_close) struct snapshot snapshot = EMPTY_SNAPSHOT;

		if (snapshot_open(&snapshot, &name))
			snapshot_add_up(&snapshot, &totals);
	}
	*stored = totals.stored;
	*missing = totals.length - totals.stored;
}

/* By what follows the top directory, since that may have been moved or be a symbolic link. */
static bool is_path_of(const char *link, const struct output_name *name, struct output_path path)
{
	const struct output_path top =
		output_ancestor(name->state_directory, name->id, OUTPUT_DIRECTORY_DEPTH - 1);
	const char *rest = path.text + strlen(top.text);
	const char *found = path.text[0] ? strstr(link, rest) : NULL;

	return found && (!found[strlen(rest)] || strcmp(found + strlen(rest), " (deleted)") == 0);
}

static bool is_head(const char *link, struct output_name name)
{
	for (name.stream = 0; name.stream < OUTPUT_STREAM_COUNT; name.stream++)
		if (is_path_of(link, &name, output_file(&name, OUTPUT_HEAD)) ||
		    is_path_of(link, &name, output_file_inside(&name, OUTPUT_HEAD)))
			return true;
	return false;
}

uint64_t output_measure_open(const struct output_name *name, pid_t writer)
{
	char path[32];
	uint64_t size = 0;

	snprintf(path, sizeof(path), "/proc/%d/fd", writer);

	CLEANUP(closedir_scoped) DIR *descriptors = opendir(path);

	for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
		char link[PATH_MAX] = "";
		struct stat status;

		if (readlinkat(dirfd(descriptors), entry->d_name, link, sizeof(link) - 1) > 0 &&
		    is_head(link, *name) &&
		    fstatat(dirfd(descriptors), entry->d_name, &status, 0) == 0)
			size += (uint64_t)status.st_size;
	}
	return size;
}

static uint64_t shortfall(uint64_t expected, uint64_t found)
{
	return expected > found ? expected - found : 0;
}

/* The lengths matter when the record counts bytes as missing, and no file tells of them now. */
uint64_t output_count_lost(const struct output_totals *found, uint64_t recorded_stored,
			   uint64_t recorded_missing)
{
	return found->removed + MAX(shortfall(recorded_stored, found->stored),
				    shortfall(recorded_stored + recorded_missing, found->length));
}

/* False if the job has no directory. */
static bool remove_inside(const char *state_directory, uint64_t id, uint32_t attempt)
{
	DIR *directory = opendir(output_directory(state_directory, id).text);

	if (!directory)
		return false;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.' &&
		    (attempt == 0 || strtoul(entry->d_name, NULL, 10) == attempt))
			unlinkat(dirfd(directory), entry->d_name, 0);
	closedir(directory);
	return true;
}

void output_remove(const char *state_directory, uint64_t id, uint32_t attempt)
{
	struct output_name first = {state_directory, id, 1, OUTPUT_STDOUT};

	for (; attempt <= 1 && first.stream < OUTPUT_STREAM_COUNT; first.stream++)
		unlink(output_file(&first, OUTPUT_HEAD).text);

	/* Directories go once they are empty, all but the top one. */
	for (int levels = remove_inside(state_directory, id, attempt) ? 0 : 1;
	     levels < OUTPUT_DIRECTORY_DEPTH - 1; levels++)
		if (rmdir(output_ancestor(state_directory, id, levels).text) < 0)
			break;
}

struct output_walk *output_walk_open(const char *state_directory)
{
	struct output_path top = output_ancestor(state_directory, 0, OUTPUT_DIRECTORY_DEPTH - 1);

	return (struct output_walk *)fts_open((char *[]){top.text, NULL},
					      FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
}

uint64_t output_walk_next(struct output_walk *walk)
{
	for (FTSENT *entry; (entry = fts_read((FTS *)walk));) {
		if (entry->fts_info == FTS_DP || entry->fts_level < OUTPUT_DIRECTORY_DEPTH - 1)
			continue;
		fts_set((FTS *)walk, entry, FTS_SKIP);

		const uint64_t id = strtoull(entry->fts_name, NULL, 10);

		if (id > 0)
			return id;
	}
	return 0;
}

void output_walk_close(struct output_walk *walk)
{
	if (walk)
		fts_close((FTS *)walk);
}
