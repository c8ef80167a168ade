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
	bool dead;    /* it only waits to be reaped */
	bool exiting; /* it is dead, or about to be */
	bool marked;
	char command[16];
};

/* By rising id. It starts zeroed. */
struct process_table {
	struct process *processes;
	size_t count;
};

/* The present, in the unit of start times. */
uint64_t process_tick(void);

/* These two set errno on failure. */
bool process_read(pid_t pid, struct process *process);
bool process_table_read(struct process_table *table);

void process_table_free(struct process_table *table);
struct process *process_table_find(const struct process_table *table, pid_t pid);

/* Marks each child of `ancestor` or of a marked process, and their descendants. */
void process_table_mark_descendants(struct process_table *table, pid_t ancestor);

/* Does nothing if the process has gone, even if another has its id by now. */
void process_signal(struct process_name name, int number);

#endif
