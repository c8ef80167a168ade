/* The small things that outlast a restart: numbers and queues. */
#include "store/sql.h"
#include "store/transaction.h"

static const char *const number_names[] = {
	[NUMBER_ID_CEILING] = "id_ceiling",
	[NUMBER_IN_USE] = "in_use",
	[NUMBER_STRAY_OUTPUT] = "stray_logs",
};

bool database_get_number(struct database *database, enum database_number which, uint64_t *value,
			 struct problem *problem)
{
	return sql_number(database, "SELECT value FROM numbers WHERE name = ?",
			  VALUES(TEXT(number_names[which])), (int64_t *)value, problem);
}

bool database_set_number(struct database *database, enum database_number which, uint64_t value,
			 struct problem *problem)
{
	/* So that not even the loss of the WAL lets an id be issued twice. */
	database->checkpoint_due |= which == NUMBER_ID_CEILING;
	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem, "REPLACE INTO numbers VALUES (?, ?)",
				  TEXT(number_names[which]), NUMBER(value)));
}

bool database_set_queue(struct database *database, const struct stored_queue *queue,
			struct problem *problem)
{
	static const char sql[] =
		"INSERT INTO queues VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0) ON CONFLICT (name) DO UPDATE"
		" SET slots = ?2, configured_slots = ?3, paused = ?4, interval = ?5,"
		" configured_interval = ?6";
	const struct stored_choice *slots = &queue->choices[LIMIT_SLOTS];
	const struct stored_choice *interval = &queue->choices[LIMIT_INTERVAL];

	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem, sql, TEXT(queue->name), NUMBER(slots->value),
				  NUMBER(slots->configured), NUMBER(queue->paused),
				  NUMBER(interval->value), NUMBER(interval->configured)));
}

bool database_note_start(struct database *database, const char *queue, int64_t time,
			 struct problem *problem)
{
	static const char sql[] = "INSERT INTO queues VALUES (?1, -1, -1, 0, -1, -1, ?2)"
				  " ON CONFLICT (name) DO UPDATE SET last_start = ?2";

	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem, sql, TEXT(queue), NUMBER(time)));
}

bool database_remove_queue(struct database *database, const char *name, struct problem *problem)
{
	return ATOMICALLY(
		database, problem,
		EXECUTE(database, problem, "DELETE FROM queues WHERE name = ?", TEXT(name)));
}

bool database_visit_queues(struct database *database, queue_visitor *visit, void *data,
			   struct problem *problem)
{
	static const char sql[] =
		"SELECT name, slots, configured_slots, paused, interval, configured_interval,"
		" last_start FROM queues ORDER BY name";
	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, sql);

	while (rows_next(&rows)) {
		const struct stored_queue queue = {
			.name = rows_text(&rows, 0),
			.choices[LIMIT_SLOTS] = {rows_number(&rows, 1), rows_number(&rows, 2)},
			.choices[LIMIT_INTERVAL] = {rows_number(&rows, 4), rows_number(&rows, 5)},
			.last_start = rows_number(&rows, 6),
			.paused = rows_number(&rows, 3),
		};

		if (rows.failed || !visit(data, &queue))
			break;
	}
	return !rows.failed;
}

bool database_configure_queue(struct database *database, const char *name,
			      const int64_t configured[QUEUE_LIMIT_COUNT], struct problem *problem)
{
	static const char *const sql[QUEUE_LIMIT_COUNT] = {
		[LIMIT_SLOTS] = "UPDATE queues SET slots = -1"
				" WHERE name = ? AND slots >= 0 AND configured_slots <> ?",
		[LIMIT_INTERVAL] = "UPDATE queues SET interval = -1"
				   " WHERE name = ? AND interval >= 0 AND configured_interval <> ?",
	};

	for (size_t i = 0; i < QUEUE_LIMIT_COUNT; i++)
		if (configured[i] >= 0 && !ATOMICALLY(database, problem,
						      EXECUTE(database, problem, sql[i], TEXT(name),
							      NUMBER(configured[i]))))
			return false;
	return true;
}
