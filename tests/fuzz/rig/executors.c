/*
 * No input can start a process, or reach a handler but `echo` and `sleep`. A command only pretends
 * to run: it completes if its last argument begins with t, fails if with f, and otherwise goes on
 * until it is ended.
 */
#include <assert.h>

#include "base/cleanup.h"
#include "jobs/model/work.h"
#include "jobs/run/call.h"
#include "jobs/run/run.h"
#include "proto/arena.h"
#include "proto/bytes.h"
#include "tests/fuzz/rig/rig.h"

WRAP(registry_find);

const struct handler *wrapped_registry_find(const struct registry *registry, const void *name,
					    size_t size)
{
	const bool harmless = bytes_equal(bytes_of(name, size), bytes_of_text("echo")) ||
			      bytes_equal(bytes_of(name, size), bytes_of_text("sleep"));

	return harmless ? real_registry_find(registry, name, size) : NULL;
}

struct pretence {
	struct run run;
	struct vix_deferred ending;
	Vix__State outcome;
};

static struct pretence *pretence_of(struct run *run)
{
	return CONTAINER_OF(run, struct pretence, run);
}

static void report(struct vix_deferred *ending)
{
	struct pretence *pretence = CONTAINER_OF(ending, struct pretence, ending);
	Vix__Attempt *attempt = &pretence->run.attempt;

	attempt->state = pretence->outcome;
	attempt->finished_at = clock_wall();
	attempt->ending_case = VIX__ATTEMPT__ENDING_EXIT_CODE;
	attempt->exit_code = pretence->outcome != STATE(COMPLETED);
	run_end(&pretence->run);
}

static void end(struct run *run, Vix__State state, bool force UNUSED)
{
	struct pretence *pretence = pretence_of(run);

	if (pretence->outcome)
		return;
	pretence->outcome = state;
	vix_defer(run->runs->model->context, &pretence->ending, report);
}

static void start(struct run *run)
{
	const ProtobufCBinaryData packed = work_pieces(run->runs->model, run->job).description;
	SCRATCH(arena);
	const Vix__Job *job = vix__job__unpack(&arena.allocator, packed.len, packed.data);

	assert(job && job->command && job->command->n_arguments > 0);

	const ProtobufCBinaryData last = job->command->arguments[job->command->n_arguments - 1];

	if (last.len > 0 && (last.data[0] == 't' || last.data[0] == 'f'))
		end(run, last.data[0] == 't' ? STATE(COMPLETED) : STATE(FAILED), false);
	run_tell_change(run);
}

static bool adopt(struct run *run)
{
	if (run->job->cancel_requested)
		end(run, STATE(CANCELLED), false);
	return true;
}

static bool can_suspend(const struct run *run UNUSED)
{
	return true;
}

static void suspend(struct run *run UNUSED, bool suspended UNUSED)
{
}

static void release(struct run *run)
{
	vix_deferred_cancel(&pretence_of(run)->ending);
}

static void watch_output(struct run *run UNUSED)
{
}

static const struct executor pretender = {
	.run_size = sizeof(struct pretence),
	.has_output = true,
	.outlives_daemon = true,
	.start = start,
	.adopt = adopt,
	.end = end,
	.can_suspend = can_suspend,
	.suspend = suspend,
	.release = release,
	.watch_output = watch_output,
};

/* No worker is configured. */
const struct executor *const executors[KIND_COUNT] = {
	[KIND_COMMAND] = &pretender,
	[KIND_POOL_CALL] = &pool_call_executor,
	[KIND_LOOP_CALL] = &loop_call_executor,
	[KIND_PURE_WAIT] = &pure_wait_executor,
	[KIND_WORKER] = &pretender,
};
