/* Paths are returned for the caller to free. */
#ifndef DAEMON_PATH_H
#define DAEMON_PATH_H

#include <sys/stat.h>

#include "base/problem.h"

/* Makes a path absolute: "~/" stands for the home, and any other start for `directory`. */
char *path_resolve(const char *path, const char *directory, struct problem *problem);

/* Of an absolute path. */
char *path_parent(const char *path, struct problem *problem);

/* Makes a directory and the parents it lacks, each with exactly this mode. */
bool path_make_directories(const char *path, mode_t mode, struct problem *problem);

/* Whether the path still names the file that had this status. */
bool path_is_file(const char *path, const struct stat *status);

#endif
