/* vixd with nothing to do, and with very much. */
#ifndef BENCH_SCALE_H
#define BENCH_SCALE_H

#include "tests/bench/workload.h"

measure_function measure_idle;
measure_function measure_backlog;
measure_function measure_chain;
measure_function measure_fan_in;

#endif
