#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_group.h>

#include "tests/bench/pool.h"

/* The producer is one of oneTBB's threads: it runs tasks while it waits. */
static void run(task_function *task, uintptr_t tasks)
{
	tbb::global_control threads(tbb::global_control::max_allowed_parallelism, POOL_THREADS);
	tbb::task_group group;

	for (uintptr_t number = 1; number <= tasks; number++)
		group.run([=] { task(reinterpret_cast<void *>(number)); });
	group.wait();
}

const struct pool_driver pool_driver = {run};
