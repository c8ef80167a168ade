#include "daemon/machine_memory.h"

#include <limits.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"

/* A file that is missing, or says "max", sets no limit. */
static uint64_t read_limit(const char *path)
{
	CLEANUP(fclose_scoped) FILE *file = fopen(path, "re");
	char text[32];

	return (file && fgets(text, sizeof(text), file) ? strtoull(text, NULL, 10) : 0)
		       ?: UINT64_MAX;
}

/* The group's own and those of its ancestors. A container may see only the last, as the root. */
static uint64_t lowest_limit(const char *root, const char *mount, char *group, const char *name)
{
	uint64_t lowest = UINT64_MAX;

	for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
		char path[PATH_MAX];

		*end = '\0';
		snprintf(path, sizeof(path), "%s%s%s/%s", root, mount, group, name);

		const uint64_t limit = read_limit(path);

		lowest = MIN(lowest, limit);
	}
	return lowest;
}

/* For a line such as "0::/user.slice", or of version 1 "4:memory:/docker/4f1c". */
static uint64_t limit_in_hierarchy(const char *root, char *line)
{
	strsep(&line, ":");

	const char *controllers = strsep(&line, ":");
	char *group = strsep(&line, "\n");

	if (group && !controllers[0])
		return lowest_limit(root, "/sys/fs/cgroup", group, "memory.max");
	if (group && strcmp(controllers, "memory") == 0)
		return lowest_limit(root, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
	return UINT64_MAX;
}

uint64_t machine_memory(const char *root)
{
	uint64_t size = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	char line[PATH_MAX];

	snprintf(line, sizeof(line), "%s/proc/self/cgroup", root);

	CLEANUP(fclose_scoped) FILE *groups = fopen(line, "re");

	while (groups && fgets(line, sizeof(line), groups)) {
		const uint64_t limit = limit_in_hierarchy(root, line);

		size = MIN(size, limit);
	}
	return size;
}
