#include "jobs/memory.h"

#include <malloc.h>

#include "jobs/scheduler.h"

enum {
	SPARE_HEAP_BYTES = 16 << 20,
	NOTABLE_BYTES = 256 << 10,
};

void memory_prepare(void)
{
	mallopt(M_TRIM_THRESHOLD, SPARE_HEAP_BYTES);
	mallopt(M_MMAP_THRESHOLD, SPARE_HEAP_BYTES / 2);
}

static void trim_heap(struct vix_timer *timer)
{
	struct jobs *jobs = CONTAINER_OF(timer, struct jobs, trim);

	assorted_release(&jobs->spares);
	spares_release(&jobs->dispatch.spare_runs);
	malloc_trim(0);
}

void memory_tidy(struct jobs *jobs)
{
	struct paging *paging = &jobs->paging;
	const bool bytes_have_left = paging->peak_bytes >= 2 * paging->held_bytes + NOTABLE_BYTES;

	if (!index_tidy(&jobs->index) && !bytes_have_left)
		return;
	paging->peak_bytes = paging->held_bytes;
	vix_timer_start(jobs->context, &jobs->trim, SECOND, trim_heap, NULL);
}
