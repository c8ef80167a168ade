#include <err.h>
#include <stdlib.h>
#include <uv.h>

#include "tests/bench/pool.h"

static task_function *function;

static void call(uv_work_t *request)
{
	function(request->data);
}

static void run(task_function *task, uintptr_t tasks)
{
	uv_work_t *requests = calloc(tasks, sizeof(*requests));
	uv_loop_t *loop = uv_default_loop();

	if (!requests || !loop || setenv("UV_THREADPOOL_SIZE", (char[]){'0' + POOL_THREADS, 0}, 1))
		errx(EXIT_FAILURE, "cannot set up libuv");
	function = task;
	for (uintptr_t i = 0; i < tasks; i++) {
		requests[i].data = (void *)(i + 1);
		uv_queue_work(loop, &requests[i], call, NULL);
	}
	uv_run(loop, UV_RUN_DEFAULT);
	free(requests);
}

const struct pool_driver pool_driver = {run};
