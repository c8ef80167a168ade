/*
 * A command and all that descends from it. The keeper is a subreaper, so an orphan becomes its
 * child, and the tree is gone exactly when the keeper has no child left.
 */
#ifndef KEEPER_PROCESS_TREE_H
#define KEEPER_PROCESS_TREE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "keeper/process/capture.h"

/* It starts zeroed but for the leader. */
struct tree {
	pid_t leader;
	bool leader_reaped;
	int status; /* the leader's, from wait */
	bool gone;

	/* Of those that were reaped, and of those that they reaped. */
	int64_t user_time, system_time;
	uint64_t peak_memory;
};

struct tree_survivors {
	size_t count;
	size_t exiting; /* not among those */
	char text[256]; /* such as "4711 (ssh-agent), 4712 (sleep)" */
};

/* Reaps every child that has exited. */
void tree_reap(struct tree *tree);

/*
 * Signals the leader's process group, which no fork can outrun and which needs no search. False if
 * it cannot: the group's id is safe to use only until the leader is reaped.
 *
 * Here and below, SIGTERM is followed by SIGCONT, so that a stopped process sees it.
 */
bool tree_signal_group(const struct tree *tree, int number);

/* Signals each descendant that is not in the process group `spared`. Returns how many it saw. */
size_t tree_signal_each(pid_t spared, int number);

/* The descendants that are not exiting; with `held`, only those that keep its pipes open. */
struct tree_survivors tree_survivors(const struct capture *held);

#endif
