/*
 * A keeper's socket is made, and connected to, before the keeper exists, and its files get their
 * names before it gets an order. So the next daemon can find every keeper that may have one,
 * however young, and a refused connection means that the keeper is dead.
 */
#include "keeper/daemon/contact.h"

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

#define UNNAMED_SOCKET "new" SOCKET_SUFFIX

enum {
	MOST_RETRIES = 500, /* for a dying keeper to be gone; it may hang in the kernel */
};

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

static bool create_files(int directory, struct process_name keeper)
{
	const struct keeper_file_name record = keeper_file_name(keeper, RECORD_SUFFIX);
	CLEANUP(close_scoped)
	int file = openat(directory, record.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	return file >= 0 && renameat(directory, UNNAMED_SOCKET, directory,
				     keeper_file_name(keeper, SOCKET_SUFFIX).text) == 0;
}

static bool set_up(int directory, pid_t pid, struct process_name *keeper)
{
	struct process process;

	if (!process_read(pid, &process))
		return false;
	if (original_descriptor_limit.rlim_cur > 0 &&
	    prlimit(pid, RLIMIT_NOFILE, &original_descriptor_limit, NULL) < 0)
		return false;
	*keeper = process.name;
	return create_files(directory, *keeper);
}

/* Returns the connection, or -1 with errno. */
static int spawn(const char *state_directory, int directory, struct process_name *keeper)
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
	if (set_up(directory, pid, keeper))
		return take_descriptor(&connection);

	int error = errno;

	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	errno = error;
	return -1;
}

void contact_spawn(struct contact *contact, struct directory *directory)
{
	if (directory_reopen(directory))
		contact->socket =
			spawn(directory->state_directory, directory->descriptor, &contact->name);
	contact->error = errno;
	if (contact->socket >= 0)
		directory_add(directory);
}

/* After a restart, or on another machine, a stranger may have the keeper's id and start time. */
static bool is_keeper(const struct contact *contact, const struct process *process,
		      const struct boot_id *boot)
{
	return strcmp(process->command, KEEPER_PROGRAM_NAME) == 0 &&
	       (!contact->record || record_is_of(contact->record, boot));
}

/* The process is read first: the record is final only if its writer was dead by then. */
static enum contact_outcome probe(struct contact *contact, const struct directory *directory,
				  bool killed)
{
	const struct process_name name = contact->name;
	struct process process;
	const bool found = process_read(name.pid, &process);

	if (!found && errno_is_shortage(errno))
		return CONTACT_UNDECIDED;
	contact->visible = found && process.name.start_tick == name.start_tick;
	if (contact->visible && process.dead)
		waitpid(name.pid, NULL, WNOHANG);
	else if (contact->visible && (killed || process.exiting) &&
		 contact->retries++ < MOST_RETRIES)
		return CONTACT_UNDECIDED;
	if (!killed) {
		contact->socket = open_socket(directory->descriptor,
					      keeper_file_name(name, SOCKET_SUFFIX).text, false);
		if (contact->socket >= 0)
			return CONTACT_CONNECTED;
		if (errno_is_shortage(errno) || errno == EAGAIN)
			return CONTACT_UNDECIDED;
	}
	contact->record_state =
		record_read(directory->descriptor, name, &contact->arena, &contact->record);
	if (contact->record_state == RECORD_UNREAD)
		return CONTACT_UNDECIDED;
	if (contact->visible && !process.exiting && !killed &&
	    is_keeper(contact, &process, &directory->boot))
		return CONTACT_UNREACHABLE;
	if (contact->record && contact->record->hosting &&
	    !outcomes_read(directory->descriptor, name, &contact->arena, &contact->saved))
		return CONTACT_UNDECIDED;
	return CONTACT_DEAD;
}

void contact_probe(struct contact *contact, const struct directory *directory, bool killed)
{
	contact_release(contact);
	contact->outcome = probe(contact, directory, killed);
}

void contact_init(struct contact *contact, struct process_name name)
{
	*contact = (struct contact){.name = name, .socket = -1};
	arena_init(&contact->arena, 2 * OUTCOMES_BUDGET);
}

void contact_release(struct contact *contact)
{
	close_scoped(&contact->socket);
	contact->record = NULL;
	contact->saved = NULL;
	arena_release(&contact->arena);
}
