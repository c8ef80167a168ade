#include "keeper/daemon/orphans.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "keeper/process/invocation.h"
#include "keeper/procfs.h"
#include "proto/bytes.h"

/* The variables that a process has of those that every job gets. */
struct job_variables {
	uint64_t id, attempt, worker_id;
	char socket[SOCKET_PATH_SIZE];
};

static const char *value_of(const char *entry, const char *prefix)
{
	return strncmp(entry, prefix, strlen(prefix)) == 0 ? entry + strlen(prefix) : NULL;
}

static struct job_variables read_variables(pid_t pid)
{
	CLEANUP(fclose_scoped) FILE *environment = fopen(proc_path(pid, "environ").text, "re");
	CLEANUP(free_scoped) char *entry = NULL;
	struct job_variables found = {0};
	size_t capacity = 0;

	for (const char *value;
	     environment && getdelim(&entry, &capacity, '\0', environment) > 0;) {
		if ((value = value_of(entry, JOB_ID_VARIABLE "=")))
			found.id = strtoull(value, NULL, 10);
		else if ((value = value_of(entry, ATTEMPT_VARIABLE "=")))
			found.attempt = strtoull(value, NULL, 10);
		else if ((value = value_of(entry, WORKER_ID_VARIABLE "=")))
			found.worker_id = strtoull(value, NULL, 10);
		else if ((value = value_of(entry, SOCKET_VARIABLE "=")))
			snprintf(found.socket, sizeof(found.socket), "%s", value);
	}
	return found;
}

/* In a container, the same path is the socket of another daemon, with job ids of its own. */
static bool shares_our_root(pid_t pid)
{
	struct stat its, ours;

	return stat(proc_path(pid, "root").text, &its) == 0 && stat("/", &ours) == 0 &&
	       its.st_dev == ours.st_dev && its.st_ino == ours.st_ino;
}

static struct orphans *find_by_session(const struct orphans_list *list,
				       const struct process *process)
{
	const uint64_t tick = process->name.start_tick;
	struct orphans *job;

	SLIST_FOREACH(job, list, link)
		if (process->session == job->record->session && tick >= job->record->first_tick &&
		    tick <= job->record->session_tick)
			break;
	return job;
}

/* A command that a worker has posted has the worker's variable, and a job's too. */
static bool identifies(const struct job_variables *its, const Keeper__Record *record)
{
	if (record->hosting)
		return its->id == 0 && its->worker_id &&
		       its->worker_id == record->hosting->worker_id;
	return its->id == record->id && its->attempt == record->attempt;
}

static struct orphans *find_by_variables(const struct orphans_list *list,
					 const struct process *process)
{
	const struct job_variables its = read_variables(process->name.pid);
	struct orphans *job;

	SLIST_FOREACH(job, list, link)
		if (identifies(&its, job->record) &&
		    process->name.start_tick >= job->record->first_tick &&
		    bytes_equal(bytes_of_text(its.socket), job->record->socket))
			break;
	return job && shares_our_root(process->name.pid) ? job : NULL;
}

/* Reading a process's variables is slow, so those older than every job are passed over. */
static void assign_by_evidence(struct process_table *table, const struct orphans_list *list,
			       uint64_t first_tick)
{
	for (size_t i = 0; i < table->count; i++) {
		struct process *process = &table->processes[i];

		if (process->name.start_tick < first_tick || process->session <= 0)
			continue;

		struct orphans *job =
			find_by_session(list, process) ?: find_by_variables(list, process);

		process->owner = job;
		if (job && process->session == job->record->session)
			job->session_lives = true;
	}
}

/*
 * A session can be entered only by birth, so all of it is the job's if the job began it. That is
 * known of the job's first session, and of one whose leader is the job's. The variables alone do
 * not prove it: a program such as tmux hands them on to processes in sessions of its own.
 */
static struct orphans *find_session_owner(const struct process_table *table,
					  const struct orphans_list *list, pid_t session)
{
	const struct process *leader = process_table_find(table, session);
	struct orphans *job;

	if (leader && leader->owner)
		return leader->owner;
	SLIST_FOREACH(job, list, link)
		if (job->session_lives && job->record->session == session)
			break;
	return job;
}

static void assign_by_session(struct process_table *table, const struct orphans_list *list)
{
	for (size_t i = 0; i < table->count; i++) {
		struct process *process = &table->processes[i];

		if (!process->owner)
			process->owner = find_session_owner(table, list, process->session);
	}
}

/*
 * The job may have started this daemon, which must not kill itself and its keepers. A daemon that
 * is process 1 was started by no job, and is the parent of every orphan.
 */
static bool is_our_own(const struct process_table *table, const struct process *process)
{
	const pid_t self = getpid();

	for (size_t depth = 0; self != 1 && process && depth < table->count; depth++) {
		if (process->name.pid == self)
			return true;
		process = process_table_find(table, process->parent);
	}
	return false;
}

void orphans_kill(const struct orphans_list *list)
{
	CLEANUP(process_table_free) struct process_table table = {0};
	const bool complete = process_table_read(&table);
	uint64_t first_tick = UINT64_MAX;
	struct orphans *job;

	SLIST_FOREACH(job, list, link) {
		job->gone = complete;
		job->session_lives = false;
		first_tick = MIN(first_tick, job->record->first_tick);
	}
	assign_by_evidence(&table, list, first_tick);
	process_table_inherit_owners(&table);
	assign_by_session(&table, list);
	process_table_inherit_owners(&table);
	for (size_t i = 0; i < table.count; i++) {
		const struct process *process = &table.processes[i];

		if ((job = process->owner) && !process->dead && !is_our_own(&table, process)) {
			process_signal(process->name, SIGKILL);
			job->gone = false;
		}
	}
	SLIST_FOREACH(job, list, link)
		if (job->session_lives)
			job->record->session_tick = process_tick();
}

bool orphans_may_exist(uint64_t id, uint32_t attempt, const char *socket)
{
	CLEANUP(process_table_free) struct process_table table = {0};
	bool found = !process_table_read(&table);

	for (size_t i = 0; !found && i < table.count; i++) {
		const struct job_variables its = read_variables(table.processes[i].name.pid);

		found = its.id == id && its.attempt == attempt && strcmp(its.socket, socket) == 0;
	}
	return found;
}
