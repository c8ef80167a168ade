/* Job output, from the writer to the reader. */
#include <sys/resource.h>
#include <sys/stat.h>

#include "output/layout.h"
#include "output/reader.h"
#include "output/writer.h"
#include "tests/unit/keeper/support.h"

#define NAME(id, attempt) (&(struct output_name){state_directory, id, attempt, OUTPUT_STDOUT})

/* How far a reader has come. */
struct reading {
	uint64_t offset, stored, missing;
};

/* Each byte tells of its offset, so one that is out of place shows. */
static uint8_t byte_at(uint64_t offset)
{
	return (uint8_t)(offset % 251);
}

static void append_pattern(struct output_writer *writer, size_t size)
{
	CLEANUP(free_scoped) uint8_t *data = malloc(size + 1);

	ck_assert_ptr_nonnull(data);
	for (size_t i = 0; i < size; i++)
		data[i] = byte_at(writer->length + i);
	output_writer_append(writer, data, size);
}

static void read_on(struct reading *reading, size_t limit)
{
	struct problem problem;

	for (bool end = false; !end;) {
		CLEANUP(output_excerpt_release) struct output_excerpt excerpt;
		const uint64_t offsets[OUTPUT_STREAM_COUNT] = {reading->offset};
		size_t right = 0;

		ck_assert(output_read(NAME(1, 1), offsets, limit, 0, &excerpt, &problem));

		const struct output_piece piece = excerpt.pieces[OUTPUT_STDOUT];

		end = excerpt.end;
		reading->offset += piece.missing;
		while (right < piece.size && piece.data[right] == byte_at(reading->offset + right))
			right++;
		reading->offset += piece.size;
		reading->stored += piece.size;
		reading->missing += piece.missing;
		ck_assert(right == piece.size && right <= limit &&
			  piece.next_offset == reading->offset);
	}
}

static void store_text(const struct output_name *name, const char *text, uint64_t limit)
{
	struct output_writer writer;

	output_writer_init(&writer, name, limit);
	output_writer_append(&writer, text, strlen(text));
	output_writer_close(&writer);
}

static uint64_t tail_offset(uint64_t id, uint64_t lines)
{
	struct problem problem;
	uint64_t offset;

	ck_assert(output_find_tail(NAME(id, 1), lines, &offset, &problem));
	return offset;
}

/* Check's own file is small enough to stay below every limit that is set here. */
static void limit_files(rlim_t size)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = MIN(size, limit.rlim_max);
	setrlimit(RLIMIT_FSIZE, &limit);
}

TEST(a_silent_stream_has_no_file_and_reads_as_empty)
{
	struct reading reading = {0};

	store_text(NAME(1, 1), "", 100);
	read_on(&reading, 100);
	ck_assert_uint_eq(reading.offset, 0);
	ck_assert_uint_eq(tail_offset(1, 5), 0);
	ck_assert_uint_eq(count_entries(state_directory), 1);
}

TEST(only_the_owner_can_read_a_log)
{
	struct stat status;

	umask(0);
	store_text(NAME(1, 1), "secret", 3);
	ck_assert(stat(output_file(NAME(1, 1), OUTPUT_HEAD).text, &status) == 0);
	ck_assert_int_eq(status.st_mode & 0777, 0600);
	ck_assert(stat(output_file(NAME(1, 1), OUTPUT_TAIL).text, &status) == 0);
	ck_assert_int_eq(status.st_mode & 0777, 0600);
}

TEST(a_follower_sees_each_byte_in_its_place_or_is_told_that_it_is_missing, .rounds = 8)
{
	uint64_t random = test_seed() + (uint64_t)_i;
	uint64_t limit = test_random(&random, 2 << 20);
	struct reading follower = {0}, latecomer = {0};
	struct output_writer writer;

	output_writer_init(&writer, NAME(1, 1), limit);
	for (int i = 0; i <= 2 * _i; i++) {
		append_pattern(&writer, test_random(&random, 3U << test_random(&random, 21)));
		if (test_random(&random, 3) == 0)
			output_writer_flush(&writer);
		read_on(&follower, 20000 + test_random(&random, 1 << 20));
	}
	output_writer_close(&writer);
	read_on(&follower, 1 << 20);
	read_on(&latecomer, 1 << 20);
	ck_assert_uint_eq(follower.offset, writer.length);
	ck_assert_uint_eq(latecomer.offset, writer.length);
	ck_assert_uint_eq(latecomer.stored, MIN(writer.length, limit + OUTPUT_TAIL_SIZE));
	ck_assert_uint_eq(latecomer.stored, output_writer_stored(&writer));
}

TEST(a_disk_that_is_full_for_a_moment_loses_nothing)
{
	struct reading reading = {0};
	struct output_writer writer;

	output_writer_init(&writer, NAME(1, 1), UINT64_MAX);
	limit_files(100000);
	append_pattern(&writer, 150000);
	output_writer_flush(&writer);
	append_pattern(&writer, 700000);
	output_writer_flush(&writer);
	limit_files(RLIM_INFINITY);
	append_pattern(&writer, 3000000);
	output_writer_close(&writer);
	read_on(&reading, 1 << 20);
	ck_assert_uint_eq(reading.stored, 3850000);
	ck_assert_uint_eq(output_writer_stored(&writer), 3850000);
}

TEST(a_disk_that_stays_full_still_tells_how_much_is_missing)
{
	struct reading reading = {0};
	struct output_writer writer;
	uint64_t stored, missing;

	output_writer_init(&writer, NAME(1, 1), UINT64_MAX);
	limit_files(100000);
	append_pattern(&writer, 3000000);
	output_writer_close(&writer);
	limit_files(RLIM_INFINITY);
	read_on(&reading, 1 << 20);
	output_measure(state_directory, 1, 1, &stored, &missing);
	ck_assert(reading.stored == 100000 && reading.missing == 2900000);
	ck_assert(stored == 100000 && missing == 2900000);
}

static uint64_t count_lost(uint64_t recorded_stored, uint64_t recorded_missing)
{
	CLEANUP(output_excerpt_release) struct output_excerpt excerpt;
	struct problem problem;

	ck_assert(output_read(NAME(1, 1), (uint64_t[]){0, 0}, 1, 0, &excerpt, &problem));
	return output_count_lost(&excerpt.totals, recorded_stored, recorded_missing);
}

static uint64_t lost_by(const struct output_writer *writer)
{
	const uint64_t stored = output_writer_stored(writer);

	return count_lost(stored, writer->length - stored);
}

TEST(output_that_is_removed_while_it_is_written_is_counted_and_the_rest_is_kept, .rounds = 2)
{
	const size_t rest = _i ? 500 : 0;
	struct reading reading = {0};
	struct output_writer writer;

	output_writer_init(&writer, NAME(1, 1), UINT64_MAX);
	append_pattern(&writer, 3000);
	output_remove(state_directory, 1, 0);
	if (rest) {
		append_pattern(&writer, rest);
		ck_assert_uint_eq(count_lost(0, 0), 3000);
		output_remove(state_directory, 1, 0);
	}
	output_writer_close(&writer);
	read_on(&reading, 1 << 20);
	ck_assert(reading.missing == 3000 && reading.stored == rest);
	ck_assert_uint_eq(output_writer_stored(&writer), rest);
	ck_assert_uint_eq(lost_by(&writer), 3000);
	output_remove(state_directory, 1, 0);
	ck_assert_uint_eq(lost_by(&writer), 3000 + rest);
}

TEST(output_that_is_cut_short_afterwards_is_lost_but_what_passed_the_limit_is_not)
{
	struct output_writer writer;

	output_writer_init(&writer, NAME(1, 1), 1000);
	append_pattern(&writer, 3000000);
	output_writer_close(&writer);
	ck_assert_uint_eq(lost_by(&writer), 0);
	ck_assert_int_eq(truncate(output_file(NAME(1, 1), OUTPUT_HEAD).text, 400), 0);
	ck_assert_uint_eq(lost_by(&writer), 600);
}

/* The limit puts the border between head and tail at each place in turn. */
TEST(the_last_lines_are_found_with_or_without_a_final_newline, .rounds = 9)
{
	store_text(NAME(1, 1), "a\nbb\n\nc\n", (uint64_t)_i);
	store_text(NAME(2, 1), "a\nbb", (uint64_t)_i);
	ck_assert_uint_eq(tail_offset(1, 0), 8);
	ck_assert_uint_eq(tail_offset(1, 1), 6);
	ck_assert_uint_eq(tail_offset(1, 2), 5);
	ck_assert_uint_eq(tail_offset(1, 3), 2);
	ck_assert_uint_eq(tail_offset(1, 4), 0);
	ck_assert_uint_eq(tail_offset(1, 5), 0);
	ck_assert_uint_eq(tail_offset(2, 1), 2);
}

TEST(removing_takes_one_attempt_or_all_and_then_the_empty_directories)
{
	store_text(NAME(1234567, 1), "first", 2);
	store_text(NAME(1234567, 10), "tenth", 100);
	store_text(NAME(1234567, 11), "eleventh", 100);
	output_remove(state_directory, 1234567, 1);
	output_remove(state_directory, 1234568, 0);
	ck_assert_uint_eq(count_entries(output_directory(state_directory, 1234567).text), 2);
	output_remove(state_directory, 1234567, 0);
	ck_assert_uint_eq(count_entries(output_ancestor(state_directory, 1234567, 3).text), 0);
}
