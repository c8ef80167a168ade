/* The executor of calls to workers. It shares the keepers that the commands' executor opens. */
#ifndef JOBS_RUN_WORKER_H
#define JOBS_RUN_WORKER_H

#include "jobs/run/executor.h"

extern const struct executor worker_executor;

#endif
