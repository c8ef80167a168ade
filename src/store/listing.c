/*
 * Records in order, by one of three plans.
 *
 * A shelf is the records of one queue in one state, and an index keeps each shelf in order. A
 * filter on states and queue picks shelves, and their records are merged. So no record is read only
 * to be passed over, and two indexes serve every such filter. Two more do the same for labelled
 * records.
 *
 * No index has the records of a key, or of a label's prefix, in every order. If they are few, they
 * are sorted. If they are many, the merge meets them often enough, and tests each record.
 *
 * Ids are looked up one by one.
 */
#include <string.h>

#include "proto/bytes.h"
#include "proto/limits.h"
#include "store/sql.h"
#include "store/visit.h"

enum {
	MOST_SORTED = 16384,
	STEP_LENGTH = 4096, /* records that are tested */
	SORTED_IN_A_STEP = 1024,
	TESTED_IN_A_ROW = 64, /* of one shelf, so that all shelves advance within a step */
};

/* The next record of a shelf. Its time is zero when the order is by id. */
struct cursor {
	int64_t shelf;
	int64_t id; /* zero at the end */
	int64_t time;
	bool matches;
};

struct listing {
	struct database *database;
	const struct record_filter *filter;
	struct record_position *position;
	struct visit visit;
	size_t tested;
	ProtobufCBinaryData label; /* a whole one, or else the range of a prefix */
	ProtobufCBinaryData lowest_label;
	ProtobufCBinaryData highest_label;
	struct cursor *cursors;
	size_t count;
};

/*
 * ?1 is the shelf, ?2 and ?3 are the last id and time, ?4 is the id to stay above, ?5 the label,
 * ?6 and ?7 the range of labels, ?8 the key, and ?9 and ?10 the range of times.
 */
#define PARAMETERS(listing, cursor)                                              \
	NUMBER((cursor)->shelf), NUMBER((cursor)->id), NUMBER((cursor)->time),   \
		NUMBER((listing)->filter->above_id), BYTES((listing)->label),    \
		BYTES((listing)->lowest_label), BYTES((listing)->highest_label), \
		BYTES((listing)->filter->key), NUMBER((listing)->filter->since), \
		NUMBER((listing)->filter->before)

#define IN_RANGE "label >= ?6 AND label <= ?7"
#define TEST                                                        \
	"(?6 IS NULL OR " IN_RANGE ") AND (?8 IS NULL OR key = ?8)" \
	" AND (?9 = 0 OR finished_at >= ?9) AND (?10 = 0 OR finished_at < ?10)"

/* For the plans without cursors, which give the states as ?11 and the queue as ?12. */
#define WHOLE_TEST                                                                               \
	TEST " AND (?5 IS NULL OR label = ?5) AND id > ?4 AND +shelf IN (SELECT id FROM shelves" \
	     " WHERE ?11 >> state & 1 AND (?12 IS NULL OR queue = ?12))"

static struct cursor first_cursor(const struct listing *listing)
{
	const struct record_filter *filter = listing->filter;
	const struct record_position *position = listing->position;

	if (filter->order == BY_RISING_ID)
		return (struct cursor){.id = (int64_t)MAX(filter->above_id, position->id)};
	if (position->id)
		return (struct cursor){.id = (int64_t)position->id, .time = position->time};
	return (struct cursor){.id = INT64_MAX, .time = filter->before ?: INT64_MAX};
}

static bool goes_on(const struct listing *listing)
{
	return !listing->position->at_end && !listing->visit.stopped &&
	       listing->tested < STEP_LENGTH;
}

/* Moves the position to the record, and visits that if it matches. */
static bool pass(struct listing *listing, const struct cursor *record, struct problem *problem)
{
	const uint64_t id = (uint64_t)record->id;

	if (listing->filter->below_id && id >= listing->filter->below_id) {
		listing->position->at_end = listing->filter->order == BY_RISING_ID;
		if (listing->position->at_end)
			return true;
	} else if (record->matches &&
		   !visit_record(listing->database, id, &listing->visit, problem)) {
		return false;
	}
	*listing->position = (struct record_position){.id = id, .time = record->time};
	return true;
}

/* ---- Merging the shelves ---- */

#define SELECT(time, source) "SELECT id, " time ", iif(" TEST ", 1, 0) FROM " source
#define RISING(source) SELECT("0", source) " AND id > ?2 ORDER BY id"
#define FALLING(source) SELECT("0", source) " AND id < ?2 AND id > ?4 ORDER BY id DESC"

/* In two parts, since SQLite would not seek among the many records that may share a time. */
#define LATEST(source) SAME_TIME(source) " UNION ALL " EARLIER(source)
#define SAME_TIME(source) PART(source, "finished_at = ?3 AND id < ?2 AND id > ?4 ORDER BY id DESC")
#define EARLIER(source)                                                   \
	PART(source, "finished_at < ?3 AND finished_at >= ?9 AND id > ?4" \
		     " ORDER BY finished_at DESC, id DESC")
#define PART(source, rest) "SELECT * FROM (" LIMITED(SELECT("finished_at", source) " AND " rest) ")"

#define ALL(index) "records INDEXED BY " index " WHERE shelf = ?1"
#define LABELLED(index) "records INDEXED BY " index " WHERE label = ?5 AND shelf = ?1"
#define LIMITED(query) query " LIMIT ?11"

static const char *const steps[][2] = {
	[BY_RISING_ID] = {LIMITED(RISING(ALL("records_by_id"))),
			  LIMITED(RISING(LABELLED("labelled_by_id")))},
	[BY_FALLING_ID] = {LIMITED(FALLING(ALL("records_by_id"))),
			   LIMITED(FALLING(LABELLED("labelled_by_id")))},
	[LAST_FINISHED_FIRST] = {LATEST(ALL("records_by_time")),
				 LATEST(LABELLED("labelled_by_time"))},
};

/* To the shelf's next match, or to some record on the way there. */
static bool advance(struct listing *listing, struct cursor *cursor, struct problem *problem)
{
	CLEANUP(rows_close)
	struct rows rows = QUERY(listing->database, problem,
				 steps[listing->filter->order][listing->label.len > 0],
				 PARAMETERS(listing, cursor), NUMBER(TESTED_IN_A_ROW));

	*cursor = (struct cursor){.shelf = cursor->shelf};
	for (size_t i = 0; i < TESTED_IN_A_ROW && !cursor->matches && rows_next(&rows); i++) {
		cursor->id = rows_number(&rows, 0);
		cursor->time = rows_number(&rows, 1);
		cursor->matches = rows_number(&rows, 2);
		listing->tested++;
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

		*cursor = first_cursor(listing);
		cursor->shelf = rows_number(&rows, 0);
		if (!advance(listing, cursor, problem))
			return false;
		listing->count += cursor->id != 0;
	}
	listing->tested = 0;
	return !rows.failed;
}

static bool precedes(const struct listing *listing, const struct cursor *one,
		     const struct cursor *other)
{
	if (listing->filter->order == BY_RISING_ID)
		return one->id < other->id;
	return one->time != other->time ? one->time > other->time : one->id > other->id;
}

static bool merge(struct listing *listing, struct problem *problem)
{
	while (listing->count > 0 && goes_on(listing)) {
		struct cursor *first = listing->cursors;

		for (size_t index = 1; index < listing->count; index++)
			if (precedes(listing, &listing->cursors[index], first))
				first = &listing->cursors[index];
		if (!pass(listing, first, problem) || !advance(listing, first, problem))
			return false;
		if (first->id == 0)
			*first = listing->cursors[--listing->count];
	}
	listing->position->at_end |= listing->count == 0;
	return true;
}

static bool visit_merged(struct listing *listing, struct problem *problem)
{
	int64_t shelves;

	if (!sql_number(listing->database, "SELECT count(*) FROM shelves", VALUES(), &shelves,
			problem))
		return false;
	listing->cursors = calloc((size_t)shelves + 1, sizeof(struct cursor));
	if (!listing->cursors)
		return problem_no_memory(problem);

	const bool merged =
		open_cursors(listing, (size_t)shelves, problem) && merge(listing, problem);

	free(TAKE(listing->cursors));
	return merged;
}

/* ---- Sorting a few ---- */

#define KEYED "records INDEXED BY keyed_by_id WHERE key = ?8"
#define PREFIXED "records INDEXED BY labelled_by_time WHERE " IN_RANGE
#define SORTED(time, source, rest) \
	"SELECT id, " time " FROM " source " AND " WHOLE_TEST " AND " rest " LIMIT ?13"

#define SORTING(source)                                                                        \
	{                                                                                      \
		"SELECT count(*) FROM (SELECT 1 FROM " source " LIMIT ?11)",                   \
		{                                                                              \
			[BY_RISING_ID] = SORTED("0", source, "id > ?2 ORDER BY id"),           \
			[BY_FALLING_ID] = SORTED("0", source, "id < ?2 ORDER BY id DESC"),     \
			[LAST_FINISHED_FIRST] = SORTED("finished_at", source,                  \
						       "(finished_at, id) < (?3, ?2)"          \
						       " ORDER BY finished_at DESC, id DESC"), \
		}                                                                              \
	}

static const struct sorting {
	const char *count;
	const char *in_order[LAST_FINISHED_FIRST + 1];
} by_key = SORTING(KEYED), by_prefix = SORTING(PREFIXED);

static bool visit_sorted(struct listing *listing, const struct sorting *sorting,
			 struct problem *problem)
{
	const struct record_filter *filter = listing->filter;
	const struct cursor start = first_cursor(listing);
	CLEANUP(rows_close)
	struct rows rows = QUERY(listing->database, problem, sorting->in_order[filter->order],
				 PARAMETERS(listing, &start), NUMBER(filter->states),
				 TEXT(filter->queue), NUMBER(SORTED_IN_A_STEP));

	for (size_t count = 0; count < SORTED_IN_A_STEP && goes_on(listing); count++) {
		if (!rows_next(&rows))
			listing->position->at_end = true;
		else if (!pass(listing,
			       &(struct cursor){0, rows_number(&rows, 0), rows_number(&rows, 1),
						true},
			       problem))
			return false;
	}
	return !rows.failed;
}

/* Chooses that sorting if its index holds few such records, and none has been chosen yet. */
static bool choose_if_few(const struct listing *listing, const struct sorting *sorting,
			  const struct sorting **chosen, struct problem *problem)
{
	int64_t count = MOST_SORTED;

	if (!*chosen &&
	    !sql_number(listing->database, sorting->count,
			VALUES(PARAMETERS(listing, &(struct cursor){0}), NUMBER(MOST_SORTED)),
			&count, problem))
		return false;
	if (count < MOST_SORTED)
		*chosen = sorting;
	return true;
}

/* ---- Looking up ids ---- */

static bool visit_named(struct listing *listing, struct problem *problem)
{
	static const char sql[] = "SELECT 1 FROM records WHERE id = ?2 AND " WHOLE_TEST;
	const struct record_filter *filter = listing->filter;
	const uint64_t start = (uint64_t)first_cursor(listing).id;
	size_t next = 0;

	for (; next < filter->id_count && goes_on(listing); next++) {
		struct cursor record = {.id = (int64_t)filter->ids[next]};
		int64_t found;

		if (filter->ids[next] <= start)
			continue;
		if (!sql_number(listing->database, sql,
				VALUES(PARAMETERS(listing, &record), NUMBER(filter->states),
				       TEXT(filter->queue)),
				&found, problem))
			return false;
		record.matches = found;
		listing->tested += 2; /* it costs a statement of its own */
		if (!pass(listing, &record, problem))
			return false;
	}
	listing->position->at_end |= next == filter->id_count;
	return true;
}

/* ---- Choosing the plan ---- */

static void set_labels(struct listing *listing, uint8_t highest[static MAX_LABEL_SIZE])
{
	const ProtobufCBinaryData label = listing->filter->label;

	if (!listing->filter->label_is_prefix) {
		listing->label = label;
		return;
	}
	memset(highest, UINT8_MAX, MAX_LABEL_SIZE);
	if (label.len > 0)
		memcpy(highest, label.data, MIN(label.len, (size_t)MAX_LABEL_SIZE));
	listing->lowest_label = label.len > 0 ? label : bytes_of("\0", 1);
	listing->highest_label = bytes_of(highest, MAX_LABEL_SIZE);
}

static bool take_step(struct listing *listing, struct problem *problem)
{
	const struct record_filter *filter = listing->filter;
	const struct sorting *sorting = NULL;

	listing->position->at_end = filter->above_id >= INT64_MAX;
	if (listing->position->at_end)
		return true;
	if (filter->id_count > 0)
		return visit_named(listing, problem);
	if ((filter->key.len > 0 && !choose_if_few(listing, &by_key, &sorting, problem)) ||
	    (filter->label_is_prefix && !choose_if_few(listing, &by_prefix, &sorting, problem)))
		return false;
	return sorting ? visit_sorted(listing, sorting, problem) : visit_merged(listing, problem);
}

bool database_visit_records(struct database *database, const struct record_filter *filter,
			    struct record_position *position, job_visitor *visit, void *data,
			    struct problem *problem)
{
	uint8_t highest_label[MAX_LABEL_SIZE];
	struct listing listing = {
		.database = database,
		.filter = filter,
		.position = position,
		.visit = {visit, data, WITH_DESCRIPTION, false},
	};

	set_labels(&listing, highest_label);
	return take_step(&listing, problem);
}
