#include "client/vixctl/workers.h"

#include <inttypes.h>

#include "client/vixctl/describe.h"
#include "client/vixctl/output.h"
#include "client/vixctl/table.h"

enum {
	NAME,
	PROCESSES,
	BUSY,
	IDLE,
	STARTING,
	RESTARTS,
	JOBS,
	COMMAND
};

static const struct column columns[] = {
	[NAME] = {.heading = "WORKER"},
	[PROCESSES] = {"PROCESSES", .flags = SCOLS_FL_RIGHT},
	[BUSY] = {"BUSY", .flags = SCOLS_FL_RIGHT},
	[IDLE] = {"IDLE", .flags = SCOLS_FL_RIGHT},
	[STARTING] = {"STARTING", .flags = SCOLS_FL_RIGHT},
	[RESTARTS] = {"RESTARTS", .flags = SCOLS_FL_RIGHT},
	[JOBS] = {"JOBS", .flags = SCOLS_FL_RIGHT},
	[COMMAND] = {"COMMAND", .flags = SCOLS_FL_TRUNC},
};

static void fill_row(struct libscols_line *row, const struct vixc_worker *worker)
{
	CLEANUP(free_scoped) char *command = describe_words(worker->command);

	row_set(row, NAME, "%s", worker->name);
	row_set(row, PROCESSES, "%" PRIu64, worker->processes);
	row_set(row, BUSY, "%" PRIu64, worker->busy);
	row_set(row, IDLE, "%" PRIu64, worker->idle);
	row_set(row, STARTING, "%" PRIu64, worker->starting);
	row_set(row, RESTARTS, "%" PRIu64, worker->restarts);
	row_set(row, JOBS, "%" PRIu64, worker->jobs);
	row_set(row, COMMAND, "%s", command);
}

static void print_error(const struct vixc_worker *worker)
{
	CLEANUP(free_scoped) char *name = string_escape(worker->name);
	CLEANUP(free_scoped) char *error = string_escape(worker->error);

	if (*error)
		printf("%s cannot start: %s\n", name, error);
}

void workers_print(const struct vixc_worker *workers, size_t count)
{
	SCOPED_TABLE *table = table_new(columns, ARRAY_LENGTH(columns));

	if (count == 0)
		return;
	for (size_t index = 0; index < count; index++)
		fill_row(table_add_row(table), &workers[index]);
	putchar('\n');
	table_print(table, stdout);
	for (size_t index = 0; index < count; index++)
		print_error(&workers[index]);
}
