/* Retention. The totals in `shelves` say whether a limit is passed, and an index what is oldest. */
#include "base/clock.h"
#include "store/completions.h"
#include "store/records.h"
#include "store/sql.h"
#include "store/transaction.h"

enum {
	MAX_REMOVALS = 512, /* of one call, which holds up every other write */
};

struct pruning {
	struct database *database;
	const struct retention *retention;
	int64_t now;
	int64_t next;
	uint64_t removals;
};

static const char oldest_records[] =
	"SELECT id, finished_at FROM records"
	" INDEXED BY records_by_age WHERE kept = ? ORDER BY finished_at";

/* Called only when there is something to remove, so a refusal means that more is due. */
static bool may_go_on(struct pruning *pruning)
{
	if (pruning->removals < MAX_REMOVALS)
		return true;
	pruning->next = pruning->now;
	return false;
}

/* A `post` that leaves the history has completed, and that much stays known. */
static bool keep_completion(struct database *database, int64_t id, struct problem *problem)
{
	static const char sql[] = "SELECT NOT kept AND verb = ? FROM records WHERE id = ?";
	int64_t posted;

	return sql_number(database, sql, VALUES(NUMBER(VIX__VERB__VERB_POST), NUMBER(id)), &posted,
			  problem) &&
	       (!posted || completions_add(database, (uint64_t)id, 1, problem));
}

static bool remove_unless_needed(struct pruning *pruning, int64_t id, struct problem *problem)
{
	static const char sql[] =
		"SELECT 1 FROM dependencies CROSS JOIN jobs ON id = job WHERE needed = ?";
	struct database *database = pruning->database;
	int64_t needed = 0;

	if (database->may_have_dependencies &&
	    !sql_number(database, sql, VALUES(NUMBER(id)), &needed, problem))
		return false;
	return needed || (keep_completion(database, id, problem) &&
			  record_remove(database, (uint64_t)id, &pruning->removals, problem));
}

/* A record that is needed stays beyond the limit, and no younger one goes in its place. */
static bool prune_history(struct pruning *pruning, struct problem *problem)
{
	struct database *database = pruning->database;
	int64_t count;

	database->completions.history = pruning->retention->history;
	if (!sql_number(database, "SELECT sum(in_history) FROM shelves", VALUES(), &count, problem))
		return false;

	CLEANUP(rows_close)
	struct rows rows = QUERY(database, problem, oldest_records, NUMBER(false));

	while ((uint64_t)count-- > pruning->retention->history && may_go_on(pruning) &&
	       rows_next(&rows))
		if (!remove_unless_needed(pruning, rows_number(&rows, 0), problem))
			return false;
	return !rows.failed;
}

static bool prune_expired(struct pruning *pruning, struct problem *problem)
{
	if (pruning->retention->keep_for == FOREVER)
		return true;

	CLEANUP(rows_close)
	struct rows rows = QUERY(pruning->database, problem, oldest_records, NUMBER(true));

	while (rows_next(&rows)) {
		int64_t expiry = clock_add(rows_number(&rows, 1), pruning->retention->keep_for);

		if (expiry > pruning->now) {
			pruning->next = MIN(pruning->next, expiry);
			break;
		}
		if (!may_go_on(pruning))
			break;
		if (!remove_unless_needed(pruning, rows_number(&rows, 0), problem))
			return false;
	}
	return !rows.failed;
}

static bool prune_output(struct pruning *pruning, struct problem *problem)
{
	static const char oldest[] = "SELECT id, output_bytes FROM records INDEXED BY output_by_age"
				     " WHERE output_bytes > 0 ORDER BY finished_at";
	struct database *database = pruning->database;
	int64_t total;

	if (!sql_number(database, "SELECT sum(output_bytes) FROM shelves", VALUES(), &total,
			problem))
		return false;

	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, oldest);

	while ((uint64_t)total > pruning->retention->max_log_total && may_go_on(pruning) &&
	       rows_next(&rows)) {
		total -= rows_number(&rows, 1);
		pruning->removals++;
		if (!record_remove_output(database, (uint64_t)rows_number(&rows, 0), problem))
			return false;
	}
	return !rows.failed;
}

bool database_prune(struct database *database, const struct retention *retention, int64_t now,
		    int64_t *next, struct problem *problem)
{
	struct pruning pruning = {database, retention, now, FOREVER, 0};
	bool output_left = false;
	bool pruned =
		ATOMICALLY(database, problem,
			   prune_history(&pruning, problem) && prune_expired(&pruning, problem) &&
				   prune_output(&pruning, problem) &&
				   transaction_leaves_output(database, &output_left, problem));

	*next = output_left ? now : pruning.next;
	return pruned;
}
