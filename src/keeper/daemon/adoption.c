/*
 * A new daemon lists the keepers' files and asks each keeper what it holds; a dead one's record
 * answers for it. An attempt that one of them claims goes on there. What a keeper holds and nobody
 * adopted is ended and removed.
 *
 * Once all have answered, an attempt that none claimed has never run, but only if its start was
 * recorded in this boot, since records are not synced, and every record could be read. The file
 * `boot` vouches for both. It is rewritten only when each attempt that had to be called interrupted
 * without that proof has been released, so that a crash in between cannot turn doubt into proof.
 */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "keeper/daemon/internal.h"
#include "log/log.h"

#define BOOT_FILE "boot"

static bool names_this_boot(const struct keepers *keepers)
{
	CLEANUP(close_scoped)
	int file = openat(keepers->directory, BOOT_FILE, O_RDONLY | O_CLOEXEC);
	struct boot_id boot;

	return file >= 0 && read(file, boot.text, BOOT_ID_SIZE) == BOOT_ID_SIZE &&
	       memcmp(boot.text, keepers->boot.text, BOOT_ID_SIZE) == 0;
}

/* It needs no sync, and may fail: a file that is lost only makes the next daemon more careful. */
static bool write_boot(const struct keepers *keepers)
{
	CLEANUP(close_scoped)
	int file = openat(keepers->directory, BOOT_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	return file >= 0 && io_write_all(file, keepers->boot.text, BOOT_ID_SIZE);
}

/* Each keeper counts once: by its socket, or by its record if a power cut left nothing else. */
static bool is_keeper(int directory, const char *file_name, struct process_name *name)
{
	return keeper_file_parse(file_name, SOCKET_SUFFIX, name) ||
	       (keeper_file_parse(file_name, RECORD_SUFFIX, name) &&
		faccessat(directory, keeper_file_name(*name, SOCKET_SUFFIX).text, F_OK, 0) < 0);
}

static bool add_silent(struct keepers *keepers, struct process_name name)
{
	struct keeper *keeper = keeper_new(keepers, name);

	if (!keeper)
		return false;
	keeper->silent = keeper->spent = true;
	keepers->adoption.silent_count++;
	return true;
}

bool adoption_begin(struct keepers *keepers, struct problem *problem)
{
	struct dirent **entries = NULL;
	int count = scandirat(keepers->directory, ".", &entries, NULL, NULL);
	bool complete = true;

	if (count < 0)
		return problem_system(problem, "cannot list %s/" KEEPERS_DIRECTORY,
				      keepers->state_directory);
	for (int i = 0; i < count; i++) {
		struct process_name name;

		if (is_keeper(keepers->directory, entries[i]->d_name, &name))
			complete = complete && add_silent(keepers, name);
		free(entries[i]);
	}
	free(entries);
	keepers->adoption.same_boot = keepers->adoption.boot_written = names_this_boot(keepers);
	return complete || problem_no_memory(problem);
}

static void take_from_unclaimed(struct assignment *assignment)
{
	LIST_REMOVE(assignment, in_list);
	LIST_INSERT_HEAD(&assignment->keepers->assignments, assignment, in_list);
}

void adoption_claim(struct keeper *keeper, uint64_t id, uint32_t attempt)
{
	struct adoption *adoption = &keeper->keepers->adoption;
	struct assignment *assignment;

	if (!keeper->silent)
		return;
	keeper->silent = false;
	adoption->silent_count--;
	adoption_settle_soon(keeper->keepers);
	LIST_FOREACH(assignment, &adoption->unclaimed, in_list) {
		if (assignment->id == id && assignment->attempt == attempt) {
			take_from_unclaimed(assignment);
			assignment->keeper = keeper;
			keeper->assignment = assignment;
			return;
		}
	}
}

void adoption_note_damage(struct keepers *keepers)
{
	log_warning("a keeper's record in %s/" KEEPERS_DIRECTORY " cannot be read",
		    keepers->state_directory);
	unlinkat(keepers->directory, BOOT_FILE, 0);
	keepers->adoption.damaged = true;
	keepers->adoption.boot_written = false;
}

static void decide(struct adoption *adoption, struct assignment *assignment)
{
	if (adoption->same_boot && !adoption->damaged) {
		assignment_report_unstarted(
			assignment, "the daemon stopped before the command reached a keeper");
		return;
	}
	assignment->doubtful = true;
	adoption->doubtful_count++;
	if (adoption->same_boot)
		assignment_report_lost(assignment, 0,
				       "the record of the command's keeper is damaged", true);
	else
		assignment_report_lost(assignment, 0, REBOOT_CAUSE, false);
}

/* One attempt at a time, since its event may free everything. */
static void settle(struct vix_deferred *deferred)
{
	struct keepers *keepers = CONTAINER_OF(deferred, struct keepers, adoption.settle);
	struct adoption *adoption = &keepers->adoption;
	struct assignment *assignment = LIST_FIRST(&adoption->unclaimed);

	if (assignment) {
		take_from_unclaimed(assignment);
		adoption_settle_soon(keepers);
		decide(adoption, assignment);
	} else if (adoption->doubtful_count == 0 && !adoption->boot_written) {
		adoption->boot_written = write_boot(keepers);
	}
}

void adoption_settle_soon(struct keepers *keepers)
{
	if (keepers->adoption.offered && keepers->adoption.silent_count == 0)
		vix_defer(keepers->context, &keepers->adoption.settle, settle);
}

void keepers_finish_adoption(struct keepers *keepers)
{
	struct keeper *keeper;

	keepers->adoption.offered = true;
	LIST_FOREACH(keeper, &keepers->keepers, in_all)
		if (keeper->silent)
			keeper_contact(keeper);
	adoption_settle_soon(keepers);
}
