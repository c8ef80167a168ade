/* Runs commands, each under a keeper. */
#ifndef JOBS_RUN_COMMAND_H
#define JOBS_RUN_COMMAND_H

#include "jobs/run/executor.h"

extern const struct executor command_executor;

#endif
