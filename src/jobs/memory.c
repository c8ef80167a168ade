#include "jobs/memory.h"

#include <malloc.h>

#include "jobs/model/table.h"
#include "jobs/run/run.h"

enum {
	SPARE_HEAP_BYTES = 16 << 20,
	NOTABLE_BYTES = 256 << 10,
};

void memory_init(struct memory *memory, struct runs *runs)
{
	memory->runs = runs;
	mallopt(M_TRIM_THRESHOLD, SPARE_HEAP_BYTES);
	mallopt(M_MMAP_THRESHOLD, SPARE_HEAP_BYTES / 2);
}

static void trim_heap(struct vix_timer *timer)
{
	struct runs *runs = CONTAINER_OF(timer, struct memory, timer)->runs;

	assorted_release(&runs->model->table->spares);
	runs_release_spares(runs);
	malloc_trim(0);
}

void memory_tidy(struct memory *memory)
{
	const struct model *model = memory->runs->model;
	struct job_table *table = model->table;
	const bool bytes_have_left = table->peak_bytes >= 2 * table->held_bytes + NOTABLE_BYTES;

	if (!index_tidy(&table->index) && !bytes_have_left)
		return;
	table->peak_bytes = table->held_bytes;
	vix_timer_start(model->context, &memory->timer, SECOND, trim_heap, NULL);
}
