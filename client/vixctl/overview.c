#include "client/vixctl/overview.h"

#include <inttypes.h>
#include <string.h>

#include "client/vixctl/job_table.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"

enum {
	MOST_ROWS = 200,
	USUAL_FINISHED_ROWS = 20,
	FRAME_LINES = 3 /* blank, headings, footer */
};

/* Asked for in the order in which jobs move, so that one on the move is seen twice, not missed. */
enum part {
	PENDING,
	RUNNING,
	FINISHED,
	METRICS,
	PART_COUNT
};

static const unsigned part_states[] = {
	[PENDING] = STATE_BIT(VIXC_STATE_WAITING) | STATE_BIT(VIXC_STATE_QUEUED),
	[RUNNING] = STATE_BIT(VIXC_STATE_RUNNING),
	[FINISHED] = FINAL_STATES,
};

struct overview {
	const struct vixc_filter *filter;
	struct vixc_reply *replies[PART_COUNT]; /* NULL where the filter rules a part out */
	size_t shown[METRICS];
};

static void overview_release(struct overview *overview)
{
	for (enum part part = 0; part < PART_COUNT; part++)
		vixc_reply_free_scoped(&overview->replies[part]);
}

static bool wants_state(const struct vixc_filter *filter, enum vixc_state state)
{
	return !filter->states || (filter->states & STATE_BIT(state));
}

static bool looks_at_each_job(const struct vixc_filter *filter)
{
	return filter->label || filter->key || filter->since || filter->before || filter->ids;
}

static bool is_filtered(const struct vixc_filter *filter)
{
	return filter->states || filter->queue || looks_at_each_job(filter);
}

static struct vixc_future *request_part(struct vixc_client *client, struct vixc_filter filter,
					enum part part, size_t rows)
{
	if (part == METRICS)
		return vixc_get_metrics(client);
	filter.states = part_states[part] & (filter.states ? filter.states : ~0u);
	filter.latest = part == FINISHED && !filter.ids;
	filter.limit = (uint32_t)rows + 1; /* one more shows whether any is left out */
	return filter.states ? vixc_list(client, &filter) : NULL;
}

/* A removed queue may still have records. If not, the request for those is refused too. */
static bool may_do_without(const struct overview *overview, enum part part)
{
	return part < FINISHED &&
	       overview->replies[part]->error.code == VIXC_ERROR_INVALID_ARGUMENT &&
	       (!overview->filter->states || overview->filter->states & FINAL_STATES);
}

static struct vixc_reply *fetch(struct overview *overview, struct vixc_client *client, size_t rows)
{
	for (enum part part = 0; part < PART_COUNT; part++) {
		struct vixc_future *future = request_part(client, *overview->filter, part, rows);

		overview->replies[part] = future ? ask(future) : NULL;
		if (!future || overview->replies[part]->error.code == VIXC_OK)
			continue;
		if (!may_do_without(overview, part))
			return TAKE(overview->replies[part]);
		vixc_reply_free(TAKE(overview->replies[part]));
	}
	return NULL;
}

static size_t fetched(const struct overview *overview, enum part part)
{
	return overview->replies[part] ? overview->replies[part]->page->count : 0;
}

static void print_load(const struct vixc_queue *queue, FILE *stream)
{
	CLEANUP(free_scoped) char *name = string_escape(queue->name);

	fprintf(stream, "%s: %" PRIu64, name, queue->running);
	if (queue->slots > 0)
		fprintf(stream, "/%" PRIu32, queue->slots);
	fputs(" running", stream);
	if (queue->queued > 0)
		fprintf(stream, ", %" PRIu64 " queued", queue->queued);
	if (queue->waiting > 0)
		fprintf(stream, ", %" PRIu64 " waiting", queue->waiting);
	fputs(queue->paused ? " (paused)\n" : "\n", stream);
}

static bool is_worth_a_line(const struct vixc_queue *queue, const struct vixc_filter *filter)
{
	if (filter->queue)
		return strcmp(queue->name, filter->queue) == 0;
	return queue->running || queue->queued || queue->waiting || queue->paused ||
	       strcmp(queue->name, "default") == 0;
}

/* These two return how many lines they printed. */
static size_t print_loads(const struct overview *overview, size_t most, FILE *stream)
{
	const struct vixc_metrics *metrics = overview->replies[METRICS]->metrics;
	size_t count = 0;

	for (size_t index = 0; index < metrics->queue_count; index++)
		if (is_worth_a_line(&metrics->queues[index], overview->filter) && count++ < most)
			print_load(&metrics->queues[index], stream);
	if (count > most)
		fprintf(stream, "and %zu more; 'vixctl queue' lists them\n", count - most);
	return MIN(count, most + 1);
}

static size_t print_warnings(const struct vixc_metrics *metrics, FILE *stream)
{
	CLEANUP(free_scoped) char *fault = string_escape(metrics->storage_error);

	if (metrics->phase == VIXC_PHASE_STOPPED)
		fputs("The daemon is stopped; 'vixctl start' undoes that.\n", stream);
	else if (metrics->phase != VIXC_PHASE_RUNNING)
		fputs("The daemon is draining, and rejects new jobs.\n", stream);
	if (*fault)
		fprintf(stream, "The daemon cannot store jobs: %s\n", fault);
	return (size_t)(metrics->phase != VIXC_PHASE_RUNNING) + (*fault != '\0');
}

/* Running jobs come first, but a long queue does not crowd out the latest finished. */
static void share_rows(struct overview *overview, size_t rows)
{
	size_t finished = fetched(overview, FINISHED);
	size_t *shown = overview->shown;

	if (!is_filtered(overview->filter))
		finished = MIN(finished, USUAL_FINISHED_ROWS);

	size_t reserved = MIN(finished, rows / 4);

	shown[RUNNING] = MIN(fetched(overview, RUNNING), rows - reserved);
	shown[PENDING] = MIN(fetched(overview, PENDING), rows - reserved - shown[RUNNING]);
	shown[FINISHED] = MIN(finished, rows - shown[RUNNING] - shown[PENDING]);
}

struct row {
	const struct vixc_status *job;
};

/* By id, and of two sightings of one job the later first. */
static int compare_rows(const void *one_row, const void *other_row)
{
	const struct vixc_status *one = ((const struct row *)one_row)->job;
	const struct vixc_status *other = ((const struct row *)other_row)->job;

	if (one->id != other->id)
		return one->id < other->id ? -1 : 1;
	return (int)other->state - (int)one->state;
}

static size_t print_jobs(const struct overview *overview, FILE *stream)
{
	SCOPED_TABLE *table = job_table_new();
	struct row rows[MOST_ROWS];
	size_t count = 0;

	for (enum part part = 0; part < METRICS; part++)
		for (size_t index = 0; index < overview->shown[part]; index++)
			rows[count++].job = &overview->replies[part]->page->jobs[index];
	qsort(rows, count, sizeof(*rows), compare_rows);
	for (size_t index = 0; index < count; index++)
		if (index == 0 || rows[index].job->id != rows[index - 1].job->id)
			job_table_add(table, rows[index].job);
	table_print(table, stream);
	return count;
}

/* From the queues' counts, so zero unless the filter selects by queue and state alone. */
static uint64_t count_unfinished(const struct overview *overview)
{
	const struct vixc_metrics *metrics = overview->replies[METRICS]->metrics;
	const struct vixc_filter *filter = overview->filter;
	uint64_t count = 0;

	for (size_t index = 0; index < metrics->queue_count && !looks_at_each_job(filter);
	     index++) {
		const struct vixc_queue *queue = &metrics->queues[index];

		if (is_worth_a_line(queue, filter))
			count += wants_state(filter, VIXC_STATE_WAITING) * queue->waiting +
				 wants_state(filter, VIXC_STATE_QUEUED) * queue->queued +
				 wants_state(filter, VIXC_STATE_RUNNING) * queue->running;
	}
	return count;
}

static void print_footer(const struct overview *overview, FILE *stream)
{
	size_t shown = overview->shown[PENDING] + overview->shown[RUNNING];
	bool more_unfinished = fetched(overview, PENDING) + fetched(overview, RUNNING) > shown;
	bool more_finished = fetched(overview, FINISHED) > overview->shown[FINISHED];
	uint64_t unfinished = count_unfinished(overview);

	if (!more_unfinished && !more_finished)
		return;
	fputs("Not shown: ", stream);
	if (more_unfinished && unfinished > shown)
		fprintf(stream, "%" PRIu64 " unfinished job%s", unfinished - shown,
			plural(unfinished - shown));
	else if (more_unfinished)
		fputs("more unfinished jobs", stream);
	if (more_finished)
		fputs(more_unfinished ? " and older finished ones" : "older finished jobs", stream);
	fputs("; see --all.\n", stream);
}

struct vixc_reply *overview_print(struct vixc_client *client, const struct vixc_filter *filter,
				  size_t lines, FILE *stream)
{
	CLEANUP(overview_release) struct overview overview = {.filter = filter};

	lines = MIN(lines, MOST_ROWS);

	struct vixc_reply *failure = fetch(&overview, client, lines);

	if (failure)
		return failure;

	size_t used = FRAME_LINES + print_warnings(overview.replies[METRICS]->metrics, stream);

	used += print_loads(&overview, lines / 4, stream);
	fputc('\n', stream);
	share_rows(&overview, lines > used ? lines - used : 1);
	if (print_jobs(&overview, stream) > 0)
		print_footer(&overview, stream);
	else if (is_filtered(filter))
		fputs("No job matches.\n", stream);
	else
		fputs("No jobs yet. Try: vixctl post -- sleep 10\n", stream);
	return NULL;
}
