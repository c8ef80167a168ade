/* Starting a command as a shell would, and saying why that failed. */
#ifndef KEEPER_PROCESS_LAUNCH_H
#define KEEPER_PROCESS_LAUNCH_H

#include <limits.h>

#include "base/problem.h"
#include "keeper/process/invocation.h"

enum launch_step {
	LAUNCH_SUCCEEDED,
	LAUNCH_RECORD,
	LAUNCH_DIRECTORY,
	LAUNCH_DESCRIPTORS,
	LAUNCH_SEARCH,
	LAUNCH_PROGRAM,
	LAUNCH_INTERPRETER,
};

/*
 * What the child leaves for its parent, in memory that they share. Read it once the child is
 * reaped.
 */
struct launch_report {
	enum launch_step step; /* that failed */
	int error;
	char path[PATH_MAX];
	char interpreter[256]; /* empty if the program is not a script */
};

struct launch {
	struct invocation invocation;
	int descriptors[3]; /* for standard input, output and error; negative to inherit one */
	const int *other_descriptors; /* as many as the invocation has numbers for */
	int record_file;
	Keeper__Record *record; /* the child adds its session and writes it, before all else */
	bool record_optional;
	struct launch_report *report;
};

enum {
	EXIT_CANNOT_EXECUTE = 126,
	EXIT_NOT_FOUND = 127,
};

/* The child leads a new session. -1 with errno if there is none. */
pid_t launch(const struct launch *plan);

/* Whether the failure is the machine's, and may pass, rather than the command's. */
bool launch_is_shortage(const struct launch_report *report);

void launch_explain(const struct launch_report *report, struct problem *problem);

#endif
