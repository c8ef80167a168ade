/* Every piece of a job is made of its own mark, which is then searched for in the files. */
#include "store/scrub.h"

#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"
#include "tests/unit/store/support.h"

enum {
	MAX_JOBS = 6000,
	MARK_SIZE = sizeof("<job 12345>") - 1,
	MAX_PIECE = 13000,
};

static enum {
	ABSENT,
	UNFINISHED,
	FINISHED
} stages[MAX_JOBS];
static uint64_t last_id;
static uint64_t seed;

/* Valid until the next call. */
static ProtobufCBinaryData marks(uint64_t id, size_t size)
{
	static char bytes[MAX_PIECE + MARK_SIZE];
	char mark[MARK_SIZE + 1];

	snprintf(mark, sizeof(mark), "<job %05u>", (unsigned)(id % MAX_JOBS));
	for (size_t at = 0; at < size; at += MARK_SIZE)
		memcpy(bytes + at, mark, MARK_SIZE);
	return (ProtobufCBinaryData){size, (uint8_t *)bytes};
}

/* The same for a job each time. Some sizes just miss filling an overflow page. */
static size_t size_for(uint64_t id, uint64_t piece)
{
	static const size_t least[] = {20, 20, 20, 20, 20, 900, 4000, 8100, MAX_PIECE - 500};
	uint64_t state = id * 8 + piece;

	return least[test_random(&state, ARRAY_LENGTH(least))] + test_random(&state, 500);
}

static void add_marked(uint64_t id)
{
	struct stored_job job = call_job(id);
	uint8_t *bytes = marks(id, MAX_PIECE).data;

	job.work = (struct stored_work){
		{size_for(id, 0), bytes}, {size_for(id, 1), bytes}, {size_for(id, 2), bytes}};
	add(job);
	stages[id] = UNFINISHED;
}

static void finish_marked(uint64_t id)
{
	struct stored_ending ending = ending_at((int64_t)id);

	ending.result = marks(id, size_for(id, 3));
	ending.label = marks(id, size_for(id, 4));
	finish(id, ending);
	stages[id] = FINISHED;
}

static void change_at_random(void)
{
	const uint64_t id = last_id - test_random(&seed, MIN(last_id, 300U) + 1);
	const uint64_t choice = test_random(&seed, 4);

	if (stages[id] == ABSENT && last_id + 1 < MAX_JOBS) {
		add_marked(++last_id);
	} else if (stages[id] == FINISHED) {
		MUST(database_remove_record(database, id, &(uint64_t){0}, &problem));
		stages[id] = ABSENT;
	} else if (stages[id] == UNFINISHED && choice == 0) {
		MUST(database_drop_jobs(database, id, 1, &problem));
		stages[id] = ABSENT;
	} else if (stages[id] == UNFINISHED && choice == 1) {
		MUST(database_set_progress(database, id, marks(id, test_random(&seed, 600)),
					   &problem));
	} else if (stages[id] == UNFINISHED) {
		finish_marked(id);
	}
}

static void change(int count)
{
	begin();
	while (count-- > 0)
		change_at_random();
	commit();
}

/* Returns the number of steps, between each two of which so many changes are made. */
static int scrub(int changes)
{
	for (int steps = 1;; steps++) {
		bool complete;

		MUST(scrub_step(database, &complete, &problem));
		if (complete)
			return steps;
		change(changes);
	}
}

static int traces_in(const char *name)
{
	const size_t size = (size_t)size_of(name);
	CLEANUP(close_scoped) int file = open(path_of(name).text, O_RDONLY);
	CLEANUP(free_scoped) char *bytes = malloc(size + 1);
	int traces = 0;

	MUST(bytes && read(file, bytes, size) == (ssize_t)size);
	bytes[size] = '\0';
	for (const char *at = bytes; at + MARK_SIZE <= bytes + size; at++) {
		char *end;

		if (*at != '<' || memcmp(at, "<job 0", 6) != 0)
			continue;

		const unsigned long id = strtoul(at + 5, &end, 10);

		traces +=
			end == at + MARK_SIZE - 1 && *end == '>' && stages[id % MAX_JOBS] == ABSENT;
	}
	return traces;
}

static int traces(void)
{
	return traces_in("jobs.db") + traces_in("jobs.db-wal");
}

static bool check_job(void *whole, const struct stored_job *job, const struct stored_ending *ending)
{
	const uint64_t id = job->id;

	*(bool *)whole = same_bytes(job->work.description, marks(id, size_for(id, 0))) &&
			 same_bytes(job->work.environment, marks(id, size_for(id, 1))) &&
			 same_bytes(job->work.payload, marks(id, size_for(id, 2))) &&
			 (!ending || same_bytes(ending->result, marks(id, size_for(id, 3))));
	return true;
}

static void assert_others_are_whole(void)
{
	ck_assert_int_eq(ask("SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
	for (uint64_t id = 1; id <= last_id; id++) {
		bool whole = false;

		MUST(database_visit_job(database, id, WITH_INPUT | WITH_RESULT, check_job, &whole,
					&problem));
		MUST(whole == (stages[id] != ABSENT));
	}
}

TEST(a_scrub_leaves_no_trace_of_removed_jobs_and_harms_no_other, .rounds = 2, .seconds = 300)
{
	seed = test_seed() + (uint64_t)_i;
	open_with_faults();
	for (int round = 1; round <= 6; round++) {
		change(1500);
		ck_assert_int_gt(traces(), 0);
		scrub(_i ? 40 : 0);
		if (round % 3 == 0) {
			crash_with_power_loss();
			open_database();
		}
		ck_assert_int_eq(traces(), 0);
	}
	assert_others_are_whole();
}

TEST(no_trace_comes_back_from_the_cache)
{
	open_with_faults();
	for (int round = 0; round < 20; round++) {
		change(30);
		scrub(0);
		begin();
		for (uint64_t id = 1; id <= last_id; id++)
			if (stages[id] == UNFINISHED)
				MUST(database_set_progress(database, id, marks(id, (size_t)round),
							   &problem));
		commit();
		ck_assert_int_eq(traces(), 0);
	}
}

TEST(a_scrub_goes_in_steps_and_the_next_reads_only_what_has_changed)
{
	open_with_faults();
	begin();
	while (last_id < 1500)
		add_marked(++last_id);
	commit();
	ck_assert_int_gt(scrub(0), 2);
	change(5);
	faults->bytes_read = 0;
	ck_assert_int_eq(scrub(0), 1);
	ck_assert_int_lt(faults->bytes_read, size_of("jobs.db") / 10);
}

TEST(a_scrub_that_fails_anywhere_harms_nothing_and_can_be_repeated, .rounds = 2)
{
	open_with_faults();

	struct fault *fault = _i ? &faults->sync : &faults->write;
	bool struck = true;

	change(100);
	for (long nth = 1; struck; nth += _i ? 1 : 3) {
		bool complete;

		change(10);
		fault_once(fault, nth, EIO);
		MUST(scrub_step(database, &complete, &problem) || problem.number == EIO);
		struck = fault_clear(fault);
		if (nth % 2) {
			crash_with_power_loss();
			open_database();
		}
		scrub(0);
		ck_assert_int_eq(traces(), 0);
	}
	assert_others_are_whole();
}
