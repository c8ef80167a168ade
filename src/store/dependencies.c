/*
 * A million jobs may depend on one, so work on its dependents goes in bounded steps, and two tables
 * keep the place across a crash. `met_jobs` names the completed jobs on which some dependencies are
 * still stored, and `revivals` the skipped jobs that a `retry` has yet to bring back.
 */
#include "store/sql.h"
#include "store/transaction.h"

enum {
	ROWS_IN_A_STEP = 2048
};

#define SELECT_WITH_STATE                                                                   \
	"SELECT job, needed, (SELECT state FROM records JOIN shelves ON shelves.id = shelf" \
	" WHERE records.id = needed) FROM dependencies "

bool database_add_dependency(struct database *database, uint64_t id, uint64_t needed,
			     struct problem *problem)
{
	database->may_have_dependencies = true;
	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem,
				  "INSERT OR IGNORE INTO dependencies VALUES (?, ?)", NUMBER(id),
				  NUMBER(needed)));
}

bool database_is_needed(struct database *database, uint64_t id, bool *needed,
			struct problem *problem)
{
	int64_t found;
	const bool read = sql_number(database, "SELECT 1 FROM dependencies WHERE needed = ?",
				     VALUES(NUMBER(id)), &found, problem);

	*needed = found;
	return read;
}

static bool remove_some(struct database *database, uint64_t needed, bool *more,
			struct problem *problem)
{
	static const char sql[] = "DELETE FROM dependencies WHERE needed = ?1 AND job IN"
				  " (SELECT job FROM dependencies WHERE needed = ?1 LIMIT ?2)";

	if (!EXECUTE(database, problem, sql, NUMBER(needed), NUMBER(ROWS_IN_A_STEP)))
		return false;
	*more = sql_changes(database) == ROWS_IN_A_STEP;
	return true;
}

bool database_meet_dependencies(struct database *database, uint64_t needed, struct problem *problem)
{
	bool more;

	return !database->may_have_dependencies ||
	       ATOMICALLY(database, problem,
			  remove_some(database, needed, &more, problem) &&
				  (!more ||
				   EXECUTE(database, problem, "REPLACE INTO met_jobs VALUES (?)",
					   NUMBER(needed))));
}

static bool remove_from_met_jobs(struct database *database, uint64_t needed,
				 struct problem *problem)
{
	return EXECUTE(database, problem, "DELETE FROM met_jobs WHERE id = ?", NUMBER(needed));
}

bool database_sweep_dependencies(struct database *database, bool *more, struct problem *problem)
{
	int64_t needed = 0;
	bool rows_remain;

	if (database->may_have_dependencies &&
	    !sql_number(database, "SELECT id FROM met_jobs", VALUES(), &needed, problem))
		return false;
	*more = needed != 0;
	return !needed ||
	       ATOMICALLY(database, problem,
			  remove_some(database, (uint64_t)needed, &rows_remain, problem) &&
				  (rows_remain ||
				   remove_from_met_jobs(database, (uint64_t)needed, problem)));
}

bool database_get_needed(struct database *database, uint64_t needed, struct needed_outcome *outcome,
			 struct problem *problem)
{
	static const char of_record[] =
		"SELECT state FROM records JOIN shelves ON shelves.id = shelf WHERE records.id = ?";
	static const char is_unmet[] = "SELECT EXISTS (SELECT 1 FROM jobs WHERE id = ?1) OR"
				       " EXISTS (SELECT 1 FROM dependencies WHERE needed = ?1) AND"
				       " NOT EXISTS (SELECT 1 FROM met_jobs WHERE id = ?1)";
	int64_t state;
	int64_t unmet = 0;

	if (!database_has_completion(database, needed, &outcome->completed, problem))
		return false;
	outcome->on_record = outcome->completed;
	if (outcome->completed)
		return true;
	if (!sql_number(database, of_record, VALUES(NUMBER(needed)), &state, problem) ||
	    (!state && !sql_number(database, is_unmet, VALUES(NUMBER(needed)), &unmet, problem)))
		return false;
	outcome->on_record = state != 0;
	outcome->completed = state ? state == VIX__STATE__STATE_COMPLETED : !unmet;
	return true;
}

static bool visit_rows(struct rows found, dependency_visitor *visit, void *data)
{
	CLEANUP(rows_close) struct rows rows = found;

	while (rows_next(&rows))
		if (!visit(data, (uint64_t)rows_number(&rows, 0), (uint64_t)rows_number(&rows, 1),
			   (Vix__State)rows_number(&rows, 2)))
			break;
	return !rows.failed;
}

bool database_visit_dependencies(struct database *database, uint64_t id, dependency_visitor *visit,
				 void *data, struct problem *problem)
{
	static const char of_one[] = SELECT_WITH_STATE "WHERE job = ? ORDER BY needed";
	static const char of_unfinished[] = SELECT_WITH_STATE
		"WHERE EXISTS (SELECT 1 FROM jobs WHERE id = job)"
		" OR EXISTS (SELECT 1 FROM jobs WHERE id = needed) ORDER BY job, needed";

	return visit_rows(id ? QUERY(database, problem, of_one, NUMBER(id))
			     : QUERY(database, problem, of_unfinished),
			  visit, data);
}

/* ---- What `retry` has yet to bring back ---- */

bool database_last_list(struct database *database, uint64_t *list, struct problem *problem)
{
	return sql_number(database, "SELECT max(list) FROM revivals", VALUES(), (int64_t *)list,
			  problem);
}

bool database_first_listed(struct database *database, uint64_t first_list, uint64_t last_list,
			   struct listed_job *job, struct problem *problem)
{
	static const char sql[] = "SELECT list, id, last_dependent FROM revivals"
				  " WHERE list BETWEEN ? AND ? ORDER BY list, id";
	CLEANUP(rows_close)
	struct rows rows = QUERY(database, problem, sql, NUMBER(first_list), NUMBER(last_list));

	*job = (struct listed_job){0};
	if (rows_next(&rows))
		*job = (struct listed_job){(uint64_t)rows_number(&rows, 0),
					   (uint64_t)rows_number(&rows, 1),
					   (uint64_t)rows_number(&rows, 2)};
	return !rows.failed;
}

bool database_unlist_job(struct database *database, const struct listed_job *job,
			 struct problem *problem)
{
	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem,
				  "DELETE FROM revivals WHERE list = ? AND id = ?",
				  NUMBER(job->list), NUMBER(job->id)));
}

static bool count_dependents(struct database *database, const struct listed_job *job,
			     int64_t *count, int64_t *last, struct problem *problem)
{
	static const char sql[] = "SELECT count(*), max(job) FROM (SELECT job FROM dependencies"
				  " WHERE needed = ? AND job > ? ORDER BY job LIMIT ?)";
	CLEANUP(rows_close)
	struct rows rows = QUERY(database, problem, sql, NUMBER(job->id),
				 NUMBER(job->last_dependent), NUMBER(ROWS_IN_A_STEP));

	if (!rows_next(&rows))
		return false;
	*count = rows_number(&rows, 0);
	*last = rows_number(&rows, 1);
	return true;
}

static bool list_dependents(struct database *database, const struct listed_job *job, size_t *count,
			    struct problem *problem)
{
	static const char sql[] =
		"INSERT OR IGNORE INTO revivals SELECT ?, job, 0 FROM dependencies"
		" WHERE needed = ? AND job > ? AND job <= ?";
	int64_t found;
	int64_t last;

	if (!remove_from_met_jobs(database, job->id, problem) ||
	    !count_dependents(database, job, &found, &last, problem) ||
	    (found > 0 && !EXECUTE(database, problem, sql, NUMBER(job->list), NUMBER(job->id),
				   NUMBER(job->last_dependent), NUMBER(last))))
		return false;
	*count += (size_t)found;
	if (found < ROWS_IN_A_STEP)
		return database_unlist_job(database, job, problem);
	return EXECUTE(database, problem, "REPLACE INTO revivals VALUES (?, ?, ?)",
		       NUMBER(job->list), NUMBER(job->id), NUMBER(last));
}

bool database_list_dependents(struct database *database, const struct listed_job *job,
			      size_t *count, struct problem *problem)
{
	return ATOMICALLY(database, problem, list_dependents(database, job, count, problem));
}
