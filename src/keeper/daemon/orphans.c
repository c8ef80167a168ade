#include "keeper/daemon/orphans.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "keeper/process/invocation.h"
#include "keeper/procfs.h"
#include "proto/bytes.h"

enum {
	MARK_COUNT = 3,
	MARK_SIZE = 1100,
};

struct marks {
	char entries[MARK_COUNT][MARK_SIZE];
};

static void make_marks(struct marks *marks, const Keeper__Record *record)
{
	snprintf(marks->entries[0], MARK_SIZE, JOB_ID_VARIABLE "=%" PRIu64, record->id);
	snprintf(marks->entries[1], MARK_SIZE, ATTEMPT_VARIABLE "=%" PRIu32, record->attempt);
	snprintf(marks->entries[2], MARK_SIZE, SOCKET_VARIABLE "=%.*s",
		 BYTES_FORMAT(record->socket));
}

/* In a container, the same path is the socket of another daemon, with job ids of its own. */
static bool shares_our_root(pid_t pid)
{
	struct stat its, ours;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return stat(path, &its) == 0 && stat("/", &ours) == 0 && its.st_dev == ours.st_dev &&
	       its.st_ino == ours.st_ino;
}

static bool bears_marks(pid_t pid, const struct marks *marks)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/environ", pid);

	CLEANUP(fclose_scoped) FILE *environment = fopen(path, "re");
	CLEANUP(free_scoped) char *entry = NULL;
	size_t capacity = 0;
	unsigned found = 0;

	while (environment && getdelim(&entry, &capacity, '\0', environment) > 0)
		for (unsigned i = 0; i < MARK_COUNT; i++)
			found |= strcmp(entry, marks->entries[i]) == 0 ? 1U << i : 0;
	return found == (1U << MARK_COUNT) - 1 && shares_our_root(pid);
}

/* The job may have started this daemon, which must not turn on itself and its keepers. */
static bool is_our_own(const struct process_table *table, const struct process *process)
{
	for (size_t depth = 0; process && depth < table->count; depth++) {
		if (process->name.pid == getpid())
			return true;
		process = process_table_find(table, process->parent);
	}
	return false;
}

static void mark_by_evidence(struct process_table *table, const Keeper__Record *record)
{
	struct marks marks;

	make_marks(&marks, record);
	for (size_t i = 0; i < table->count; i++) {
		struct process *process = &table->processes[i];
		uint64_t tick = process->name.start_tick;

		if (tick < record->first_tick || process->session <= 0)
			continue;
		process->marked =
			(process->session == record->session && tick <= record->session_tick) ||
			bears_marks(process->name.pid, &marks);
	}
}

/*
 * A session can be entered only by birth, so all of it is the job's if the job began it. That is
 * known of the job's first session, and of one whose leader is the job's. The variables alone do
 * not prove it: a program such as tmux hands them on to processes in sessions of its own.
 */
static bool is_job_session(const struct process_table *table, pid_t session, pid_t first)
{
	const struct process *leader = process_table_find(table, session);

	return (first > 0 && session == first) || (leader && leader->marked);
}

static bool has_marked_member(const struct process_table *table, pid_t session)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->processes[i].marked && table->processes[i].session == session)
			return true;
	return false;
}

static void mark_sessions(struct process_table *table, pid_t first)
{
	for (size_t i = 0; i < table->count; i++)
		if (is_job_session(table, table->processes[i].session, first))
			table->processes[i].marked = true;
}

bool orphans_kill(Keeper__Record *record)
{
	CLEANUP(process_table_free) struct process_table table = {0};
	bool none = process_table_read(&table);

	mark_by_evidence(&table, record);

	bool session_lives = has_marked_member(&table, record->session);

	process_table_mark_descendants(&table, -1);
	mark_sessions(&table, session_lives ? record->session : 0);
	process_table_mark_descendants(&table, -1);
	for (size_t i = 0; i < table.count; i++) {
		const struct process *process = &table.processes[i];

		if (process->marked && !process->dead && !is_our_own(&table, process)) {
			process_signal(process->name, SIGKILL);
			none = false;
		}
	}
	if (session_lives)
		record->session_tick = process_tick();
	return none;
}
