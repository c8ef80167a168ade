/*
 * Random operations, rollbacks and restarts, against arrays that do the same in the plainest way.
 */
#include <stdlib.h>

#include "tests/unit/store/support.h"

enum {
	IDS = 24, /* from 1 */
};

struct entry {
	enum {
		ABSENT,
		UNFINISHED,
		FINISHED,
	} place;
	struct stored_job job;
	struct stored_ending ending;
	bool needs[IDS + 1];
	bool completion; /* of one that is absent */
};

static struct model {
	struct entry entries[IDS + 1];
} model;

static uint64_t seed;
static const char *const queues[] = {"default", "calls", "it's"};
static const char *const labels[] = {"", "", "a", "ab", "\xff", "\xff%"};

static uint64_t pick(uint64_t bound)
{
	return test_random(&seed, bound);
}

static ProtobufCBinaryData pick_bytes(void)
{
	static const size_t sizes[] = {0, 0, 1, 64, 512, 513, 9000};

	return filler(sizes[pick(ARRAY_LENGTH(sizes))], pick(2));
}

/* ---- Writes ---- */

static void do_add(struct entry *entry, uint64_t id)
{
	if (entry->completion) { /* so that the id is as good as new */
		MUST(database_remove_record(database, id, &(uint64_t){0}, &problem));
		entry->completion = false;
	}
	if (entry->place != ABSENT)
		return;
	entry->place = UNFINISHED;
	entry->job = (struct stored_job){id,
					 1 + pick(3),
					 (int64_t)pick(INT64_MAX),
					 {pick_bytes(), pick_bytes(), pick_bytes()},
					 pick_bytes()};
	add(entry->job);
}

static void do_progress(struct entry *entry, uint64_t id)
{
	if (entry->place != UNFINISHED)
		return;
	entry->job.progress = pick_bytes();
	MUST(database_set_progress(database, id, entry->job.progress, &problem));
}

static void do_drop(struct entry *entry, uint64_t id)
{
	const uint64_t wanted = 1 + pick(3);
	uint64_t count = 0;

	for (; count < wanted && id + count <= IDS && entry[count].place != FINISHED &&
	       !entry[count].completion;
	     count++)
		entry[count] = (struct entry){ABSENT, .completion = true};
	MUST(count == 0 || database_drop_jobs(database, id, count, &problem));
}

static void do_finish(struct entry *entry, uint64_t id)
{
	const uint64_t wanted = 1 + pick(3);
	uint64_t count = 1;

	if (entry->place != UNFINISHED)
		return;
	entry->place = FINISHED;
	entry->job.progress = pick_bytes();
	entry->ending = (struct stored_ending){
		.state = VIX__STATE__STATE_COMPLETED + pick(3),
		.finished_at = (int64_t)pick(10),
		.queue = queues[pick(ARRAY_LENGTH(queues))],
		.label = bytes_of(labels[pick(ARRAY_LENGTH(labels))]),
		.key = bytes_of(labels[pick(ARRAY_LENGTH(labels))]),
		.result = pick_bytes(),
		.output_bytes = pick(3) * 100,
		.kept = pick(2),
	};
	for (; entry->ending.result.len == 0 && count < wanted && id + count <= IDS; count++)
		if (entry[count].place == UNFINISHED) {
			entry[count].place = FINISHED;
			entry[count].job.progress = entry->job.progress;
			entry[count].ending = entry->ending;
		}
	MUST(database_finish_jobs(database, id, count, entry->job.progress, &entry->ending,
				  &problem));
}

static void do_reopen(struct entry *entry, uint64_t id)
{
	if (entry->place != FINISHED)
		return;
	entry->place = UNFINISHED;
	entry->job.progress = pick_bytes();
	MUST(database_reopen_job(database, id, entry->job.progress, &problem));
}

static void do_depend(struct entry *entry, uint64_t id)
{
	uint64_t needed = 1 + pick(IDS);

	if (entry->place != UNFINISHED)
		return;
	entry->needs[needed] = true;
	MUST(database_add_dependency(database, id, needed, &problem));
}

static void do_meet(struct entry *entry UNUSED, uint64_t id)
{
	for (int other = 1; other <= IDS; other++)
		model.entries[other].needs[id] = false;
	MUST(database_meet_dependencies(database, id, &problem));
}

static void do_forget(struct entry *entry UNUSED, uint64_t id)
{
	bool all = pick(20) == 0;
	uint64_t expected = 7;
	uint64_t count = 7;

	for (uint64_t other = 1; other <= IDS; other++)
		if ((all || other == id) &&
		    (model.entries[other].place == FINISHED || model.entries[other].completion)) {
			model.entries[other] = (struct entry){ABSENT};
			expected++;
		}
	for (uint64_t other = 1; other <= IDS; other++)
		if (all || other == id)
			MUST(database_remove_record(database, other, &count, &problem));
	ck_assert_uint_eq(count, expected);
}

static int compare_age(const void *one, const void *other)
{
	const struct entry *first = *(struct entry *const *)one;
	const struct entry *second = *(struct entry *const *)other;
	int64_t difference = first->ending.finished_at - second->ending.finished_at;

	return (int)(difference ? difference : first - second);
}

static size_t newest_first(struct entry *records[IDS])
{
	struct entry *oldest_first[IDS];
	size_t count = 0;

	for (int id = 1; id <= IDS; id++)
		if (model.entries[id].place == FINISHED)
			oldest_first[count++] = &model.entries[id];
	qsort(oldest_first, count, sizeof(void *), compare_age);
	for (size_t index = 0; index < count; index++)
		records[index] = oldest_first[count - 1 - index];
	return count;
}

static bool is_needed(uint64_t id)
{
	for (int other = 1; other <= IDS; other++)
		if (model.entries[other].place == UNFINISHED && model.entries[other].needs[id])
			return true;
	return false;
}

static void do_prune(struct entry *entry UNUSED, uint64_t id UNUSED)
{
	const struct retention retention = {pick(8), pick(4) ? (int64_t)pick(20) : FOREVER,
					    pick(900)};
	int64_t now = (int64_t)pick(12);
	int64_t expected = FOREVER;
	int64_t next;
	struct entry *records[IDS];
	uint64_t history = 0;
	uint64_t output_bytes = 0;

	for (size_t index = 0, count = newest_first(records); index < count; index++) {
		struct stored_ending *ending = &records[index]->ending;
		int64_t expiry = clock_add(ending->finished_at, retention.keep_for);
		bool past = ending->kept ? expiry <= now : ++history > retention.history;

		if (ending->kept && !past)
			expected = expiry;
		if (past && !is_needed(records[index]->job.id)) {
			*records[index] =
				(struct entry){ABSENT, .completion = !ending->kept &&
								     records[index]->job.verb ==
									     VIX__VERB__VERB_POST};
		} else if (ending->output_bytes &&
			   (output_bytes += ending->output_bytes) > retention.max_log_total) {
			ending->output_bytes = 0;
			ending->output_removed = true;
		}
	}
	MUST(database_prune(database, &retention, now, &next, &problem));
	ck_assert_int_eq(next, expected);
}

static void (*const writes[])(struct entry *entry, uint64_t id) = {
	do_add,	   do_add,    do_add,	 do_add,    do_add,	 do_finish, do_finish, do_finish,
	do_finish, do_depend, do_depend, do_reopen, do_progress, do_drop,   do_meet,   do_forget,
};

/* ---- Reads ---- */

struct sighting {
	enum stored_pieces pieces;
	uint64_t ids[IDS];
	size_t count, limit;
};

static bool is_same_ending(const struct stored_ending *one, const struct stored_ending *other)
{
	return one->state == other->state && one->finished_at == other->finished_at &&
	       strcmp(one->queue, other->queue) == 0 && same_bytes(one->label, other->label) &&
	       one->output_bytes == other->output_bytes && one->kept == other->kept &&
	       one->output_removed == other->output_removed;
}

static bool is_piece(ProtobufCBinaryData seen, ProtobufCBinaryData stored, bool wanted)
{
	return wanted ? same_bytes(seen, stored) : seen.len == 0;
}

static bool check_job(void *data, const struct stored_job *job, const struct stored_ending *ending)
{
	struct sighting *sighting = data;
	const struct entry *entry = &model.entries[job->id];
	const struct stored_work *work = &entry->job.work;
	bool input = sighting->pieces & WITH_INPUT;

	MUST(entry->place == (ending ? FINISHED : UNFINISHED));
	MUST(job->verb == entry->job.verb && job->submitted_at == entry->job.submitted_at);
	MUST(same_bytes(job->progress, entry->job.progress));
	MUST(same_bytes(job->work.description, work->description));
	MUST(is_piece(job->work.environment, work->environment, input));
	MUST(is_piece(job->work.payload, work->payload, input));
	MUST(!ending || is_same_ending(ending, &entry->ending));
	MUST(!ending ||
	     is_piece(ending->result, entry->ending.result, sighting->pieces & WITH_RESULT));
	sighting->ids[sighting->count++] = job->id;
	return sighting->count != sighting->limit;
}

static void check_jobs(void)
{
	struct sighting unfinished = {WITH_DESCRIPTION};
	size_t count = 0;

	MUST(database_visit_unfinished(database, check_job, &unfinished, &problem));
	for (uint64_t id = 1; id <= IDS; id++) {
		struct sighting one = {pick(4)};

		MUST(database_visit_job(database, id, one.pieces, check_job, &one, &problem));
		MUST(one.count == (model.entries[id].place != ABSENT));
		MUST(model.entries[id].place != UNFINISHED || unfinished.ids[count++] == id);
	}
	MUST(unfinished.count == count);
}

static bool label_matches(ProtobufCBinaryData label, const struct record_filter *filter)
{
	if (filter->label_is_prefix && label.len == 0)
		return false;
	if (filter->label_is_prefix)
		label.len = MIN(label.len, filter->label.len);
	return filter->label.len == 0 || same_bytes(filter->label, label);
}

static bool matches(const struct entry *entry, const struct record_filter *filter)
{
	return entry->place == FINISHED && filter->states & 1U << entry->ending.state &&
	       (!filter->queue || strcmp(filter->queue, entry->ending.queue) == 0) &&
	       label_matches(entry->ending.label, filter) &&
	       (filter->key.len == 0 || same_bytes(filter->key, entry->ending.key)) &&
	       entry->ending.finished_at >= filter->since &&
	       (!filter->before || entry->ending.finished_at < filter->before) &&
	       (!filter->below_id || entry->job.id < filter->below_id) &&
	       entry->job.id > filter->above_id;
}

static void check_listing(void)
{
	const struct record_filter filter = {
		.states = pick(2) ? EVERY_STATE : pick(1 << 7),
		.queue = pick(2) ? NULL : queues[pick(ARRAY_LENGTH(queues))],
		.label = bytes_of(labels[pick(ARRAY_LENGTH(labels))]),
		.above_id = pick(2) * pick(IDS),
		.order = pick(3),
		.below_id = pick(4) ? 0 : pick(IDS),
		.label_is_prefix = pick(3) == 0,
		.key = bytes_of(pick(3) ? "" : labels[pick(ARRAY_LENGTH(labels))]),
		.since = pick(4) ? 0 : model.entries[pick(IDS)].ending.finished_at,
		.before = pick(4) ? 0 : model.entries[pick(IDS)].ending.finished_at,
	};
	struct sighting sighting = {.limit = pick(2) ? IDS : 1 + pick(3)};
	struct entry *entries[IDS];
	size_t total = filter.order == LAST_FINISHED_FIRST ? newest_first(entries) : IDS;
	size_t count = 0;

	for (size_t index = 0; filter.order != LAST_FINISHED_FIRST && index < IDS; index++)
		entries[index] =
			&model.entries[filter.order == BY_RISING_ID ? index + 1 : IDS - index];
	MUST(database_visit_records(database, &filter, &(struct record_position){0}, check_job,
				    &sighting, &problem));
	for (size_t index = 0; index < total && count < sighting.limit; index++)
		MUST(!matches(entries[index], &filter) ||
		     sighting.ids[count++] == entries[index]->job.id);
	MUST(sighting.count == count);
}

typedef int dependency_table[IDS + 1][IDS + 1]; /* one more than the state that was seen */

static bool note_dependency(void *data, uint64_t id, uint64_t needed, Vix__State state)
{
	(*(dependency_table *)data)[id][needed] += 1 + (int)state;
	return true;
}

static int mark_of(uint64_t id)
{
	return 1 + (model.entries[id].place == FINISHED ? (int)model.entries[id].ending.state : 0);
}

static void check_dependencies(void)
{
	uint64_t chosen = 1 + pick(IDS);
	dependency_table live = {0}, of_one = {0};
	const struct entry *entry = &model.entries[chosen];
	struct needed_outcome outcome;
	bool unmet = entry->place == UNFINISHED;

	MUST(database_visit_dependencies(database, 0, note_dependency, &live, &problem));
	MUST(database_visit_dependencies(database, chosen, note_dependency, &of_one, &problem));
	MUST(database_get_needed(database, chosen, &outcome, &problem));
	for (uint64_t id = 1; id <= IDS; id++)
		for (uint64_t needed = 1; needed <= IDS; needed++) {
			bool stored = model.entries[id].needs[needed];
			bool unfinished = model.entries[id].place == UNFINISHED ||
					  model.entries[needed].place == UNFINISHED;

			MUST(live[id][needed] == (stored && unfinished ? mark_of(needed) : 0));
			MUST(of_one[id][needed] == (stored && id == chosen ? mark_of(needed) : 0));
			unmet |= stored && needed == chosen;
		}
	MUST(outcome.on_record == (entry->place == FINISHED || entry->completion));
	MUST(outcome.completed == (entry->place == FINISHED
					   ? entry->ending.state == VIX__STATE__STATE_COMPLETED
					   : entry->completion || !unmet));
}

static void run_transaction(void)
{
	const struct model before = model;

	begin();
	for (uint64_t count = pick(12); count > 0; count--) {
		uint64_t id = 1 + pick(IDS);

		(pick(25) ? writes[pick(ARRAY_LENGTH(writes))] : do_prune)(&model.entries[id], id);
	}
	if (pick(5)) {
		commit();
	} else {
		roll_back();
		model = before;
	}
}

static void check_that_nothing_lingers(void)
{
	for (uint64_t id = 1; id <= IDS; id++)
		do_drop(&model.entries[id], id);
	for (uint64_t id = 1; id <= IDS; id++)
		MUST(database_remove_record(database, id, &(uint64_t){0}, &problem));
	ck_assert_int_eq(
		ask("SELECT count(*) FROM (SELECT id FROM jobs UNION ALL SELECT id FROM records"
		    " UNION ALL SELECT id FROM payloads UNION ALL SELECT id FROM results"
		    " UNION ALL SELECT id FROM environments UNION ALL SELECT id FROM shelves"
		    " UNION ALL SELECT id FROM environment_bytes"
		    " UNION ALL SELECT job FROM dependencies)"),
		0);
}

TEST(the_database_agrees_with_a_plain_model, .rounds = 4)
{
	seed = test_seed() + (uint64_t)_i;
	open_with_faults();
	for (uint64_t round = test_rounds(300); round > 0; round--) {
		run_transaction();
		if (pick(40) == 0) {
			(pick(2) ? crash_with_power_loss : close_database)();
			open_database();
		}
		check_jobs();
		check_dependencies();
		for (int count = 0; count < 4; count++)
			check_listing();
	}
	check_that_nothing_lingers();
}
