/* Store tasks that note what became of them. */
#ifndef TESTS_UNIT_STORE_TASKS_H
#define TESTS_UNIT_STORE_TASKS_H

#include "store/store.h"
#include "tests/unit/store/support.h"

/* A write adds the job with its id. A read counts the unfinished jobs. */
struct test_task {
	struct store_task task;
	uint64_t id;
	int count;
	bool failed;
	struct store_failure failure;
	void (*then)(struct test_task *task); /* called once it is done */
};

/* The ids in the order in which they were done, such as "1 2! 3?": ! failed, ? uncertain. */
extern char outcomes[];

/* It lasts until the test ends. */
struct test_task *task_of(enum store_mode mode, uint64_t id);

#endif
