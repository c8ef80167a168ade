#ifndef DAEMON_MACHINE_MEMORY_H
#define DAEMON_MACHINE_MEMORY_H

#include <stdint.h>

/*
 * The machine's memory in bytes, or the lowest limit of the process's cgroups. `root` is put before
 * the paths of /proc and /sys.
 */
uint64_t machine_memory(const char *root);

#endif
