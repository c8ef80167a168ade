#include <glib.h>

#include "tests/bench/pool.h"

static void call(gpointer number, gpointer task)
{
	((task_function *)task)(number);
}

static void run(task_function *task, uintptr_t tasks)
{
	GThreadPool *pool = g_thread_pool_new(call, task, POOL_THREADS, TRUE, NULL);

	for (uintptr_t number = 1; number <= tasks; number++)
		g_thread_pool_push(pool, (void *)number, NULL);
	g_thread_pool_free(pool, FALSE, TRUE);
}

const struct pool_driver pool_driver = {run};
