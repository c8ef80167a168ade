/* Recognising a database, and bringing it to the current format. */
#include "store/schema.h"

#include <errno.h>
#include <string.h>

#include "store/migrations.h"
#include "store/sql.h"
#include "store/transaction.h"

enum {
	APPLICATION_ID = 0x76697864, /* "vixd" */
	MAX_CHECKED_BYTES = 2 << 20, /* in a larger file, damage is found when it is read */
};

static int current_format(void)
{
	return migrations[migration_count - 1].format;
}

static bool check_pages(struct database *database, struct problem *problem)
{
	int64_t pages;

	if (!sql_number(database, "PRAGMA page_count", VALUES(), &pages, problem))
		return false;
	if (pages * PAGE_BYTES > MAX_CHECKED_BYTES)
		return true;

	/* As a table-valued function, the pragma would take the 1 for the name of a table. */
	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, "PRAGMA quick_check(1)");
	const char *finding = rows_next(&rows) ? rows_text(&rows, 0) : NULL;

	if (rows.failed)
		return false;
	return (finding && strcmp(finding, "ok") == 0) || sql_damaged(database, problem);
}

bool schema_check(struct database *database, int *format, struct problem *problem)
{
	int64_t application;
	int64_t version;
	int64_t tables = 0;

	if (!sql_number(database, "PRAGMA application_id", VALUES(), &application, problem) ||
	    !sql_number(database, "PRAGMA user_version", VALUES(), &version, problem))
		return false;
	if (application == 0 &&
	    !sql_number(database, "SELECT count(*) FROM sqlite_schema", VALUES(), &tables, problem))
		return false;
	*format = (int)version;

	/* A crash during the first start leaves a header and nothing else. */
	if (application == 0 && version == 0 && tables == 0)
		return true;
	if (application != APPLICATION_ID)
		return problem_set(problem,
				   "%s is another program's database; move it away, or choose "
				   "another state-dir",
				   database->path);
	if (*format > current_format())
		return problem_set(problem,
				   "%s has format %d, and this vixd knows none above %d; "
				   "run the newer vixd that wrote it, or choose another state-dir",
				   database->path, *format, current_format());
	if (*format <= NO_FORMAT)
		return sql_damaged(database, problem);
	return check_pages(database, problem);
}

static bool take_step(struct database *database, const struct migration *step,
		      struct problem *problem)
{
	return (!step->sql || sql_script(database, step->sql, problem)) &&
	       (!step->run || step->run(database, problem));
}

static bool migrate(struct database *database, int format, struct problem *problem)
{
	char marks[80];

	for (size_t i = 0; i < migration_count; i++)
		if (migrations[i].format > format && !take_step(database, &migrations[i], problem))
			return false;
	snprintf(marks, sizeof(marks), "PRAGMA application_id = %d; PRAGMA user_version = %d",
		 APPLICATION_ID, current_format());
	return sql_script(database, marks, problem);
}

bool schema_upgrade(struct database *database, int format, struct problem *problem)
{
	if (format == current_format() ||
	    ATOMICALLY(database, problem, migrate(database, format, problem)))
		return true;
	if (format == NO_FORMAT || database->damaged)
		return false;
	problem_prefix(problem, "cannot upgrade the store from format %d to %d", format,
		       current_format());
	return problem_advise(problem, "no job is lost, so %s and start vixd again",
			      problem->number == ENOSPC ? "free some space" : "mend that");
}
