#include "keeper/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/clock.h"

enum {
	FLAG_EXITING = 0x4 /* the kernel's PF_EXITING */
};

DEFINE_CLEANUP(DIR *, closedir)

uint64_t process_tick(void)
{
	return (uint64_t)(clock_read(CLOCK_BOOTTIME) / (SECOND / sysconf(_SC_CLK_TCK)));
}

/* The command stands in parentheses, and may hold any of them itself. */
static bool parse_status(const char *text, struct process *process)
{
	const char *open = strchr(text, '(');
	const char *close = strrchr(text, ')');
	unsigned flags;
	long threads;
	char state;

	if (!open || !close ||
	    sscanf(close + 1,
		   " %c %d %d %d %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %ld %*s "
		   "%" SCNu64,
		   &state, &process->parent, &process->group, &process->session, &flags, &threads,
		   &process->name.start_tick) != 7)
		return false;
	snprintf(process->command, sizeof(process->command), "%.*s", (int)(close - open - 1),
		 open + 1);

	/* State and flags are the first thread's, which others may outlive. */
	process->dead = threads <= 1 && (state == 'Z' || state == 'X');
	process->exiting = threads <= 1 && (flags & FLAG_EXITING);
	return true;
}

bool process_read(pid_t pid, struct process *process)
{
	char text[1024];

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);

	CLEANUP(close_scoped) int file = open(text, O_RDONLY | O_CLOEXEC);
	ssize_t size = file < 0 ? -1 : read(file, text, sizeof(text) - 1);

	if (size < 0)
		return false;
	text[size] = '\0';
	*process = (struct process){.name.pid = pid};
	errno = ESRCH;
	return parse_status(text, process);
}

/* Passes over a process that has gone meanwhile, or that this user may not see. */
static bool add_process(struct process_table *table, size_t *capacity, pid_t pid)
{
	if (table->count == *capacity) {
		*capacity = *capacity * 2 + 256;

		struct process *larger = reallocarray(table->processes, *capacity, sizeof(*larger));

		if (!larger)
			return false;
		table->processes = larger;
	}
	if (!process_read(pid, &table->processes[table->count]))
		return errno == ENOENT || errno == ESRCH || errno == EPERM || errno == EACCES;
	table->count++;
	return true;
}

bool process_table_read(struct process_table *table)
{
	CLEANUP(closedir_scoped) DIR *directory = opendir("/proc");
	size_t capacity = 0;

	if (!directory)
		return false;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && !add_process(table, &capacity, pid))
			return false;
	}
	return true;
}

void process_table_free(struct process_table *table)
{
	free(table->processes);
	*table = (struct process_table){0};
}

static int compare_pid(const void *key, const void *element)
{
	const struct process *process = element;

	return *(const pid_t *)key - process->name.pid;
}

struct process *process_table_find(const struct process_table *table, pid_t pid)
{
	if (table->count == 0)
		return NULL;
	return bsearch(&pid, table->processes, table->count, sizeof(struct process), compare_pid);
}

static bool has_marked_parent(const struct process_table *table, const struct process *child)
{
	const struct process *parent = process_table_find(table, child->parent);

	return parent && parent->marked && parent->name.start_tick <= child->name.start_tick;
}

/* Parents come before their children unless ids have wrapped, so this takes few passes. */
void process_table_mark_descendants(struct process_table *table, pid_t ancestor)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = 0; i < table->count; i++) {
			struct process *process = &table->processes[i];

			if (!process->marked &&
			    (process->parent == ancestor || has_marked_parent(table, process)))
				process->marked = changed = true;
		}
	}
}

/* The descriptor pins whichever process has the id; the start time then says if it is the one. */
void process_signal(struct process_name name, int number)
{
	CLEANUP(close_scoped) int handle = (int)syscall(SYS_pidfd_open, name.pid, 0);
	struct process process;

	if (handle >= 0 && process_read(name.pid, &process) &&
	    process.name.start_tick == name.start_tick)
		syscall(SYS_pidfd_send_signal, handle, number, NULL, 0);
}
