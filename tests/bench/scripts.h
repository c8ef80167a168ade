/* Workloads that people run from a shell. */
#ifndef BENCH_SCRIPTS_H
#define BENCH_SCRIPTS_H

#include "tests/bench/workload.h"

extern const struct script vixctl_map, tsp_map, xargs_map;
extern const struct script vixctl_output, rush_output, parallel_output, xargs_output;
extern const struct script vixctl_loop, tsp_loop;
extern const struct script vixctl_at_once, xargs_at_once;
extern const struct script vixctl_start_up, true_start_up;
extern const struct script vixctl_logs, cat_logs;
extern const struct script vixctl_many_workers, vixctl_edit, vixctl_hold, vixctl_schedules;
extern const struct script vixctl_calls, vixctl_slow_reader, vixctl_sampled, vixctl_behind_gpu;
extern const struct script vixd_python_app, celery_python_app;

measure_function measure_script;

#endif
