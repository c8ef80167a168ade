#include "daemon/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "daemon/path.h"
#include "daemon/systemd.h"
#include "log/log.h"
#include "proto/address.h"
#include "proto/limits.h"
#include "rpc/server.h"

static int new_socket(struct problem *problem)
{
	int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (descriptor < 0)
		problem_system(problem, "cannot make a socket");
	return descriptor;
}

static bool make_parent(const char *path, gid_t group, struct problem *problem)
{
	CLEANUP(free_scoped) char *parent = path_parent(path, problem);
	struct stat status;

	if (!parent || !path_make_directories(parent, group == NO_GROUP ? 0700 : 0711, problem))
		return false;
	if (group != NO_GROUP && stat(parent, &status) == 0 &&
	    !(status.st_mode & (S_IXGRP | S_IXOTH)))
		log_warning("the members of allow-group cannot reach %s, since its directory is "
			    "private; choose another --socket",
			    path);
	return true;
}

/* The lock keeps out another vixd; the probe finds any other program, systemd included. */
static bool remove_stale(const char *path, struct problem *problem)
{
	struct stat status;

	if (lstat(path, &status) < 0)
		return errno == ENOENT || problem_system(problem, "cannot look at %s", path);
	if (!S_ISSOCK(status.st_mode))
		return problem_set(problem, "%s exists and is not a socket", path);

	CLEANUP(close_scoped) int probe = new_socket(problem);

	if (probe < 0)
		return false;
	if (address_connect(probe, path, problem) || problem->number == EAGAIN)
		return problem_set(problem, "%s is in use: another program listens on it", path);
	if (problem->number != ECONNREFUSED)
		return false;
	return unlink(path) == 0 ||
	       problem_system(problem, "cannot remove the old socket %s", path);
}

/* Nobody can connect before listen, so the mode is right by the time it matters. */
static bool bind_and_listen(struct listener *listener, int descriptor, gid_t group,
			    struct problem *problem)
{
	const char *path = listener->path;

	if (!address_bind(descriptor, path, problem))
		return false;
	listener->made = lstat(path, &listener->file) == 0;
	if (group != NO_GROUP && lchown(path, (uid_t)-1, group) < 0)
		return problem_system(problem,
				      "cannot give %s to allow-group, of which the daemon's user "
				      "must be a member",
				      path);
	if (chmod(path, group == NO_GROUP ? 0600 : 0660) < 0 ||
	    listen(descriptor, MAX_CONNECTIONS) < 0)
		return problem_system(problem, "cannot listen on %s", path);
	return true;
}

static int open_own(struct listener *listener, gid_t group, struct problem *problem)
{
	const char *path = listener->path;

	if (!make_parent(path, group, problem) ||
	    !lock_take(&listener->lock, path, ".lock", problem) || !remove_stale(path, problem)) {
		problem_advise(problem, "choose another --socket");
		return -1;
	}

	CLEANUP(close_scoped) int descriptor = new_socket(problem);

	if (descriptor < 0 || !bind_and_listen(listener, descriptor, group, problem))
		return -1;
	return take_descriptor(&descriptor);
}

static bool name_passed(struct listener *listener, int descriptor, struct problem *problem)
{
	struct vix_address address = {.size = sizeof(address.storage)};

	if (getsockname(descriptor, (struct sockaddr *)&address.storage, &address.size) < 0)
		return problem_system(problem, "cannot use the socket from systemd");

	struct vix_address_text path = vix_address_host(&address);

	if (path.text[0] != '/')
		return problem_set(
			problem,
			"the socket from systemd has no absolute path; give ListenStream one");
	listener->path = strdup(path.text);
	return listener->path || problem_no_memory(problem);
}

int listener_open(struct listener *listener, const char *path, gid_t allowed_group,
		  struct problem *problem)
{
	CLEANUP(close_scoped) int passed = -1;

	if (!systemd_take_listener(&passed, problem))
		return -1;
	if (passed >= 0)
		return name_passed(listener, passed, problem) ? take_descriptor(&passed) : -1;
	listener->path = strdup(path);
	if (listener->path)
		return open_own(listener, allowed_group, problem);
	problem_no_memory(problem);
	return -1;
}

void listener_release(struct listener *listener)
{
	if (listener->made && path_is_file(listener->path, &listener->file))
		unlink(listener->path);
	lock_release(&listener->lock);
	free(listener->path);
	*listener = (struct listener){0};
}
