#include "keeper/process/tree.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/macros.h"
#include "base/text.h"
#include "keeper/procfs.h"

enum {
	NAMED_SURVIVORS = 3
};

static int64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

void tree_reap(struct tree *tree)
{
	struct rusage usage;
	int status;
	pid_t child;

	while ((child = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
		tree->user_time += nanoseconds(usage.ru_utime);
		tree->system_time += nanoseconds(usage.ru_stime);
		tree->peak_memory = MAX(tree->peak_memory, (uint64_t)usage.ru_maxrss * 1024);
		if (child == tree->leader && !tree->leader_reaped) {
			tree->leader_reaped = true;
			tree->status = status;
		}
	}
	tree->gone = child < 0 && errno == ECHILD;
}

bool tree_signal_group(const struct tree *tree, int number)
{
	if (tree->leader_reaped || killpg(tree->leader, number) < 0)
		return false;
	if (number == SIGTERM)
		killpg(tree->leader, SIGCONT);
	return true;
}

size_t tree_signal_each(pid_t spared, int number)
{
	CLEANUP(process_table_free) struct process_table table = {0};

	process_table_read_descendants(&table);
	for (size_t i = 0; i < table.count; i++) {
		const struct process *process = &table.processes[i];

		if (process->group == spared)
			continue;
		process_signal(process->name, number);
		if (number == SIGTERM)
			process_signal(process->name, SIGCONT);
	}
	return table.count;
}

static void print_survivor(FILE *stream, const struct process *process, size_t index)
{
	if (index == NAMED_SURVIVORS)
		fputs(", ...", stream);
	if (index >= NAMED_SURVIVORS)
		return;
	fprintf(stream, "%s%d (", index > 0 ? ", " : "", process->name.pid);
	text_print_escaped(stream, process->command, strlen(process->command));
	fputc(')', stream);
}

struct tree_survivors tree_survivors(const struct capture *held)
{
	CLEANUP(process_table_free) struct process_table table = {0};
	struct tree_survivors survivors = {0};
	FILE *stream = fmemopen(survivors.text, sizeof(survivors.text), "w");

	process_table_read_descendants(&table);
	for (size_t i = 0; i < table.count; i++) {
		const struct process *process = &table.processes[i];

		survivors.exiting += process->exiting;
		if (process->exiting || (held && !capture_is_held_by(held, process->name.pid)))
			continue;
		if (stream)
			print_survivor(stream, process, survivors.count);
		survivors.count++;
	}
	if (stream)
		fclose(stream);
	return survivors;
}
