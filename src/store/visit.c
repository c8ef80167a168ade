/* Reading jobs and records back. */
#include "store/visit.h"

#include "store/sql.h"

enum column {
	COLUMN_ID,
	COLUMN_VERB,
	COLUMN_SUBMITTED_AT,
	COLUMN_PROGRESS,
	COLUMN_DESCRIPTION,
	COLUMN_ENVIRONMENT,
	COLUMN_PAYLOAD,
	COLUMN_STATE,
	COLUMN_FINISHED_AT,
	COLUMN_QUEUE,
	COLUMN_LABEL,
	COLUMN_OUTPUT_BYTES,
	COLUMN_KEPT,
	COLUMN_OUTPUT_REMOVED,
	COLUMN_RESULT,
};

#define JOB_COLUMNS "job.id, verb, submitted_at, progress, description"

/* They are read only if ?2 is set. */
#define INPUT_COLUMNS                                                                  \
	"iif(?2, (SELECT bytes FROM environment_bytes WHERE id = environment), NULL)," \
	" iif(?2, iif(payload_apart, (SELECT bytes FROM payloads WHERE id = ?1), payload), NULL)"

static struct stored_job read_job(const struct rows *rows, enum stored_pieces pieces)
{
	struct stored_job job = {
		.id = (uint64_t)rows_number(rows, COLUMN_ID),
		.verb = (Vix__Verb)rows_number(rows, COLUMN_VERB),
		.submitted_at = rows_number(rows, COLUMN_SUBMITTED_AT),
		.progress = rows_bytes(rows, COLUMN_PROGRESS),
		.work.description = rows_bytes(rows, COLUMN_DESCRIPTION),
	};

	if (pieces & WITH_INPUT) {
		job.work.environment = rows_bytes(rows, COLUMN_ENVIRONMENT);
		job.work.payload = rows_bytes(rows, COLUMN_PAYLOAD);
	}
	return job;
}

static struct stored_ending read_ending(struct rows *rows)
{
	return (struct stored_ending){
		.state = (Vix__State)rows_number(rows, COLUMN_STATE),
		.finished_at = rows_number(rows, COLUMN_FINISHED_AT),
		.queue = rows_text(rows, COLUMN_QUEUE),
		.label = rows_bytes(rows, COLUMN_LABEL),
		.result = rows_bytes(rows, COLUMN_RESULT),
		.output_bytes = (uint64_t)rows_number(rows, COLUMN_OUTPUT_BYTES),
		.kept = rows_number(rows, COLUMN_KEPT),
		.output_removed = rows_number(rows, COLUMN_OUTPUT_REMOVED),
	};
}

bool database_visit_unfinished(struct database *database, job_visitor *visit, void *data,
			       struct problem *problem)
{
	static const char sql[] =
		"SELECT " JOB_COLUMNS " FROM jobs AS job WHERE id > 0 ORDER BY id";
	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, sql);

	while (rows_next(&rows)) {
		const struct stored_job job = read_job(&rows, WITH_DESCRIPTION);

		if (!visit(data, &job, NULL))
			break;
	}
	return !rows.failed;
}

bool visit_record(struct database *database, uint64_t id, struct visit *visit,
		  struct problem *problem)
{
	static const char sql[] =
		"SELECT " JOB_COLUMNS ", " INPUT_COLUMNS ", state, finished_at, queue, label,"
		" job.output_bytes, kept, output_removed,"
		" iif(?3, (SELECT bytes FROM results WHERE id = ?1), NULL)"
		" FROM records AS job JOIN shelves ON shelves.id = shelf WHERE job.id = ?1";
	CLEANUP(rows_close)
	struct rows rows =
		QUERY(database, problem, sql, NUMBER(id), NUMBER(visit->pieces & WITH_INPUT),
		      NUMBER(visit->pieces & WITH_RESULT));

	if (rows_next(&rows)) {
		const struct stored_job job = read_job(&rows, visit->pieces);
		const struct stored_ending ending = read_ending(&rows);

		visit->stopped = rows.failed || !visit->visitor(visit->data, &job, &ending);
	}
	return !rows.failed;
}

bool database_visit_job(struct database *database, uint64_t id, enum stored_pieces pieces,
			job_visitor *visit, void *data, struct problem *problem)
{
	static const char sql[] = "SELECT " JOB_COLUMNS ", " INPUT_COLUMNS
				  " FROM jobs AS job WHERE id = ?1 AND id > 0";
	CLEANUP(rows_close)
	struct rows rows = QUERY(database, problem, sql, NUMBER(id), NUMBER(pieces & WITH_INPUT));

	if (!rows_next(&rows))
		return !rows.failed &&
		       visit_record(database, id, &(struct visit){visit, data, pieces, false},
				    problem);

	const struct stored_job job = read_job(&rows, pieces);

	visit(data, &job, NULL);
	return true;
}
