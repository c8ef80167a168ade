#include "client/vixctl/queues.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/table.h"

enum {
	NAME,
	SLOTS,
	TAKEN,
	RATE,
	RUNNING,
	QUEUED,
	WAITING,
	STATE,
	LAUNCHER
};

static const struct column columns[] = {
	[NAME] = {.heading = "QUEUE"},
	[SLOTS] = {"SLOTS", .flags = SCOLS_FL_RIGHT},
	[TAKEN] = {"TAKEN", .flags = SCOLS_FL_RIGHT},
	[RATE] = {"RATE", .flags = SCOLS_FL_RIGHT},
	[RUNNING] = {"RUNNING", .flags = SCOLS_FL_RIGHT},
	[QUEUED] = {"QUEUED", .flags = SCOLS_FL_RIGHT},
	[WAITING] = {"WAITING", .flags = SCOLS_FL_RIGHT},
	[STATE] = {.heading = "STATE"},
	[LAUNCHER] = {"LAUNCHER", .flags = SCOLS_FL_TRUNC},
};

static void fill_row(struct libscols_line *row, const struct vixc_queue *queue, bool with_taken)
{
	CLEANUP(free_scoped) char *launcher = describe_words(queue->launcher);

	row_set(row, NAME, "%s", queue->name);
	if (queue->slots > 0)
		row_set(row, SLOTS, "%" PRIu32, queue->slots);
	else
		row_set(row, SLOTS, "any");
	if (with_taken)
		row_set(row, TAKEN, "%" PRIu64, queue->slots_taken);
	if (queue->start_interval > 0)
		row_set(row, RATE, "%s", rate_format(queue->start_interval).text);
	row_set(row, RUNNING, "%" PRIu64, queue->running);
	row_set(row, QUEUED, "%" PRIu64, queue->queued);
	row_set(row, WAITING, "%" PRIu64, queue->waiting);
	row_set(row, STATE, "%s", queue->paused ? "paused" : "");
	row_set(row, LAUNCHER, "%s", launcher);
}

void queues_print(const struct vixc_queue *queues, size_t count)
{
	SCOPED_TABLE *table = table_new(columns, ARRAY_LENGTH(columns));
	bool with_taken = false; /* which says something only beside wide jobs */

	for (size_t index = 0; index < count; index++)
		with_taken |= queues[index].slots_taken > queues[index].running;
	for (size_t index = 0; index < count; index++)
		fill_row(table_add_row(table), &queues[index], with_taken);
	table_print(table, stdout);
}

const struct vixc_queue *queues_find(const struct vixc_queue *queues, size_t count,
				     const char *name, struct problem *problem)
{
	struct string_builder builder;

	for (size_t index = 0; index < count; index++)
		if (strcmp(queues[index].name, name) == 0)
			return &queues[index];

	FILE *stream = string_begin(&builder);

	for (size_t index = 0; index < count; index++)
		fprintf(stream, "%s%s", index > 0 ? ", " : "", queues[index].name);

	CLEANUP(free_scoped) char *names = string_end(&builder);

	problem_set(problem, "there is no queue '%.80s'; the queues are %.800s", name, names);
	return NULL;
}

int queues_set_paused(struct vixc_client *client, const char *name, bool paused)
{
	SCOPED_REPLY *reply = ask(vixc_set_paused(client, name, paused));

	/* A number may name a queue, so the daemon is asked first. */
	if (reply->error.code == VIXC_ERROR_INVALID_ARGUMENT && name && value_ids.recognises(name))
		return fail("there is no queue '%s'; for a job, use 'vixctl %s %s'", name,
			    paused ? "hold" : "release", name);
	return report_error(reply);
}
