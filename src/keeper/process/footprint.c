#include "keeper/process/footprint.h"

#include <string.h>

#include "base/cleanup.h"
#include "keeper/procfs.h"

/* The size in a line such as "Pss:  1024 kB", or zero. */
static uint64_t read_size(pid_t pid, const char *file_name, const char *key)
{
	CLEANUP(fclose_scoped) FILE *file = fopen(proc_path(pid, file_name).text, "re");
	char line[256];

	while (file && fgets(line, sizeof(line), file))
		if (strncmp(line, key, strlen(key)) == 0)
			return strtoull(line + strlen(key), NULL, 10) * 1024;
	return 0;
}

static uint64_t add_up(const struct process_table *table, const char *file_name, const char *key)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < table->count; i++)
		sum += read_size(table->processes[i].name.pid, file_name, key);
	return sum;
}

/* Resident sizes are cheap to read, but count a shared page in every process. */
bool footprint_exceeds(uint64_t limit)
{
	CLEANUP(process_table_free) struct process_table table = {0};

	process_table_read_descendants(&table);
	return add_up(&table, "status", "VmRSS:") > limit &&
	       add_up(&table, "smaps_rollup", "Pss:") > limit;
}
