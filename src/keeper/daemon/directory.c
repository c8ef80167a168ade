#include "keeper/daemon/directory.h"

#include <dirent.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"

/* Returns how much it read. */
static size_t read_file(int directory, const char *name, void *buffer, size_t size)
{
	CLEANUP(close_scoped) int file = openat(directory, name, O_RDONLY | O_CLOEXEC);
	ssize_t result = file < 0 ? -1 : read(file, buffer, size);

	return result < 0 ? 0 : (size_t)result;
}

/* It may fail: a file that is missing or out of date only makes the next daemon more careful. */
static void write_boot_file(const struct directory *directory, bool sync)
{
	const struct boot_file contents = {directory->boot, directory->machine,
					   htole32(directory->keeper_count)};

	if (!directory->vouching)
		return;

	CLEANUP(close_scoped)
	int file = openat(directory->descriptor, BOOT_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (file >= 0 && io_write_all(file, &contents, sizeof(contents)) && sync)
		keeper_file_sync(directory->descriptor, file);
}

void directory_vouch(struct directory *directory, bool sync)
{
	directory->vouching = true;
	write_boot_file(directory, sync);
}

void directory_disclaim(struct directory *directory)
{
	directory->vouching = false;
	unlinkat(directory->descriptor, BOOT_FILE, 0);
}

void directory_add(struct directory *directory)
{
	directory->keeper_count++;
	write_boot_file(directory, false);
}

/* In this order, a crash leaves nothing that looks like a loss. */
void directory_remove(struct directory *directory, struct process_name keeper)
{
	directory->keeper_count--;
	write_boot_file(directory, false);
	unlinkat(directory->descriptor, keeper_file_name(keeper, SOCKET_SUFFIX).text, 0);
	unlinkat(directory->descriptor, keeper_file_name(keeper, RECORD_SUFFIX).text, 0);
}

bool directory_reopen(struct directory *directory)
{
	CLEANUP(close_scoped)
	int parent = open(directory->state_directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (parent < 0 || (mkdirat(parent, KEEPERS_DIRECTORY, 0700) < 0 && errno != EEXIST))
		return false;

	int opened = openat(parent, KEEPERS_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (opened < 0)
		return false;
	close_scoped(&directory->descriptor);
	directory->descriptor = opened;
	return true;
}

/* Each keeper counts once: by its socket, or by its record if there is nothing else. */
static bool is_keeper(int directory, const char *file_name, struct process_name *name)
{
	return keeper_file_parse(file_name, SOCKET_SUFFIX, name) ||
	       (keeper_file_parse(file_name, RECORD_SUFFIX, name) &&
		faccessat(directory, keeper_file_name(*name, SOCKET_SUFFIX).text, F_OK, 0) < 0);
}

static bool list_keepers(int directory, struct listing *listing)
{
	CLEANUP(free_scoped) struct dirent **entries = NULL;
	int count = scandirat(directory, ".", &entries, NULL, NULL);

	if (count < 0)
		return false;
	listing->keepers = calloc((size_t)count + 1, sizeof(*listing->keepers));
	for (int i = 0; i < count; i++) {
		if (listing->keepers &&
		    is_keeper(directory, entries[i]->d_name, &listing->keepers[listing->count]))
			listing->count++;
		free(entries[i]);
	}
	return listing->keepers;
}

static enum origin read_origin(const struct directory *directory, struct boot_file *last)
{
	size_t size = read_file(directory->descriptor, BOOT_FILE, last, sizeof(*last));

	last->machine.name[HOST_NAME_MAX] = '\0';
	if (size != sizeof(*last) && size != sizeof(last->boot))
		return ORIGIN_UNKNOWN;
	if (memcmp(&last->boot, &directory->boot, sizeof(last->boot)) == 0)
		return le32toh(last->keeper_count) <= directory->keeper_count ? ORIGIN_THIS_BOOT
									      : ORIGIN_UNKNOWN;
	if (size == sizeof(last->boot))
		return ORIGIN_OTHER_BOOT;
	return memcmp(&last->machine, &directory->machine, sizeof(last->machine)) == 0
		       ? ORIGIN_EARLIER_BOOT
		       : ORIGIN_OTHER_MACHINE;
}

bool directory_open(struct directory *directory, const char *state_directory,
		    struct listing *listing, struct problem *problem)
{
	struct machine *machine = &directory->machine;

	*directory = (struct directory){.descriptor = -1};
	*listing = (struct listing){0};
	if (!boot_id_read(&directory->boot))
		return problem_system(problem, "cannot read the boot id from /proc");
	read_file(AT_FDCWD, "/etc/machine-id", machine->id, sizeof(machine->id));
	gethostname(machine->name, sizeof(machine->name));
	if (!(directory->state_directory = realpath(state_directory, NULL)) ||
	    !directory_reopen(directory) || !list_keepers(directory->descriptor, listing))
		return problem_system(problem, "cannot open %s/" KEEPERS_DIRECTORY,
				      state_directory);
	directory->keeper_count = (uint32_t)listing->count;
	listing->origin = read_origin(directory, &listing->last);
	directory->vouching = listing->origin == ORIGIN_THIS_BOOT;
	if (listing->origin == ORIGIN_UNKNOWN)
		directory_disclaim(directory);
	return true;
}

void directory_close(struct directory *directory)
{
	close_scoped(&directory->descriptor);
	free(directory->state_directory);
}
