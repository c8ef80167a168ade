#ifndef HANDLERS_LOADER_H
#define HANDLERS_LOADER_H

#include "base/problem.h"

/* dlopen for a plugin, whose file may then be overwritten. It stays loaded. NULL on failure. */
void *loader_open(const char *path, struct problem *problem);

#endif
