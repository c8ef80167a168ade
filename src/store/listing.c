/*
 * Records in order. A filter on states and queue picks shelves, each of which an index keeps in
 * order, and their records are merged. So no record is read only to be passed over, and two indexes
 * serve every filter. Two more do the same for the records that have a label.
 */
#include "store/sql.h"
#include "store/visit.h"

/* The next record of a shelf. Its time is zero when the order is by id. */
struct cursor {
	int64_t shelf;
	int64_t id; /* zero at the end */
	int64_t time;
};

struct listing {
	struct database *database;
	const struct record_filter *filter;
	struct cursor *cursors;
	size_t count;
};

/* ?1 is the shelf, ?2 and ?3 are the last id and time, ?4 is the id to stay above, ?5 the label. */
#define RISING(source) "SELECT id, 0 FROM " source " AND id > ?2 ORDER BY id"
#define FALLING(source) "SELECT id, 0 FROM " source " AND id < ?2 AND id > ?4 ORDER BY id DESC"

/* In two parts, since SQLite would not seek among the many records that may share a time. */
#define LATEST(source)                                                                           \
	"SELECT * FROM (SELECT id, finished_at FROM " source " AND finished_at = ?3 AND id < ?2" \
	" AND id > ?4 ORDER BY id DESC LIMIT 1) UNION ALL "                                      \
	"SELECT * FROM (SELECT id, finished_at FROM " source " AND finished_at < ?3 AND id > ?4" \
	" ORDER BY finished_at DESC, id DESC LIMIT 1)"

#define ALL(index) "records INDEXED BY " index " WHERE ?5 IS NULL AND shelf = ?1"
#define LABELLED(index) "records INDEXED BY " index " WHERE label = ?5 AND shelf = ?1"

static const char *const steps[][2] = {
	[BY_RISING_ID] = {RISING(ALL("records_by_id")), RISING(LABELLED("labelled_by_id"))},
	[BY_FALLING_ID] = {FALLING(ALL("records_by_id")), FALLING(LABELLED("labelled_by_id"))},
	[LAST_FINISHED_FIRST] = {LATEST(ALL("records_by_time")),
				 LATEST(LABELLED("labelled_by_time"))},
};

static bool advance(const struct listing *listing, struct cursor *cursor, struct problem *problem)
{
	const struct record_filter *filter = listing->filter;
	CLEANUP(rows_close)
	struct rows rows =
		QUERY(listing->database, problem, steps[filter->order][filter->label.len > 0],
		      NUMBER(cursor->shelf), NUMBER(cursor->id), NUMBER(cursor->time),
		      NUMBER(filter->above_id), BYTES(filter->label));

	cursor->id = 0;
	if (rows_next(&rows)) {
		cursor->id = rows_number(&rows, 0);
		cursor->time = rows_number(&rows, 1);
	}
	return !rows.failed;
}

static bool open_cursors(struct listing *listing, size_t capacity, struct problem *problem)
{
	static const char sql[] =
		"SELECT id FROM shelves WHERE ?1 >> state & 1 AND (?2 IS NULL OR queue = ?2)";
	const struct record_filter *filter = listing->filter;
	CLEANUP(rows_close)
	struct rows rows =
		QUERY(listing->database, problem, sql, NUMBER(filter->states), TEXT(filter->queue));

	while (listing->count < capacity && rows_next(&rows)) {
		struct cursor *cursor = &listing->cursors[listing->count];

		cursor->shelf = rows_number(&rows, 0);
		cursor->id = filter->order == BY_RISING_ID ? (int64_t)filter->above_id : INT64_MAX;
		cursor->time = INT64_MAX;
		if (!advance(listing, cursor, problem))
			return false;
		listing->count += cursor->id != 0;
	}
	return !rows.failed;
}

static bool precedes(const struct listing *listing, const struct cursor *one,
		     const struct cursor *other)
{
	if (listing->filter->order == BY_RISING_ID)
		return one->id < other->id;
	return one->time != other->time ? one->time > other->time : one->id > other->id;
}

static bool merge(struct listing *listing, struct visit *visit, struct problem *problem)
{
	while (listing->count > 0 && !visit->stopped) {
		struct cursor *first = listing->cursors;

		for (size_t index = 1; index < listing->count; index++)
			if (precedes(listing, &listing->cursors[index], first))
				first = &listing->cursors[index];
		if (!visit_record(listing->database, (uint64_t)first->id, visit, problem) ||
		    !advance(listing, first, problem))
			return false;
		if (first->id == 0)
			*first = listing->cursors[--listing->count];
	}
	return true;
}

bool database_visit_records(struct database *database, const struct record_filter *filter,
			    job_visitor *visit, void *data, struct problem *problem)
{
	int64_t shelves;

	if (!sql_number(database, "SELECT count(*) FROM shelves", VALUES(), &shelves, problem))
		return false;
	if (shelves == 0 || filter->above_id >= INT64_MAX)
		return true;

	struct listing listing = {database, filter, calloc((size_t)shelves, sizeof(struct cursor)),
				  0};

	if (!listing.cursors)
		return problem_no_memory(problem);

	bool listed =
		open_cursors(&listing, (size_t)shelves, problem) &&
		merge(&listing, &(struct visit){visit, data, WITH_DESCRIPTION, false}, problem);

	free(listing.cursors);
	return listed;
}
