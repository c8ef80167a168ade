/*
 * Statements, written where they are used and prepared once:
 *
 *	CLEANUP(rows_close) struct rows rows = QUERY(database, problem, "SELECT ...", NUMBER(id));
 *
 *	while (rows_next(&rows))
 *		use(rows_number(&rows, 0));
 *	return !rows.failed;
 *
 * A problem's number is an errno if the disk, the file or memory is at fault, and zero if the
 * statement itself is.
 */
#ifndef STORE_SQL_H
#define STORE_SQL_H

#include "base/cleanup.h"
#include "store/connection.h"

struct value {
	enum {
		VALUE_END,
		VALUE_NUMBER,
		VALUE_BYTES,
		VALUE_TEXT,
	} type;
	int64_t number; /* or the size of the bytes */
	const void *data;
};

/* Empty bytes are stored as NULL. */
#define NUMBER(number) ((struct value){VALUE_NUMBER, (int64_t)(number), NULL})
#define BYTES(bytes) ((struct value){VALUE_BYTES, (int64_t)(bytes).len, (bytes).data})
#define TEXT(text) ((struct value){VALUE_TEXT, 0, (text)})
#define VALUES(...) ((const struct value[]){__VA_ARGS__ __VA_OPT__(, ){VALUE_END, 0, NULL}})

#define QUERY(database, problem, sql, ...) sql_query(database, sql, VALUES(__VA_ARGS__), problem)
#define EXECUTE(database, problem, sql, ...) \
	sql_execute(database, sql, VALUES(__VA_ARGS__), problem)

struct rows {
	struct database *database;
	struct problem *problem;
	sqlite3_stmt *handle;
	bool temporary;
	bool failed;
};

/* Statements are found again by the address of their text, so that is a constant. */
struct rows sql_query(struct database *database, const char *sql, const struct value *values,
		      struct problem *problem);
bool sql_execute(struct database *database, const char *sql, const struct value *values,
		 struct problem *problem);

/* The first column of the first row; zero if there is none. */
bool sql_number(struct database *database, const char *sql, const struct value *values,
		int64_t *number, struct problem *problem);

/* Any number of statements that are not worth keeping. */
bool sql_script(struct database *database, const char *script, struct problem *problem);

/* How many rows the last INSERT, UPDATE or DELETE met. */
uint64_t sql_changes(const struct database *database);

/* Describes a result code that SQLite has just returned, while errno is still its own. */
bool sql_fail(struct database *database, int code, struct problem *problem);
bool sql_damaged(struct database *database, struct problem *problem);

/* The open files. The WAL is NULL until SQLite has opened it, which sql_sync accepts. */
sqlite3_file *sql_database_file(struct database *database);
sqlite3_file *sql_wal_file(struct database *database);
bool sql_sync(struct database *database, sqlite3_file *file, struct problem *problem);

void sql_free_statements(struct database *database);

/* False at the end and after a failure. What a row holds lasts until the next. */
bool rows_next(struct rows *rows);
void rows_close(struct rows *rows);
int64_t rows_number(const struct rows *rows, int column);
ProtobufCBinaryData rows_bytes(const struct rows *rows, int column);

/* Of a column that is never NULL. It returns NULL after a failure. */
const char *rows_text(struct rows *rows, int column);

#endif
