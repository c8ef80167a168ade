/* Workers that do as each job says: see the script `puppet`. */
#ifndef TESTS_SYSTEM_WORKERS_SUPPORT_H
#define TESTS_SYSTEM_WORKERS_SUPPORT_H

#include <vix/client.h>

#include "tests/system/crash/support.h"

/* A section, to which keys may be added. Its jobs find the tests' programs. */
char *puppet(const char *name, const char *keys);

/* Starts a daemon with the puppet `w`. */
void start_with_puppet(const char *keys);

/* Gives `w` a job, by `handle`. */
int give(const char *line);

/* That of the process of `w` which runs a job. */
pid_t puppet_pid(void);

/* A figure of the first worker, as the metrics name it. */
int figure(const char *name);

int count_starts(void);

#endif
