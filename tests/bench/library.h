/* Workloads with no daemon: libvix and other thread pools, within one process. */
#ifndef BENCH_LIBRARY_H
#define BENCH_LIBRARY_H

#include "tests/bench/pool.h"
#include "tests/bench/workload.h"

extern const struct pool_driver libvix_posts;
extern const struct pool_driver libvix_futures;
extern const struct pool_driver libvix_scope;

measure_function measure_pool;
measure_function measure_timers;

#endif
