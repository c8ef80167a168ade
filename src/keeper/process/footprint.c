#include "keeper/process/footprint.h"

#include <fcntl.h>
#include <link.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/macros.h"

/* The files of /proc that are read here fit, up to the lines that matter. */
struct sizes {
	char text[4096];
};

static bool read_sizes(pid_t pid, const char *name, struct sizes *sizes)
{
	CLEANUP(close_scoped) int file = open(proc_path(pid, name).text, O_RDONLY | O_CLOEXEC);
	const ssize_t size = file < 0 ? -1 : read(file, sizes->text, sizeof(sizes->text) - 1);

	sizes->text[MAX(size, 0)] = '\0';
	return size > 0;
}

/* The size in a line such as "Pss:  1024 kB", or zero. The key begins with the newline. */
static uint64_t size_of(const struct sizes *sizes, const char *key)
{
	const char *line = strstr(sizes->text, key);

	return line ? strtoull(line + strlen(key), NULL, 10) * 1024 : 0;
}

uint64_t footprint_resident(const struct process_table *table)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < table->count; i++)
		sum += table->processes[i].resident;
	return sum;
}

/* Between vfork and exec, a child's figures are all its parent's. */
static bool borrows_memory(const struct process *process)
{
	return process->forked &&
	       syscall(SYS_kcmp, process->name.pid, process->parent, KCMP_VM, 0, 0) == 0;
}

/* False for a process that this user may not inspect, such as sudo. */
static bool read_share(pid_t pid, uint64_t *share)
{
	struct sizes sizes;
	const bool readable = read_sizes(pid, "smaps_rollup", &sizes);

	*share = size_of(&sizes, "\nPss:") - size_of(&sizes, "\nPss_File:");
	return readable;
}

static uint64_t resident_now(pid_t pid)
{
	struct process process;

	return process_read(pid, &process) ? process.resident : 0;
}

/*
 * When a process exits or calls exec, its share passes to others that may be read after it. So no
 * share counts for more than its process still has once all have been read.
 */
uint64_t footprint_exact(const struct process_table *table)
{
	uint64_t *shares = calloc(table->count + 1, sizeof(*shares));
	uint64_t largest_hidden = 0;
	uint64_t sum = 0;

	for (size_t i = 0; shares && i < table->count; i++) {
		const pid_t pid = table->processes[i].name.pid;

		if (!borrows_memory(&table->processes[i]) && !read_share(pid, &shares[i])) {
			const uint64_t resident = resident_now(pid);

			largest_hidden = MAX(largest_hidden, resident);
		}
	}
	for (size_t i = 0; shares && i < table->count; i++) {
		const uint64_t resident = resident_now(table->processes[i].name.pid);

		sum += MIN(shares[i], resident);
	}
	free(shares);
	return MAX(sum, largest_hidden);
}

bool footprint_exceeds(uint64_t limit)
{
	CLEANUP(process_table_free) struct process_table table = {0};

	process_table_read_descendants(&table);
	return footprint_resident(&table) > limit && footprint_exact(&table) > limit;
}

/* ---- The keeper's own ---- */

uint64_t footprint_own_peak(void)
{
	struct sizes sizes;

	read_sizes(getpid(), "status", &sizes);
	return size_of(&sizes, "\nVmHWM:");
}

/* Pages that were never written come back from their file when they are used. */
static int unmap_constant_pages(struct dl_phdr_info *object, size_t size UNUSED, void *data UNUSED)
{
	const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);

	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
		const uintptr_t first = roundup(start, page);
		const uintptr_t end = (start + segment->p_filesz) / page * page;

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && first < end)
			/* NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives numbers. */
			madvise((void *)first, end - first, MADV_DONTNEED);
	}
	return 0;
}

/* Most of a new keeper is code that only the loader has touched. */
void footprint_shrink_own(void)
{
	CLEANUP(close_scoped) int file = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);

	dl_iterate_phdr(unmap_constant_pages, NULL);
	dprintf(file, "5"); /* resets the peak; see proc(5) */
}
