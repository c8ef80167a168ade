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
	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem, "REPLACE INTO queues VALUES (?, ?, ?, ?)",
				  TEXT(queue->name), NUMBER(queue->slots),
				  NUMBER(queue->configured_slots), NUMBER(queue->paused)));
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
		"SELECT name, slots, configured_slots, paused FROM queues ORDER BY name";
	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, sql);

	while (rows_next(&rows)) {
		const struct stored_queue queue = {
			.name = rows_text(&rows, 0),
			.slots = rows_number(&rows, 1),
			.configured_slots = rows_number(&rows, 2),
			.paused = rows_number(&rows, 3),
		};

		if (rows.failed || !visit(data, &queue))
			break;
	}
	return !rows.failed;
}

bool database_configure_queue(struct database *database, const char *name, int64_t configured_slots,
			      struct problem *problem)
{
	static const char sql[] = "UPDATE queues SET slots = -1"
				  " WHERE name = ? AND slots >= 0 AND configured_slots <> ?";

	return configured_slots < 0 ||
	       ATOMICALLY(database, problem,
			  EXECUTE(database, problem, sql, TEXT(name), NUMBER(configured_slots)));
}
