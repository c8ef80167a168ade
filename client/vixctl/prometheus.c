#include "client/vixctl/prometheus.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "client/vixctl/figures.h"
#include "client/vixctl/output.h"

static void print_heading(const char *name, const char *type, const char *help)
{
	printf("# HELP vixd_%s %s.\n# TYPE vixd_%s %s\n", name, help, name, type);
}

static void print_single(const char *name, const char *type, const char *help, uint64_t value)
{
	print_heading(name, type, help);
	printf("vixd_%s %" PRIu64 "\n", name, value);
}

static void print_histogram(const char *name, const char *help,
			    const struct vixc_histogram *histogram)
{
	uint64_t so_far = 0, count = histogram_count(histogram);

	print_heading(name, "histogram", help);
	for (size_t bucket = 0; bucket + 1 < histogram->bucket_count; bucket++) {
		so_far += histogram->counts[bucket];
		printf("vixd_%s_bucket{le=\"%.12g\"} %" PRIu64 "\n", name,
		       (double)histogram->bounds[bucket] / (double)SECOND, so_far);
	}
	printf("vixd_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
	printf("vixd_%s_sum %.12g\n", name, histogram->total_seconds);
	printf("vixd_%s_count %" PRIu64 "\n", name, count);
}

static void print_labelled(const char *name, const char *key, const char *text, uint64_t value)
{
	CLEANUP(free_scoped) char *label = string_escape(text);

	printf("vixd_%s{%s=\"", name, key);
	for (const char *letter = label; *letter; letter++) {
		if (*letter == '"' || *letter == '\\')
			putchar('\\');
		putchar(*letter);
	}
	printf("\"} %" PRIu64 "\n", value);
}

static void print_of_queue(const char *name, const struct vixc_queue *queue, uint64_t value)
{
	print_labelled(name, "queue", queue->name, value);
}

static void print_workers(const struct vixc_worker *workers, size_t count)
{
	if (count == 0)
		return;
	for (const struct figure *figure = worker_figures; figure->name; figure++) {
		CLEANUP(free_scoped)
		char *name = string_format("worker_%s%s", figure->name,
					   figure->is_counter ? "_total" : "");

		print_heading(name, figure->is_counter ? "counter" : "gauge", figure->help);
		for (size_t index = 0; index < count; index++)
			print_labelled(name, "worker", workers[index].name,
				       figure_value(figure, &workers[index]));
	}
	print_heading("worker_failing", "gauge", "Whether the worker's last start failed");
	for (size_t index = 0; index < count; index++)
		print_labelled("worker_failing", "worker", workers[index].name,
			       *workers[index].error != '\0');
}

/* What no queue accounts for, as after one was removed, has no name. So the sum is the total. */
static void print_by_queue(const char *name, const struct figure *figure,
			   const struct vixc_metrics *metrics)
{
	const struct figure share = {.offset = figure->offset_in_queue};
	uint64_t rest = figure_value(figure, metrics);

	print_heading(name, "counter", figure->help);
	for (size_t index = 0; index < metrics->queue_count; index++) {
		const struct vixc_queue *queue = &metrics->queues[index];

		print_of_queue(name, queue, figure_value(&share, queue));
		rest -= figure_value(&share, queue);
	}
	if (rest > 0)
		print_of_queue(name, &(struct vixc_queue){.name = ""}, rest);
}

static void print_figure(const struct figure *figure, const struct vixc_metrics *metrics)
{
	CLEANUP(free_scoped)
	char *name = string_format("%s%s",
				   figure->prometheus_name ? figure->prometheus_name : figure->name,
				   figure->is_counter ? "_total" : "");

	if (figure->offset_in_queue)
		print_by_queue(name, figure, metrics);
	else
		print_single(name, figure->is_counter ? "counter" : "gauge", figure->help,
			     figure_value(figure, metrics));
}

static void print_queues(const struct vixc_queue *queues, size_t count)
{
	for (const struct figure *figure = queue_figures; figure->name; figure++) {
		CLEANUP(free_scoped)
		char *name = string_format(figure->is_counter ? "%s_total" : "queue_%s_tasks",
					   figure->name);

		print_heading(name, figure->is_counter ? "counter" : "gauge", figure->help);
		for (size_t index = 0; index < count; index++)
			print_of_queue(name, &queues[index], figure_value(figure, &queues[index]));
	}
	print_heading("queue_slots", "gauge",
		      "Jobs of the queue that may run at once; 0 is no limit");
	for (size_t index = 0; index < count; index++)
		print_of_queue("queue_slots", &queues[index], queues[index].slots);
	print_heading("queue_slots_taken", "gauge", "Slots that the queue's running jobs hold");
	for (size_t index = 0; index < count; index++)
		print_of_queue("queue_slots_taken", &queues[index], queues[index].slots_taken);
	print_heading("queue_paused", "gauge", "Whether the queue is paused");
	for (size_t index = 0; index < count; index++)
		print_of_queue("queue_paused", &queues[index], queues[index].paused);
}

static void print_resources(const struct vixc_resource *resources, size_t count)
{
	print_heading("resource_capacity", "gauge", "How much of it there is; of memory, in bytes");
	for (const struct vixc_resource *each = resources; each < resources + count; each++)
		print_labelled("resource_capacity", "resource", each->name, each->total);
	print_heading("resource_free", "gauge", "How much of that nothing holds");
	for (const struct vixc_resource *each = resources; each < resources + count; each++)
		print_labelled("resource_free", "resource", each->name, each->free);
}

void prometheus_print(const struct vixc_metrics *metrics)
{
	for (const struct figure *figure = daemon_figures; figure->name; figure++)
		print_figure(figure, metrics);
	print_single("accepting", "gauge", "Whether the daemon is neither draining nor stopped",
		     metrics->phase == VIXC_PHASE_RUNNING);
	print_single("storage_failing", "gauge", "Whether writes to the store are failing",
		     *metrics->storage_error != '\0');
	print_single("start_time_seconds", "gauge", "When the daemon started, since the Unix epoch",
		     (uint64_t)(metrics->started_at / SECOND));
	print_histogram("wait_time_seconds", "From being queued to starting", &metrics->wait_time);
	print_histogram("run_time_seconds", "From an attempt's start to its end",
			&metrics->run_time);
	print_queues(metrics->queues, metrics->queue_count);
	print_resources(metrics->resources, metrics->resource_count);
	print_workers(metrics->workers, metrics->worker_total);
}
