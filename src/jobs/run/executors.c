#include "jobs/run/call.h"
#include "jobs/run/command.h"
#include "jobs/run/worker.h"

const struct executor *const executors[KIND_COUNT] = {
	[KIND_COMMAND] = &command_executor,	[KIND_POOL_CALL] = &pool_call_executor,
	[KIND_LOOP_CALL] = &loop_call_executor, [KIND_PURE_WAIT] = &pure_wait_executor,
	[KIND_WORKER] = &worker_executor,
};
