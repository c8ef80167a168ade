/* The first use of a function here makes a registry, and a context with two workers. */
#ifndef TESTS_HANDLERS_SUPPORT_H
#define TESTS_HANDLERS_SUPPORT_H

#include <stdlib.h>

#include "handlers/call.h"
#include "tests/system/harness.h"

#define WORKERS 2

struct run {
	struct vix_call call;
	int done_count;
};

struct vix_context *the_context(void);
struct registry *the_registry(void);
const struct handler *named(const char *name);

/* The order needs no context and no callback. */
struct run *begin_order(struct call_order order);
struct run *begin(const char *name, const char *payload);

/* Runs the loop until the call is done, which must happen once, and with this outcome. */
void expect_outcome(struct run *run, enum call_outcome outcome);
void expect_result(struct run *run, const char *result);
void expect_failure(struct run *run, const char *words);

/* Runs the loop for a while, to show that something does not happen. */
void run_loop_for(int64_t duration);
void await_begun(const struct run *run);

#endif
