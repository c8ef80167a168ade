/*
 * The machine's processes, from /proc. An id and a start time together name one for a whole boot.
 */
#ifndef KEEPER_PROCFS_H
#define KEEPER_PROCFS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct process_name {
	pid_t pid;
	uint64_t start_tick;
};

struct process {
	struct process_name name;
	pid_t parent, group, session;
	bool dead;			/* it only waits to be reaped */
	bool exiting;			/* it is dead, or about to be */
	bool forked;			/* and has not called exec since */
	int64_t user_time, system_time; /* with those of the children that it has reaped */
	uint64_t resident;		/* in bytes */
	void *owner;			/* for the reader of a table to set */
	char command[16];
};

/* By rising id. It starts zeroed. */
struct process_table {
	struct process *processes;
	size_t count, capacity;
};

struct proc_path {
	char text[64];
};

/* "/proc/PID/FILE". */
struct proc_path proc_path(pid_t pid, const char *file);

/* The present, in the unit of start times. */
uint64_t process_tick(void);

/* These two set errno on failure; ENOENT or ESRCH says that the process has gone. */
bool process_read(pid_t pid, struct process *process);
bool process_table_read(struct process_table *table);

/*
 * Reads the caller's descendants, at a cost that does not depend on the machine's other processes.
 * It can miss one that is forked meanwhile, and more if memory or descriptors are short.
 */
void process_table_read_descendants(struct process_table *table);

void process_table_free(struct process_table *table);
struct process *process_table_find(const struct process_table *table, pid_t pid);

/* Gives each process without an owner that of its nearest ancestor that has one. */
void process_table_inherit_owners(struct process_table *table);

/* Whether the process has an end of the pipe open. False if this user may not know. */
bool process_has_pipe(pid_t pid, ino_t pipe);

/* Does nothing if the process has gone, even if another has its id by now. */
void process_signal(struct process_name name, int number);

#endif
