/* The order and the times of job output, from the writers to the reader. */
#include "output/timeline.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "output/layout.h"
#include "output/reader.h"
#include "output/writer.h"
#include "tests/unit/keeper/support.h"

#define NAME (&(struct output_name){state_directory, 1, 1, OUTPUT_STDOUT})

static struct output_writer writers[OUTPUT_STREAM_COUNT];
static struct timeline timeline;

/* What the reader has been given. */
static uint64_t offsets[OUTPUT_STREAM_COUNT];
static char seen[1 << 16];
static int64_t times[sizeof(seen)];
static size_t seen_count;

static void begin(uint64_t limit)
{
	struct output_name name = *NAME;

	timeline_init(&timeline, &name, limit);
	for (; name.stream < OUTPUT_STREAM_COUNT; name.stream++)
		output_writer_init(&writers[name.stream], &name, limit);
}

/* Capitals go to standard error. */
static void put(char letter, int64_t now)
{
	const enum output_stream stream = letter < 'a' ? OUTPUT_STDERR : OUTPUT_STDOUT;

	timeline_note(&timeline, stream, 1, now);
	output_writer_append(&writers[stream], &letter, 1);
}

static void end(void)
{
	output_writer_close(&writers[OUTPUT_STDOUT]);
	output_writer_close(&writers[OUTPUT_STDERR]);
	timeline_close(&timeline);
}

static void take_spans(const struct output_excerpt *excerpt)
{
	size_t taken[OUTPUT_STREAM_COUNT] = {0};

	for (size_t index = 0; index < excerpt->span_count; index++) {
		const struct output_span *span = &excerpt->spans[index];

		for (size_t byte = 0; byte < span->size; byte++) {
			times[seen_count] = span->time;
			seen[seen_count++] =
				(char)excerpt->pieces[span->stream].data[taken[span->stream]++];
		}
		offsets[span->stream] = excerpt->pieces[span->stream].next_offset;
	}
}

static const char *read_on(size_t limit)
{
	struct problem problem;

	for (bool at_end = false; !at_end;) {
		CLEANUP(output_excerpt_release) struct output_excerpt excerpt;

		ck_assert(output_read(NAME, offsets, limit, 0, &excerpt, &problem));
		take_spans(&excerpt);
		at_end = excerpt.end;
	}
	return seen;
}

TEST(a_reader_gets_each_byte_in_its_turn_and_with_its_time, .rounds = 6)
{
	uint64_t random = test_seed() + (uint64_t)_i;
	const bool follows = _i % 2;
	static char written[10000];

	begin(UINT64_MAX);
	for (size_t at = 0; at < sizeof(written) - 1; at++) {
		written[at] = (char)((test_random(&random, 2) ? 'a' : 'A') + at % 26);
		put(written[at], SECOND + (int64_t)at * MILLISECOND);
		if (follows && test_random(&random, 50) == 0)
			ck_assert_uint_eq(strlen(read_on(1 + test_random(&random, 40))), at + 1);
	}
	end();
	ck_assert(strcmp(read_on(_i == 0 ? 1 << 20 : 100), written) == 0);
	for (size_t at = 0; at < seen_count && !follows; at++) {
		const int64_t delay = times[at] - SECOND - (int64_t)at * MILLISECOND;

		if (delay < 0 || delay >= TIMELINE_RESOLUTION)
			ck_abort_msg("byte %zu has the wrong time", at);
	}
}

TEST(output_at_one_go_has_no_timeline_and_is_dated_by_its_file)
{
	begin(UINT64_MAX);
	put('a', SECOND);
	put('b', SECOND + MILLISECOND);
	end();
	ck_assert_uint_eq(count_entries(output_ancestor(state_directory, 1, 1).text), 1);
	ck_assert(utimensat(AT_FDCWD, output_file(NAME, OUTPUT_HEAD).text,
			    (struct timespec[]){{7, 0}, {7, 5}}, 0) == 0);
	ck_assert_str_eq(read_on(100), "ab");
	ck_assert_int_eq(times[0], 7 * SECOND + 5);
}

TEST(a_timeline_stays_within_its_limit_and_no_output_is_lost_for_that)
{
	struct stat status;

	begin(2 * sizeof(struct timeline_mark) + 1);
	for (const char *letter = "AaBbCc"; *letter; letter++)
		put(*letter, SECOND);
	end();
	ck_assert(stat(output_timeline(NAME).text, &status) == 0);
	ck_assert_int_eq(status.st_size, 2 * sizeof(struct timeline_mark));
	ck_assert_str_eq(read_on(100), "AabcBC");
}

TEST(a_stream_whose_bytes_are_not_stored_yet_does_not_hold_up_the_other)
{
	begin(UINT64_MAX);
	writers[OUTPUT_STDOUT].limit = 1;
	for (const char *letter = "abAcB"; *letter; letter++)
		put(*letter, SECOND);
	ck_assert_str_eq(read_on(100), "aAB");
	end();
	ck_assert_str_eq(read_on(100), "aABbc");
}
