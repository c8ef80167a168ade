#include "daemon/path.h"

#include <errno.h>
#include <string.h>

#include "base/cleanup.h"
#include "proto/address.h"

static char *join(const char *directory, const char *rest, struct problem *problem)
{
	bool has_slash = !directory[0] || directory[strlen(directory) - 1] == '/';
	char *path;

	if (strlen(directory) + strlen(rest) >= PATH_MAX - NAME_MAX)
		problem_set(problem, "the path is too long; use at most %d bytes",
			    PATH_MAX - NAME_MAX - 1);
	else if (asprintf(&path, "%s%s%s", directory, has_slash ? "" : "/", rest) < 0)
		problem_no_memory(problem);
	else
		return path;
	return NULL;
}

char *path_resolve(const char *path, const char *directory, struct problem *problem)
{
	if (path[0] == '/')
		return join("", path, problem);
	if (strncmp(path, "~/", 2) == 0) {
		CLEANUP(free_scoped) char *home = address_home(problem);

		return home ? join(home, path + 2, problem) : NULL;
	}
	if (path[0] == '~' || path[0] == '$')
		problem_set(problem, "only '~/' is expanded in a path; write '%s' out in full",
			    path);
	else if (!directory)
		problem_set(problem, "the working directory is gone; give an absolute path");
	else
		return join(directory, strncmp(path, "./", 2) == 0 ? path + 2 : path, problem);
	return NULL;
}

char *path_parent(const char *path, struct problem *problem)
{
	const char *slash = strrchr(path, '/');
	char *parent = strndup(path, slash > path ? (size_t)(slash - path) : 1);

	if (!parent)
		problem_no_memory(problem);
	return parent;
}

static bool make_directory(const char *path, mode_t mode, struct problem *problem)
{
	if (mkdir(path, mode) == 0 ? chmod(path, mode) == 0 : errno == EEXIST)
		return true;
	return problem_system(problem, "cannot make the directory %s", path);
}

bool path_make_directories(const char *path, mode_t mode, struct problem *problem)
{
	char parent[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
		if (!make_directory(parent, mode, problem))
			return false;
	}
	return make_directory(path, mode, problem);
}

bool path_is_file(const char *path, const struct stat *status)
{
	struct stat now;

	return lstat(path, &now) == 0 && now.st_dev == status->st_dev &&
	       now.st_ino == status->st_ino;
}
