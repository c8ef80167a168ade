/* Two workers, with one job at a time each, work off a backlog that has been stored. */
#ifndef BENCH_DRAIN_H
#define BENCH_DRAIN_H

#include "tests/bench/workload.h"

extern const struct drainer vixd_python, beanstalkd_python, redis_python, redis_python_batches;
extern const struct drainer vixd_node, bullmq, bullmq_synced;

measure_function measure_drain;

#endif
