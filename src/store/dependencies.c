#include "store/sql.h"
#include "store/transaction.h"

#define SELECT_WITH_STATE_OF(column)                                                        \
	"SELECT job, needed, (SELECT state FROM records JOIN shelves ON shelves.id = shelf" \
	" WHERE records.id = " column ") FROM dependencies "

bool database_add_dependency(struct database *database, uint64_t id, uint64_t needed,
			     struct problem *problem)
{
	database->may_have_dependencies = true;
	return ATOMICALLY(database, problem,
			  EXECUTE(database, problem,
				  "INSERT OR IGNORE INTO dependencies VALUES (?, ?)", NUMBER(id),
				  NUMBER(needed)));
}

bool database_meet_dependencies(struct database *database, uint64_t needed, struct problem *problem)
{
	return !database->may_have_dependencies ||
	       ATOMICALLY(database, problem,
			  EXECUTE(database, problem, "DELETE FROM dependencies WHERE needed = ?",
				  NUMBER(needed)));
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
	static const char of_one[] = SELECT_WITH_STATE_OF("needed") "WHERE job = ? ORDER BY needed";
	static const char of_unfinished[] = SELECT_WITH_STATE_OF(
		"needed") "WHERE EXISTS (SELECT 1 FROM jobs WHERE id = job)"
			  " OR EXISTS (SELECT 1 FROM jobs WHERE id = needed) ORDER BY job, needed";

	return visit_rows(id ? QUERY(database, problem, of_one, NUMBER(id))
			     : QUERY(database, problem, of_unfinished),
			  visit, data);
}

bool database_visit_dependents(struct database *database, uint64_t needed,
			       dependency_visitor *visit, void *data, struct problem *problem)
{
	static const char sql[] = SELECT_WITH_STATE_OF("job") "WHERE needed = ? ORDER BY job";

	return visit_rows(QUERY(database, problem, sql, NUMBER(needed)), visit, data);
}
