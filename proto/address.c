#include "proto/address.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/cleanup.h"

static char *join(const char *head, const char *tail, struct problem *problem)
{
	char *path;

	if (asprintf(&path, "%s%s", head, tail) >= 0)
		return path;
	problem_no_memory(problem);
	return NULL;
}

/* The status of an absolute path or, if that is yet to be made, of its nearest parent. */
static bool stat_nearest(const char *path, struct stat *status)
{
	char copy[PATH_MAX];

	if (!path || path[0] != '/' || strlen(path) >= sizeof(copy))
		return false;
	memcpy(copy, path, strlen(path) + 1);
	for (char *rest = copy; stat(rest, status) < 0; rest = dirname(rest))
		if ((errno != ENOENT && errno != ENOTDIR) || strcmp(rest, "/") == 0)
			return false;
	return true;
}

bool address_is_usable(const char *directory)
{
	struct stat status;

	return stat_nearest(directory, &status) &&
	       (status.st_uid == geteuid() || status.st_uid == 0 || status.st_mode & S_IWOTH ||
		(status.st_mode & S_IWGRP &&
		 (status.st_gid == getegid() || group_member(status.st_gid))));
}

char *address_home(struct problem *problem)
{
	const char *home = secure_getenv("HOME");
	struct passwd entry, *found;
	struct stat status;
	char strings[4096];

	if (stat_nearest(home, &status) && status.st_uid == geteuid())
		return join(home, "", problem);
	if (getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &found) == 0 && found &&
	    found->pw_dir[0] == '/')
		return join(found->pw_dir, "", problem);
	problem_set(problem,
		    "user %u has no home directory; set HOME to a directory of that user's",
		    geteuid());
	return NULL;
}

char *address_user_socket(struct problem *problem)
{
	CLEANUP(free_scoped) char *home = address_home(problem);

	return home ? join(home, "/" STATE_UNDER_HOME "/vixd/socket", problem) : NULL;
}

const char *address_from_environment(void)
{
	const char *path = secure_getenv(SOCKET_VARIABLE);

	return path && path[0] ? path : NULL;
}

/* A path too long for an address goes through its directory, which must stay open meanwhile. */
static bool fill_address(struct sockaddr_un *address, const char *path, int *directory)
{
	const size_t room = sizeof(address->sun_path);
	const char *slash = strrchr(path, '/');
	char parent[PATH_MAX];

	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	if (!path[0]) {
		errno = ENOENT;
		return false;
	}
	if ((size_t)snprintf(address->sun_path, room, "%s", path) < room)
		return true;

	errno = ENAMETOOLONG;
	if (!slash || slash - path >= PATH_MAX - 1)
		return false;
	snprintf(parent, sizeof(parent), "%.*s/", (int)(slash - path), path);
	*directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (*directory < 0)
		return false;
	errno = ENAMETOOLONG;
	return (size_t)snprintf(address->sun_path, room, "/proc/self/fd/%d%s", *directory, slash) <
	       room;
}

bool address_bind(int descriptor, const char *path, struct problem *problem)
{
	CLEANUP(close_scoped) int directory = -1;
	struct sockaddr_un address;

	if (!fill_address(&address, path, &directory) ||
	    bind(descriptor, (struct sockaddr *)&address, sizeof(address)) < 0)
		return problem_system(problem, "cannot make the socket %s", path);
	return true;
}

bool address_connect(int descriptor, const char *path, struct problem *problem)
{
	CLEANUP(close_scoped) int directory = -1;
	struct sockaddr_un address;

	if (!fill_address(&address, path, &directory) ||
	    connect(descriptor, (struct sockaddr *)&address, sizeof(address)) < 0)
		return problem_system(problem, "cannot connect to %s", path);
	return true;
}
