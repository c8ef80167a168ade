#include "store/sql.h"

#include <errno.h>

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)(*(const uintptr_t *)(key) >> 3))
#include <uthash.h>

struct statement {
	uintptr_t address; /* of its text */
	sqlite3_stmt *handle;
	UT_hash_handle hh;
};

bool sql_damaged(struct database *database, struct problem *problem)
{
	database->damaged = true; /* no checkpoint follows, so the files stay as they were */
	problem_set(problem,
		    "%s is damaged or is not a database; restore it from a backup, or move %s "
		    "aside to start with no jobs",
		    database->path, database->directory);
	problem->number = EUCLEAN;
	return false;
}

static bool fail_system(struct database *database, int code, int number, struct problem *problem)
{
	bool reading = code == SQLITE_IOERR_READ || code == SQLITE_IOERR_SHORT_READ;

	errno = number;
	return problem_system(problem, "cannot %s %s", reading ? "read" : "write", database->path);
}

bool sql_fail(struct database *database, int code, struct problem *problem)
{
	/* sqlite3_system_errno knows nothing of a failure in COMMIT. */
	int number = errno ? errno : EIO;

	switch (code == SQLITE_IOERR_NOMEM ? SQLITE_NOMEM : code & 0xff) {
	case SQLITE_NOMEM:
		return problem_no_memory(problem);
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		return sql_damaged(database, problem);
	case SQLITE_FULL:
		return fail_system(database, code, ENOSPC, problem);
	case SQLITE_READONLY:
		return fail_system(database, code, EROFS, problem);
	case SQLITE_IOERR:
	case SQLITE_CANTOPEN:
		return fail_system(database, code, number, problem);
	case SQLITE_BUSY:
		return problem_set(problem, "%s is in use; close the program that has it open",
				   database->path);
	default:
		return problem_set(problem, "%s: %s", database->path,
				   sqlite3_errmsg(database->handle));
	}
}

static struct statement *find_statement(struct database *database, const char *sql)
{
	uintptr_t address = (uintptr_t)sql;
	struct statement *statement;

	HASH_FIND(hh, database->statements, &address, sizeof(address), statement);
	if (statement)
		return statement;
	statement = calloc(1, sizeof(*statement));
	if (!statement)
		return NULL;
	statement->address = address;
	HASH_ADD(hh, database->statements, address, sizeof(address), statement);
	if (statement->hh.tbl)
		return statement;
	free(statement);
	return NULL;
}

void sql_free_statements(struct database *database)
{
	struct statement *statement = database->statements;

	HASH_CLEAR(hh, database->statements);
	while (statement) {
		struct statement *next = statement->hh.next;

		sqlite3_finalize(statement->handle);
		free(statement);
		statement = next;
	}
}

/* A visitor may repeat the query that is calling it, and then gets a temporary statement. */
static int prepare(struct rows *rows, const char *sql)
{
	struct statement *statement = find_statement(rows->database, sql);

	if (!statement)
		return SQLITE_NOMEM;
	rows->temporary = sqlite3_stmt_busy(statement->handle);
	if (statement->handle && !rows->temporary) {
		rows->handle = statement->handle;
		return SQLITE_OK;
	}
	errno = 0;

	int code = sqlite3_prepare_v2(rows->database->handle, sql, -1, &rows->handle, NULL);

	if (!rows->temporary)
		statement->handle = rows->handle;
	return code;
}

static int bind_value(sqlite3_stmt *handle, int index, const struct value *value)
{
	if (value->type == VALUE_NUMBER)
		return sqlite3_bind_int64(handle, index, value->number);
	if (value->type == VALUE_TEXT)
		return sqlite3_bind_text(handle, index, value->data, -1, SQLITE_STATIC);
	if (value->number == 0)
		return sqlite3_bind_null(handle, index);
	return sqlite3_bind_blob64(handle, index, value->data, (uint64_t)value->number,
				   SQLITE_STATIC);
}

static void fail_rows(struct rows *rows, int code)
{
	rows->failed = true;
	sql_fail(rows->database, code, rows->problem);
}

struct rows sql_query(struct database *database, const char *sql, const struct value *values,
		      struct problem *problem)
{
	struct rows rows = {.database = database, .problem = problem};
	int code = prepare(&rows, sql);

	for (int index = 0; code == SQLITE_OK && values[index].type != VALUE_END; index++)
		code = bind_value(rows.handle, index + 1, &values[index]);
	if (code != SQLITE_OK)
		fail_rows(&rows, code);
	return rows;
}

bool rows_next(struct rows *rows)
{
	if (rows->failed)
		return false;
	errno = 0;

	int code = sqlite3_step(rows->handle);

	if (code != SQLITE_ROW && code != SQLITE_DONE)
		fail_rows(rows, code);
	return code == SQLITE_ROW;
}

void rows_close(struct rows *rows)
{
	if (rows->temporary)
		sqlite3_finalize(rows->handle);
	else
		sqlite3_reset(rows->handle);
}

int64_t rows_number(const struct rows *rows, int column)
{
	return sqlite3_column_int64(rows->handle, column);
}

ProtobufCBinaryData rows_bytes(const struct rows *rows, int column)
{
	sqlite3_value *value = sqlite3_column_value(rows->handle, column);
	const void *data = sqlite3_value_blob(value);

	return (ProtobufCBinaryData){data ? (size_t)sqlite3_value_bytes(value) : 0, (void *)data};
}

const char *rows_text(struct rows *rows, int column)
{
	const char *text = (const char *)sqlite3_column_text(rows->handle, column);

	if (!text)
		fail_rows(rows, SQLITE_NOMEM);
	return text;
}

bool sql_execute(struct database *database, const char *sql, const struct value *values,
		 struct problem *problem)
{
	CLEANUP(rows_close) struct rows rows = sql_query(database, sql, values, problem);

	while (rows_next(&rows))
		continue;
	return !rows.failed;
}

bool sql_number(struct database *database, const char *sql, const struct value *values,
		int64_t *number, struct problem *problem)
{
	CLEANUP(rows_close) struct rows rows = sql_query(database, sql, values, problem);

	*number = rows_next(&rows) ? rows_number(&rows, 0) : 0;
	return !rows.failed;
}

bool sql_script(struct database *database, const char *script, struct problem *problem)
{
	errno = 0;

	int code = sqlite3_exec(database->handle, script, NULL, NULL, NULL);

	return code == SQLITE_OK || sql_fail(database, code, problem);
}

uint64_t sql_changes(const struct database *database)
{
	return (uint64_t)sqlite3_changes(database->handle);
}

sqlite3_file *sql_database_file(struct database *database)
{
	sqlite3_file *file = NULL;

	sqlite3_file_control(database->handle, NULL, SQLITE_FCNTL_FILE_POINTER, &file);
	return file;
}

sqlite3_file *sql_wal_file(struct database *database)
{
	sqlite3_file *wal = NULL;

	sqlite3_file_control(database->handle, NULL, SQLITE_FCNTL_JOURNAL_POINTER, &wal);
	return wal && wal->pMethods ? wal : NULL;
}

bool sql_sync(struct database *database, sqlite3_file *file, struct problem *problem)
{
	errno = 0;

	const int code = file ? file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) : SQLITE_OK;

	return code == SQLITE_OK || sql_fail(database, code, problem);
}
