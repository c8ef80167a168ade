/*
 * A keeper's socket is made, and connected to, before the keeper exists, and it gets its proper
 * name before the keeper gets an order. So the next daemon can find every keeper that may have one,
 * however young, and a refused connection always means that the keeper is dead.
 */
#include "keeper/daemon/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "keeper/daemon/keepers.h"
#include "keeper/record.h"

#define UNNAMED_SOCKET "new" SOCKET_SUFFIX

/* It belongs to the process, like the limit itself. Zero if that has not been raised. */
static struct rlimit original_descriptor_limit;

void keepers_raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	original_descriptor_limit = limit;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int open_socket(int directory, const char *name, bool listening)
{
	CLEANUP(close_scoped)
	int opened = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = keeper_address(directory, name);
	const struct sockaddr *generic = (const struct sockaddr *)&address;

	if (opened < 0)
		return -1;
	if (listening ? bind(opened, generic, sizeof(address)) < 0 || listen(opened, SOMAXCONN) < 0
		      : connect(opened, generic, sizeof(address)) < 0)
		return -1;
	return take_descriptor(&opened);
}

int connect_keeper(int directory, struct process_name keeper)
{
	return open_socket(directory, keeper_file_name(keeper, SOCKET_SUFFIX).text, false);
}

/* These return an errno, as the functions that they call do. */
static int arrange_descriptors(posix_spawn_file_actions_t *actions, int listener)
{
	int error = posix_spawn_file_actions_adddup2(actions, listener, KEEPER_LISTENER);

	if (!error)
		error = posix_spawn_file_actions_addclosefrom_np(actions, KEEPER_LISTENER + 1);
	for (int i = STDIN_FILENO; i <= STDERR_FILENO && !error; i++)
		error = posix_spawn_file_actions_addopen(
			actions, i, "/dev/null", i == STDIN_FILENO ? O_RDONLY : O_WRONLY, 0);
	return error;
}

/* /proc/self/exe is the program that is running, even once an upgrade has replaced its file. */
static int start_process(const char *state_directory, int listener, pid_t *pid)
{
	char *arguments[] = {KEEPER_PROGRAM_NAME, (char *)state_directory, NULL};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;

	/* sigfillset leaves out glibc's own two signals, which posix_spawn would then ignore. */
	memset(&all, 0xff, sizeof(all));
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);

	int error = arrange_descriptors(&actions, listener);

	if (!error)
		error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments,
				    environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error;
}

static bool christen(int directory, pid_t pid, struct process_name *keeper)
{
	struct process process;

	if (!process_read(pid, &process))
		return false;
	if (original_descriptor_limit.rlim_cur > 0 &&
	    prlimit(pid, RLIMIT_NOFILE, &original_descriptor_limit, NULL) < 0)
		return false;
	*keeper = process.name;
	return renameat(directory, UNNAMED_SOCKET, directory,
			keeper_file_name(*keeper, SOCKET_SUFFIX).text) == 0;
}

int spawn_keeper(const char *state_directory, int directory, struct process_name *keeper)
{
	CLEANUP(close_scoped) int listener = -1;
	CLEANUP(close_scoped) int connection = -1;
	pid_t pid;

	unlinkat(directory, UNNAMED_SOCKET, 0);
	if ((listener = open_socket(directory, UNNAMED_SOCKET, true)) < 0 ||
	    (connection = open_socket(directory, UNNAMED_SOCKET, false)) < 0 ||
	    (errno = start_process(state_directory, listener, &pid)) != 0)
		return -1;
	close_scoped(&listener);
	if (christen(directory, pid, keeper))
		return take_descriptor(&connection);

	int error = errno;

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	errno = error;
	return -1;
}
