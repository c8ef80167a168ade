#ifndef DAEMON_HOOK_PROGRAMS_H
#define DAEMON_HOOK_PROGRAMS_H

#include "base/problem.h"
#include "jobs/model/settings.h"

/*
 * Fails if a hook begins with a program that cannot be run now, or leaves a quote open, which would
 * otherwise show only when a job has ended. What only the shell can tell passes.
 */
bool hook_programs_check(const struct job_settings *settings, struct problem *problem);

#endif
