#ifndef ASYNC_WORK_H
#define ASYNC_WORK_H

#include <vix/async.h>

#include "pool/task.h"

struct cpu {
	struct vix_pool *pool;
	struct vix_op *outstanding; /* gathered, in the pool, or on the way back */
	size_t gathered_count;
	struct pool_task *gathered[256];
};

/* Closes the pool, which then drains. */
void cpu_begin_shutdown(struct vix_context *context);

/*
 * Whether the workers are gone and no work is left. Unless work is out, it waits for the timeout.
 */
bool cpu_finish_shutdown(struct cpu *cpu, int64_t timeout);

#endif
