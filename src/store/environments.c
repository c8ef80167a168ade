#include "store/environments.h"

#include <uthash.h>

#include "store/sql.h"

static bool add(struct database *database, unsigned hash, ProtobufCBinaryData bytes, int64_t *id,
		struct problem *problem)
{
	if (!EXECUTE(database, problem, "INSERT INTO environments (hash, users) VALUES (?, 1)",
		     NUMBER(hash)))
		return false;
	*id = sqlite3_last_insert_rowid(database->handle);
	return EXECUTE(database, problem, "INSERT INTO environment_bytes VALUES (?, ?)",
		       NUMBER(*id), BYTES(bytes));
}

/* The hash only narrows the search: if it ever changed, an environment would be stored twice. */
bool environment_acquire(struct database *database, ProtobufCBinaryData bytes, int64_t *id,
			 struct problem *problem)
{
	static const char find[] = "SELECT id FROM environments CROSS JOIN environment_bytes"
				   " USING (id) WHERE hash = ? AND bytes = ?";
	unsigned hash;

	*id = 0;
	if (bytes.len == 0)
		return true;
	HASH_JEN(bytes.data, bytes.len, hash);
	if (!sql_number(database, find, VALUES(NUMBER(hash), BYTES(bytes)), id, problem))
		return false;
	if (*id == 0)
		return add(database, hash, bytes, id, problem);
	return EXECUTE(database, problem, "UPDATE environments SET users = users + 1 WHERE id = ?",
		       NUMBER(*id));
}

bool environment_release(struct database *database, int64_t id, struct problem *problem)
{
	if (id == 0)
		return true;
	if (!EXECUTE(database, problem,
		     "UPDATE environments SET users = users - 1 WHERE id = ? AND users > 1",
		     NUMBER(id)))
		return false;
	return sql_changes(database) > 0 ||
	       (EXECUTE(database, problem, "DELETE FROM environments WHERE id = ?", NUMBER(id)) &&
		EXECUTE(database, problem, "DELETE FROM environment_bytes WHERE id = ?",
			NUMBER(id)));
}
