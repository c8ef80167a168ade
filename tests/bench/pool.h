/* What a thread pool is asked to do. A peer's driver is a module, so that it can be missing. */
#ifndef BENCH_POOL_H
#define BENCH_POOL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
	POOL_THREADS = 2,
};

typedef void task_function(void *argument);

struct pool_driver {
	/* Makes a pool, has it call `task` with each number from 1 to `tasks`, and waits. */
	void (*run)(task_function *task, uintptr_t tasks);
};

/* What a module exports. */
extern const struct pool_driver pool_driver;

#ifdef __cplusplus
}
#endif

#endif
