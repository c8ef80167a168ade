#include "jobs/lifecycle/rebind.h"

#include "jobs/lifecycle/placement.h"
#include "jobs/lifecycle/setup.h"
#include "jobs/model/handlers.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "jobs/model/work.h"
#include "jobs/run/executor.h"
#include "proto/arena.h"

/* Such a job stands in no lane. Without memory it goes on waiting. */
static void find_handler(struct lifecycle *lifecycle, struct job *job)
{
	const struct model *model = lifecycle->model;
	const ProtobufCBinaryData packed = work_pieces(model, job).description;
	SCRATCH(arena);
	const Vix__Job *description = vix__job__unpack(&arena.allocator, packed.len, packed.data);
	struct problem ignored;

	job_set_handler(job,
			description ? handlers_find(model->handlers, description->handler) : NULL);
	if (!job_join_queue(lifecycle, job, job_queue(model, job), &ignored))
		job_set_handler(job, NULL);
}

void jobs_rebind(struct lifecycle *lifecycle)
{
	const struct model *model = lifecycle->model;
	size_t position = index_position(&model->table->index, 0);
	struct job *job;

	while ((job = index_next(&model->table->index, &position))) {
		if (job->handler == HANDLER_MISSING)
			find_handler(lifecycle, job);

		const struct handler *handler = job_handler(model, job);

		if (handler && handler->worker && !job_is_new(job) && job->state != STATE(RUNNING))
			job_place(lifecycle, job);
	}
}
