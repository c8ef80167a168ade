#ifndef BASE_CORES_H
#define BASE_CORES_H

#include <sched.h>

#include "base/macros.h"

/* How many cores this thread may run on; at least one. */
static inline unsigned usable_cores(void)
{
	cpu_set_t cores[8]; /* room for the 8192 that Linux allows */

	if (sched_getaffinity(0, sizeof(cores), cores) != 0)
		return 1;
	return (unsigned)MAX(CPU_COUNT_S(sizeof(cores), cores), 1);
}

#endif
