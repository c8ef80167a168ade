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

#define STATE_UNDER_HOME ".local/state"

static char *join(const char *head, const char *middle, const char *tail, struct problem *problem)
{
	char *path;

	if (asprintf(&path, "%s%s%s", head, middle, tail) >= 0)
		return path;
	problem_no_memory(problem);
	return NULL;
}

/* Whether this user owns an absolute path or, if that is yet to be made, its nearest parent. */
static bool is_own(const char *path)
{
	char copy[PATH_MAX];
	struct stat status;

	if (!path || path[0] != '/' || strlen(path) >= sizeof(copy))
		return false;
	memcpy(copy, path, strlen(path) + 1);
	for (char *rest = copy; stat(rest, &status) < 0; rest = dirname(rest))
		if (errno != ENOENT || strcmp(rest, "/") == 0)
			return false;
	return status.st_uid == geteuid();
}

char *address_home(struct problem *problem)
{
	const char *home = secure_getenv("HOME");
	struct passwd entry, *found;
	char strings[4096];

	if (is_own(home))
		return join(home, "", "", problem);
	if (getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &found) == 0 && found &&
	    found->pw_dir[0] == '/')
		return join(found->pw_dir, "", "", problem);
	problem_set(problem,
		    "user %u has no home directory; set HOME to a directory of that user's",
		    geteuid());
	return NULL;
}

char *address_user_directory(const char *variable, const char *under_home, struct problem *problem)
{
	const char *chosen = secure_getenv(variable);

	if (is_own(chosen))
		return join(chosen, "/vixd", "", problem);

	CLEANUP(free_scoped) char *home = address_home(problem);
	CLEANUP(free_scoped) char *base = home ? join(home, "/", under_home, problem) : NULL;

	return base ? join(base, "/vixd", "", problem) : NULL;
}

char *address_state_directory(struct problem *problem)
{
	return address_user_directory("XDG_STATE_HOME", STATE_UNDER_HOME, problem);
}

char *address_user_socket(struct problem *problem)
{
	CLEANUP(free_scoped) char *home = address_home(problem);

	return home ? join(home, "/" STATE_UNDER_HOME, "/vixd/socket", problem) : NULL;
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
