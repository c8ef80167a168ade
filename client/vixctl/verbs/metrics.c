#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/vixctl/figures.h"
#include "client/vixctl/json.h"
#include "client/vixctl/output.h"
#include "client/vixctl/prometheus.h"
#include "client/vixctl/queues.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/resources.h"
#include "client/vixctl/verb.h"
#include "client/vixctl/workers.h"

#define NAME_FORMAT "%-19s"

static bool as_json, for_prometheus;

/* Buckets give only a bound: "p99 <= 10ms". */
static void print_percentile(const struct vixc_histogram *histogram, unsigned percent)
{
	uint64_t rank = (histogram_count(histogram) * percent + 99) / 100;
	size_t last = histogram->bucket_count - 1, bucket = 0;

	for (uint64_t seen = histogram->counts[0]; seen < rank; seen += histogram->counts[bucket])
		bucket++;
	printf(", p%u %s %s", percent, bucket < last ? "<=" : ">",
	       duration_format(histogram->bounds[MIN(bucket, last - 1)]).text);
}

static void print_histogram(const char *name, const struct vixc_histogram *histogram)
{
	uint64_t count = histogram_count(histogram);

	if (count == 0 || histogram->bucket_count < 2)
		return;

	double mean = histogram->total_seconds / (double)count;

	printf(NAME_FORMAT "mean %s", name, duration_format((int64_t)(mean * (double)SECOND)).text);
	print_percentile(histogram, 50);
	print_percentile(histogram, 99);
	putchar('\n');
}

static void print_text(const struct vixc_metrics *metrics)
{
	CLEANUP(free_scoped) char *fault = string_escape(metrics->storage_error);

	printf(NAME_FORMAT "%s\n", "phase", vixc_phase_name(metrics->phase).text);
	printf(NAME_FORMAT "%s\n", "uptime",
	       duration_format(clock_wall() - metrics->started_at).text);
	if (*fault)
		printf(NAME_FORMAT "%s\n", "storage_error", fault);
	for (const struct figure *figure = daemon_figures; figure->name; figure++)
		printf(NAME_FORMAT "%" PRIu64 "\n", figure->name, figure_value(figure, metrics));
	print_histogram("wait_time", &metrics->wait_time);
	print_histogram("run_time", &metrics->run_time);
	putchar('\n');
	queues_print(metrics->queues, metrics->queue_count);
	resources_print(metrics->resources, metrics->resource_count);
	workers_print(metrics->workers, metrics->worker_total);
}

static json_t *json_histogram(const struct vixc_histogram *histogram)
{
	json_t *buckets = json_array();

	for (size_t index = 0; index < histogram->bucket_count; index++) {
		bool is_last = index + 1 == histogram->bucket_count;

		json_append(buckets, json_pack("{so sI}", "up_to_seconds",
					       json_seconds(is_last ? 0 : histogram->bounds[index]),
					       "count", (json_int_t)histogram->counts[index]));
	}
	return json_pack("{sI sf so}", "count", (json_int_t)histogram_count(histogram),
			 "total_seconds", histogram->total_seconds, "buckets", buckets);
}

static json_t *json_queues(const struct vixc_queue *queues, size_t count)
{
	json_t *array = json_array();

	for (size_t index = 0; index < count; index++)
		json_append(array, json_queue(&queues[index]));
	return array;
}

static json_t *json_workers(const struct vixc_worker *workers, size_t count)
{
	json_t *array = json_array();

	for (size_t index = 0; index < count; index++)
		json_append(array, json_worker(&workers[index]));
	return array;
}

static json_t *json_metrics(const struct vixc_metrics *metrics)
{
	json_t *object = json_object();

	json_set_figures(object, daemon_figures, metrics);
	json_set(object, "phase", json_text(vixc_phase_name(metrics->phase).text));
	json_set(object, "started_at", json_time(metrics->started_at));
	json_set(object, "storage_error", json_text(metrics->storage_error));
	json_set(object, "wait_time", json_histogram(&metrics->wait_time));
	json_set(object, "run_time", json_histogram(&metrics->run_time));
	json_set(object, "queues", json_queues(metrics->queues, metrics->queue_count));
	json_set(object, "resources", json_resources(metrics->resources, metrics->resource_count));
	json_set(object, "workers", json_workers(metrics->workers, metrics->worker_total));
	return object;
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (as_json && for_prometheus)
		return fail("--json and --prometheus are each a format; give one");

	SCOPED_REPLY *reply = ask(vixc_get_metrics(client));

	if (reply->error.code != VIXC_OK)
		return report_error(reply);
	if (as_json)
		json_print_line(json_metrics(reply->metrics));
	else if (for_prometheus)
		prometheus_print(reply->metrics);
	else
		print_text(reply->metrics);
	return 0;
}

const struct verb verb_metrics = {
	.name = "metrics",
	.usage = "[--json | --prometheus]",
	.summary = "Print the daemon's counters, times and queues",
	.known_as = "stats",
	.options =
		(const struct verb_option[]){
			{"json", 'j', NULL, &as_json, "as one object"},
			{"prometheus", 0, NULL, &for_prometheus, "in Prometheus's text format"},
			{0},
		},
	.only_prints = true,
	.run = run,
};
