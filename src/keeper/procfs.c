#include "keeper/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"

enum {
	FLAG_EXITING = 0x4, /* the kernel's PF_EXITING */
	FLAG_FORKED = 0x40, /* PF_FORKNOEXEC */
};

DEFINE_CLEANUP(DIR *, closedir)

struct proc_path proc_path(pid_t pid, const char *file)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, file);
	return path;
}

/* The next entry whose name is a positive number, or zero after the last. Accepts NULL. */
static pid_t next_id(DIR *directory)
{
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			return id;
	}
	return 0;
}

uint64_t process_tick(void)
{
	return (uint64_t)(clock_read(CLOCK_BOOTTIME) / (SECOND / sysconf(_SC_CLK_TCK)));
}

/* The command stands in parentheses, and may hold any of them itself. */
static bool parse_status(const char *text, struct process *process)
{
	const char *open = strchr(text, '(');
	const char *close = strrchr(text, ')');
	const int64_t tick = SECOND / sysconf(_SC_CLK_TCK);
	int64_t user, system, reaped_user, reaped_system;
	unsigned flags;
	long threads;
	char state;

	if (!open || !close ||
	    sscanf(close + 1,
		   " %c %d %d %d %*s %*s %u %*s %*s %*s %*s %" SCNd64 " %" SCNd64 " %" SCNd64
		   " %" SCNd64 " %*s %*s %ld %*s %" SCNu64 " %*s %" SCNu64,
		   &state, &process->parent, &process->group, &process->session, &flags, &user,
		   &system, &reaped_user, &reaped_system, &threads, &process->name.start_tick,
		   &process->resident) != 12)
		return false;
	snprintf(process->command, sizeof(process->command), "%.*s", (int)(close - open - 1),
		 open + 1);
	process->forked = flags & FLAG_FORKED;
	process->user_time = (user + reaped_user) * tick;
	process->system_time = (system + reaped_system) * tick;
	process->resident *= (uint64_t)sysconf(_SC_PAGESIZE);

	/* State and flags are the first thread's, which others may outlive. */
	process->dead = threads <= 1 && (state == 'Z' || state == 'X');
	process->exiting = threads <= 1 && (flags & FLAG_EXITING);
	return true;
}

bool process_read(pid_t pid, struct process *process)
{
	CLEANUP(close_scoped) int file = open(proc_path(pid, "stat").text, O_RDONLY | O_CLOEXEC);
	char text[1024];
	ssize_t size = file < 0 ? -1 : read(file, text, sizeof(text) - 1);

	if (size < 0)
		return false;
	text[size] = '\0';
	*process = (struct process){.name.pid = pid};
	errno = ESRCH;
	return parse_status(text, process);
}

/* Passes over a process that has gone meanwhile, or that this user may not see. */
static bool add_process(struct process_table *table, pid_t pid)
{
	if (table->count == table->capacity) {
		size_t capacity = table->capacity * 2 + 16;
		struct process *larger = reallocarray(table->processes, capacity, sizeof(*larger));

		if (!larger)
			return false;
		table->processes = larger;
		table->capacity = capacity;
	}
	if (!process_read(pid, &table->processes[table->count]))
		return errno == ENOENT || errno == ESRCH || errno == EPERM || errno == EACCES;
	table->count++;
	return true;
}

bool process_table_read(struct process_table *table)
{
	CLEANUP(closedir_scoped) DIR *directory = opendir("/proc");

	for (pid_t pid; (pid = next_id(directory));)
		if (!add_process(table, pid))
			return false;
	return directory;
}

/* Each thread has children of its own. False if there is no list of them. */
static bool add_children(struct process_table *table, pid_t parent)
{
	CLEANUP(closedir_scoped) DIR *threads = opendir(proc_path(parent, "task").text);
	bool listed = false;

	for (pid_t thread; (thread = next_id(threads));) {
		char name[32];

		snprintf(name, sizeof(name), "task/%d/children", thread);

		CLEANUP(fclose_scoped) FILE *list = fopen(proc_path(parent, name).text, "re");

		while (list && fscanf(list, "%15s", name) == 1)
			add_process(table, (pid_t)strtol(name, NULL, 10));
		listed |= list != NULL;
	}
	return listed;
}

static bool add_descendants(struct process_table *table)
{
	size_t next = table->count;

	if (!add_children(table, getpid()))
		return false;
	for (; next < table->count; next++)
		add_children(table, table->processes[next].name.pid);
	return true;
}

static int compare_ids(const void *left, const void *right)
{
	const struct process *first = left, *second = right;

	return first->name.pid - second->name.pid;
}

static void sort_and_drop_repeats(struct process_table *table)
{
	struct process *processes = table->processes;
	size_t last = 0;

	if (table->count == 0)
		return;
	qsort(processes, table->count, sizeof(*processes), compare_ids);
	for (size_t i = 1; i < table->count; i++)
		if (compare_ids(&processes[i], &processes[last]) != 0)
			processes[++last] = processes[i];
	table->count = last + 1;
}

static void keep_descendants(struct process_table *table)
{
	const pid_t self = getpid();
	size_t kept = 0;

	for (size_t i = 0; i < table->count; i++)
		if (table->processes[i].parent == self)
			table->processes[i].owner = table;
	process_table_inherit_owners(table);
	for (size_t i = 0; i < table->count; i++)
		if (table->processes[i].owner)
			table->processes[kept++] = table->processes[i];
	table->count = kept;
}

/*
 * The walk is made twice, since a process that exits during one can hide a sibling, and its
 * children move to a list that has been read. A kernel without CONFIG_PROC_CHILDREN has no lists.
 */
void process_table_read_descendants(struct process_table *table)
{
	if (add_descendants(table)) {
		add_descendants(table);
		sort_and_drop_repeats(table);
	} else {
		process_table_read(table);
		keep_descendants(table);
	}
}

void process_table_free(struct process_table *table)
{
	free(table->processes);
	*table = (struct process_table){0};
}

struct process *process_table_find(const struct process_table *table, pid_t pid)
{
	const struct process key = {.name.pid = pid};

	if (table->count == 0)
		return NULL;
	return bsearch(&key, table->processes, table->count, sizeof(key), compare_ids);
}

/* A parent that is younger than its child only has the id of the real one. */
static void *parents_owner(const struct process_table *table, const struct process *child)
{
	const struct process *parent = process_table_find(table, child->parent);

	return parent && parent->name.start_tick <= child->name.start_tick ? parent->owner : NULL;
}

/* Parents come before their children unless ids have wrapped, so this takes few passes. */
void process_table_inherit_owners(struct process_table *table)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (size_t i = 0; i < table->count; i++) {
			struct process *process = &table->processes[i];

			if (!process->owner && (process->owner = parents_owner(table, process)))
				changed = true;
		}
	}
}

/* It reads links and does not follow them: other descriptors may lead to a hung file system. */
bool process_has_pipe(pid_t pid, ino_t pipe)
{
	CLEANUP(closedir_scoped) DIR *descriptors = opendir(proc_path(pid, "fd").text);
	char wanted[32], link[32];
	int size = snprintf(wanted, sizeof(wanted), "pipe:[%ju]", (uintmax_t)pipe);

	for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));)
		if (readlinkat(dirfd(descriptors), entry->d_name, link, sizeof(link)) == size &&
		    memcmp(link, wanted, (size_t)size) == 0)
			return true;
	return false;
}

/*
 * Old kernels and many sandboxes have no pidfd. Without one, the wrong process is hit only if this
 * one is reaped, and the kernel's rising ids come round to its id, between the two calls.
 */
void process_signal(struct process_name name, int number)
{
	struct process process;

	if (process_read(name.pid, &process) && process.name.start_tick == name.start_tick)
		kill(name.pid, number);
}
