#include "store/completions.h"

#include "base/macros.h"
#include "store/sql.h"
#include "store/transaction.h"

/*
 * The newest range is not in the table, but in row 0 of `jobs`, from `submitted_at` to `progress`.
 * Jobs that complete in order then touch no page but their own, and each page slows a commit.
 *
 * Each row of the table carries the number of the newest row at the time when it last grew. Rows
 * that have fallen far enough behind are swept away, a stretch of ids at a time, which needs no
 * index on the numbers.
 */
enum {
	LEAST_KEPT_RANGES = 100000, /* or as many as `history` says */
	RANGES_BETWEEN_SWEEPS = 256,
	RANGES_IN_A_SWEEP = 1024,
};

#define RANGE_AT_OR_BEFORE "(SELECT max(first) FROM completions WHERE first <= ?1)"

static bool sweep(struct database *database, struct problem *problem)
{
	static const char find_end[] =
		"SELECT first FROM completions WHERE first >= ? ORDER BY first LIMIT 1 OFFSET ?";
	struct completions *completions = &database->completions;
	const int64_t start = completions->swept_to;
	const int64_t kept = (int64_t)MAX(completions->history, (uint64_t)LEAST_KEPT_RANGES);

	return sql_number(database, find_end, VALUES(NUMBER(start), NUMBER(RANGES_IN_A_SWEEP)),
			  &completions->swept_to, problem) &&
	       EXECUTE(database, problem,
		       "DELETE FROM completions WHERE first >= ? AND first < ? AND number < ?",
		       NUMBER(start), NUMBER(completions->swept_to ?: INT64_MAX),
		       NUMBER(completions->newest - kept));
}

static bool insert(struct database *database, uint64_t first, uint64_t last,
		   struct problem *problem)
{
	return EXECUTE(database, problem, "REPLACE INTO completions VALUES (?, ?, ?)",
		       NUMBER(first), NUMBER(last), NUMBER(++database->completions.newest)) &&
	       (database->completions.newest % RANGES_BETWEEN_SWEEPS != 0 ||
		sweep(database, problem));
}

/* Removes the range that begins right after `last`, which then becomes the end of that. */
static bool absorb_next(struct database *database, uint64_t *last, struct problem *problem)
{
	const struct value *next = VALUES(NUMBER(*last + 1));
	int64_t end;

	if (!sql_number(database, "SELECT last FROM completions WHERE first = ?", next, &end,
			problem))
		return false;
	*last = end ? (uint64_t)end : *last;
	return !end ||
	       sql_execute(database, "DELETE FROM completions WHERE first = ?", next, problem);
}

static bool merge(struct database *database, uint64_t first, uint64_t last, struct problem *problem)
{
	static const char extend[] = "UPDATE completions SET last = ?2, number = ?3"
				     " WHERE first = " RANGE_AT_OR_BEFORE " AND last = ?1";
	int64_t *newest = &database->completions.newest;

	if ((*newest == 0 && !sql_number(database, "SELECT max(number) FROM completions", VALUES(),
					 newest, problem)) ||
	    !absorb_next(database, &last, problem) ||
	    !EXECUTE(database, problem, extend, NUMBER(first - 1), NUMBER(last), NUMBER(*newest)))
		return false;
	return sql_changes(database) > 0 || insert(database, first, last, problem);
}

static bool move_newest_to_table(struct database *database, struct problem *problem)
{
	CLEANUP(rows_close)
	struct rows rows =
		QUERY(database, problem, "SELECT submitted_at, progress FROM jobs WHERE id = 0");

	if (!rows_next(&rows))
		return !rows.failed;
	return merge(database, (uint64_t)rows_number(&rows, 0), (uint64_t)rows_number(&rows, 1),
		     problem) &&
	       EXECUTE(database, problem, "DELETE FROM jobs WHERE id = 0");
}

bool completions_add(struct database *database, uint64_t first, uint64_t count,
		     struct problem *problem)
{
	static const char extend[] =
		"UPDATE jobs SET progress = ?2 WHERE id = 0 AND progress = ?1 - 1";
	static const char begin[] = "INSERT INTO jobs (id, verb, submitted_at, environment,"
				    " payload_apart, progress) VALUES (0, 0, ?1, 0, 0, ?2)";
	const struct value *range = VALUES(NUMBER(first), NUMBER(first + count - 1));

	return sql_execute(database, extend, range, problem) &&
	       (sql_changes(database) > 0 || (move_newest_to_table(database, problem) &&
					      sql_execute(database, begin, range, problem)));
}

bool completions_remove(struct database *database, uint64_t id, uint64_t *count,
			struct problem *problem)
{
	static const char keep_after[] =
		"INSERT INTO completions SELECT ?1 + 1, last, number FROM"
		" completions WHERE first = " RANGE_AT_OR_BEFORE " AND last > ?1";
	static const char keep_before[] = "UPDATE completions SET last = ?1 - 1"
					  " WHERE first = " RANGE_AT_OR_BEFORE " AND last >= ?1";

	if (!move_newest_to_table(database, problem) ||
	    !EXECUTE(database, problem, keep_after, NUMBER(id)) ||
	    !EXECUTE(database, problem, keep_before, NUMBER(id)))
		return false;
	*count += sql_changes(database);
	return EXECUTE(database, problem,
		       "DELETE FROM completions WHERE first = ? AND last < first", NUMBER(id));
}

bool database_has_completion(struct database *database, uint64_t id, bool *found,
			     struct problem *problem)
{
	static const char sql[] =
		"SELECT 1 FROM jobs WHERE id = 0 AND ?1 BETWEEN submitted_at AND progress UNION ALL"
		" SELECT 1 FROM completions WHERE first = " RANGE_AT_OR_BEFORE " AND last >= ?1";
	int64_t number;
	const bool read = sql_number(database, sql, VALUES(NUMBER(id)), &number, problem);

	*found = number;
	return read;
}

bool database_remove_completions(struct database *database, struct problem *problem)
{
	return ATOMICALLY(database, problem,
			  move_newest_to_table(database, problem) &&
				  EXECUTE(database, problem, "DELETE FROM completions"));
}
