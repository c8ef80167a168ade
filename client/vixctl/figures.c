#include "client/vixctl/figures.h"

#define GAUGE(member, text) .name = #member, offsetof(struct vixc_metrics, member), .help = (text)
#define COUNTER(member, text) GAUGE(member, text), .is_counter = true
#define OUTCOME(state, text) \
	COUNTER(state##_tasks, text), .offset_in_queue = offsetof(struct vixc_queue, state)
#define LOAD(member, text) .name = #member, offsetof(struct vixc_queue, member), .help = (text)
#define CREW(member, text) .name = #member, offsetof(struct vixc_worker, member), .help = (text)

const struct figure daemon_figures[] = {
	{GAUGE(worker_count, "Threads in the pool"), .prometheus_name = "workers"},
	{GAUGE(idle_workers, "Threads with nothing to do")},
	{GAUGE(busy_workers, "Threads that run a call")},
	{GAUGE(waiting_tasks, "Jobs that wait for a time, a retry or another job")},
	{GAUGE(pending_tasks, "Jobs that are queued")},
	{GAUGE(active_tasks, "Jobs that are running")},
	{COUNTER(submitted_tasks, "Jobs that were offered, recovered or retried")},
	{COUNTER(rejected_tasks, "Jobs that were refused")},
	{OUTCOME(completed, "Jobs that completed")},
	{OUTCOME(failed, "Jobs that failed")},
	{OUTCOME(timed_out, "Jobs that timed out or missed their deadline")},
	{OUTCOME(cancelled, "Jobs that were cancelled")},
	{OUTCOME(skipped, "Jobs whose dependency did not complete")},
	{OUTCOME(interrupted, "Jobs that a shutdown or a crash cut short")},
	{0},
};

const struct figure queue_figures[] = {
	{LOAD(waiting, "Jobs of the queue that wait for a time, a retry or another job")},
	{LOAD(queued, "Jobs of the queue that wait for a slot")},
	{LOAD(running, "Jobs of the queue that are running")},
	{LOAD(failed_rounds, "Rounds of the queue's periodic jobs that ended badly"),
	 .is_counter = true},
	{0},
};

const struct figure worker_figures[] = {
	{CREW(processes, "Jobs that the worker may run at once")},
	{CREW(starting, "Processes of the worker that are not ready yet")},
	{CREW(idle, "Processes of the worker that have no job")},
	{CREW(busy, "Processes of the worker that have a job")},
	{CREW(restarts, "Processes that ended, other than for idleness or a reload"),
	 .is_counter = true},
	{CREW(jobs, "Attempts that have ended in the worker"), .is_counter = true},
	{0},
};

uint64_t histogram_count(const struct vixc_histogram *histogram)
{
	uint64_t count = 0;

	for (size_t bucket = 0; bucket < histogram->bucket_count; bucket++)
		count += histogram->counts[bucket];
	return count;
}
