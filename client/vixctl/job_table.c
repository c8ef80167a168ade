#include "client/vixctl/job_table.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/output.h"
#include "client/vixctl/times.h"
#include "proto/names.h"

enum {
	ROOMY_TERMINAL = 100
};

enum {
	ID,
	STATE,
	EXIT,
	TRY,
	QUEUE,
	START,
	TIME,
	LABEL,
	COMMAND,
	NOTE
};

static const struct column columns[] = {
	[ID] = {"ID", .flags = SCOLS_FL_RIGHT},	      [STATE] = {.heading = "STATE"},
	[EXIT] = {"EXIT", .flags = SCOLS_FL_RIGHT},   [TRY] = {"TRY", .flags = SCOLS_FL_RIGHT},
	[QUEUE] = {"QUEUE", SCOLS_FL_TRUNC, 0.15},    [START] = {.heading = "START"},
	[TIME] = {"TIME", .flags = SCOLS_FL_RIGHT},   [LABEL] = {"LABEL", SCOLS_FL_TRUNC, 0.15},
	[COMMAND] = {"COMMAND", SCOLS_FL_TRUNC, 0.2}, [NOTE] = {"NOTE", SCOLS_FL_TRUNC, 0.3},
};

struct libscols_table *job_table_new(void)
{
	struct libscols_table *table = table_new(columns, ARRAY_LENGTH(columns));

	if (isatty(STDOUT_FILENO) && terminal_size(STDOUT_FILENO).ws_col < ROOMY_TERMINAL)
		table_hide_column(table, START);
	return table;
}

static bool chose_queue(const struct vixc_status *job)
{
	return strcmp(job->queue, default_queue(*job->handler)) != 0;
}

static bool is_periodic(const struct vixc_status *job)
{
	return job->options.every || *job->options.cron;
}

static void set_note(struct libscols_line *row, const struct vixc_status *job)
{
	const struct vixc_attempt *last = job->last_attempt;

	if (is_periodic(job) && job->state < VIXC_STATE_RUNNING)
		row_set(row, NOTE, "last: %s", vixc_state_name(last->state).text);
	else
		row_set(row, NOTE, "%s", *last->note ? last->note : last->progress);
}

static void set_times(struct libscols_line *row, const struct vixc_status *job)
{
	int64_t now = clock_wall();

	if (job->state == VIXC_STATE_WAITING && job->due_at > now)
		row_set(row, TIME, "in %s", duration_format(job->due_at - now).text);
	if (job->state == VIXC_STATE_WAITING && job->due_at > now && is_periodic(job))
		row_set(row, START, "%s", time_format_brief(job->due_at, now).text);
	if (job->state < VIXC_STATE_RUNNING || !job->started_at)
		return;
	row_set(row, START, "%s", time_format_brief(job->started_at, now).text);
	row_set(row, TIME, "%s",
		duration_format((job->finished_at ? job->finished_at : now) - job->started_at)
			.text);
}

void job_table_add(struct libscols_table *table, const struct vixc_status *job)
{
	struct libscols_line *row = table_add_row(table);
	CLEANUP(free_scoped) char *work = describe_work(job);

	row_set(row, ID, "%" PRIu64, job->id);
	row_set(row, STATE, "%s", vixc_state_name(job->state).text);
	row_colour(row, STATE, state_colour(job->state));
	if (job->last_attempt && job->last_attempt->state == VIXC_STATE_FAILED)
		row_set(row, EXIT, "%s", describe_ending(job->last_attempt).text);
	if (job->attempt_count > 1)
		row_set(row, TRY, "%" PRIu32, job->attempt_count);
	if (chose_queue(job))
		row_set(row, QUEUE, "%s", job->queue);
	set_times(row, job);
	if (job->options.hold)
		row_set(row, TIME, "held");
	row_set(row, LABEL, "%s", job->options.label);
	row_set(row, COMMAND, "%s", work);
	row_keep_end(row, LABEL);
	row_keep_end(row, COMMAND);
	if (job->last_attempt)
		set_note(row, job);
}
