/*
 * Libraries that are loaded only by the runs that use them. Each that is linked in costs every
 * start of a program 60 to 400 microseconds, and vixctl and the keepers start once for each job.
 */
#ifndef BASE_LATE_H
#define BASE_LATE_H

#include <dlfcn.h>

#include "base/problem.h"

/* NULL on failure. The library stays loaded. */
static inline void *late_find(const char *library, const char *name, struct problem *problem)
{
	void *handle = dlopen(library, RTLD_NOW);
	void *function = handle ? dlsym(handle, name) : NULL;

	if (!function)
		problem_set(problem, "%s; install or upgrade that library", dlerror());
	return function;
}

/* The same, with the type that the library's header gives it. */
#define LATE_FIND(library, name, problem) ((__typeof__(name) *)late_find(library, #name, problem))

#endif
