/* Runs calls to handlers within the daemon: on the pool, or on the loop. */
#ifndef JOBS_RUN_CALL_H
#define JOBS_RUN_CALL_H

#include "jobs/run/executor.h"

extern const struct executor pool_call_executor;
extern const struct executor loop_call_executor;
extern const struct executor pure_wait_executor;

#endif
