#ifndef ASYNC_WORK_H
#define ASYNC_WORK_H

#include <vix/async.h>

#include "base/spares.h"

struct cpu {
	struct vix_pool *pool;
	struct vix_op *outstanding; /* gathered, in the pool, or on the way back */
	size_t outstanding_count;
	int64_t mean_duration;
	bool has_returned; /* some work, since cpu_suggest_nap */
	unsigned threads;
	struct vix_work_batch *gathering[VIX_PRIORITY_HIGHEST - VIX_PRIORITY_LOWEST + 1];
	bool has_gathered;
	int64_t wall_offset; /* as of the work that came back last */
	struct spares spare_batches;
};

struct work_times {
	int64_t started_at;
	int64_t finished_at;
};

/* In the callback of work that has begun: when it ran, on the wall clock. */
struct work_times work_times(const struct vix_work *work);

/* Makes the outstanding work complete one by one, in order with posts. Any thread. */
void cpu_keep_order(struct cpu *cpu);

/*
 * How long the loop should sleep without polling, or zero. With a deep backlog of short tasks,
 * collecting each as it ends would take a core from the workers.
 */
int64_t cpu_suggest_nap(struct cpu *cpu);

/* Closes the pool, which then drains. */
void cpu_begin_shutdown(struct vix_context *context);

/*
 * Whether the workers are gone and no work is left. With none outstanding, it waits that long.
 */
bool cpu_finish_shutdown(struct cpu *cpu, int64_t timeout);

void cpu_close(struct cpu *cpu);

#endif
