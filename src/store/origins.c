/*
 * The table is a log without an index, so that a commit touches only its last page. A search goes
 * backwards by time instead, and is made only after a connection was lost.
 */
#include "store/origins.h"

#include "base/clock.h"
#include "store/sql.h"
#include "store/transaction.h"

enum {
	ROWS_BETWEEN_PRUNINGS = 256
};

static bool insert(struct database *database, const struct origin_range *range,
		   struct problem *problem)
{
	if (!EXECUTE(database, problem, "INSERT INTO origins VALUES (NULL, ?, ?, ?, ?, ?, ?)",
		     NUMBER(range->first.client), NUMBER(clock_boottime()),
		     NUMBER(range->first.number), NUMBER(range->first_id), NUMBER(range->count),
		     NUMBER(range->effect)))
		return false;

	const int64_t position = sqlite3_last_insert_rowid(database->handle);

	return position % ROWS_BETWEEN_PRUNINGS != 0 ||
	       EXECUTE(database, problem, "DELETE FROM origins WHERE position <= ?",
		       NUMBER(position - MAX_ORIGIN_RANGES));
}

bool origins_flush(struct database *database, bool good, struct problem *problem)
{
	const struct origin_range range = database->open_origins;

	database->open_origins.count = 0;
	return good && (range.count == 0 || insert(database, &range, problem));
}

static bool add(struct database *database, struct origin origin, uint64_t id,
		enum origin_effect effect, struct problem *problem)
{
	struct origin_range *range = &database->open_origins;

	if (range->count > 0 && origin.client == range->first.client &&
	    origin.number == range->first.number + range->count &&
	    id == range->first_id + range->count && effect == range->effect) {
		range->count++;
		return true;
	}
	if (!origins_flush(database, true, problem))
		return false;
	*range = (struct origin_range){origin, id, 1, effect};
	return true;
}

bool database_add_origin(struct database *database, struct origin origin, uint64_t id,
			 enum origin_effect effect, struct problem *problem)
{
	return ATOMICALLY(database, problem, add(database, origin, id, effect, problem));
}

static bool find_horizon(struct database *database, int64_t *complete_since,
			 struct problem *problem)
{
	CLEANUP(rows_close)
	struct rows rows =
		QUERY(database, problem,
		      "SELECT position, written_at FROM origins ORDER BY position LIMIT 1");

	if (rows_next(&rows) && rows_number(&rows, 0) > 1)
		*complete_since = rows_number(&rows, 1) + 1;
	return !rows.failed;
}

bool database_search_origins(struct database *database, struct origin_search *search,
			     struct problem *problem)
{
	static const char sql[] =
		"SELECT written_at NOT BETWEEN ?2 AND ?3, number, first_id, count, effect"
		" FROM origins WHERE client = ?1 OR written_at NOT BETWEEN ?2 AND ?3"
		" ORDER BY position DESC";
	/* A time that is yet to come is of an earlier boot, and so before any time in this one. */
	const int64_t until = search->since >= 0 ? clock_boottime() : FOREVER;
	CLEANUP(rows_close)
	struct rows rows = QUERY(database, problem, sql, NUMBER(search->client),
				 NUMBER(search->since), NUMBER(until));

	search->in_doubt = transaction_in_doubt(database);
	search->complete_since = search->since;
	while (rows_next(&rows)) {
		if (rows_number(&rows, 0)) /* the first row from before `since` */
			return true;

		const struct origin_range range = {
			.first = {search->client, (uint64_t)rows_number(&rows, 1)},
			.first_id = (uint64_t)rows_number(&rows, 2),
			.count = (uint64_t)rows_number(&rows, 3),
			.effect = (enum origin_effect)rows_number(&rows, 4),
		};

		search->visit(search->data, &range);
	}
	return !rows.failed && find_horizon(database, &search->complete_since, problem);
}
