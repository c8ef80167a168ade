#include "proto/frame.h"

#include <errno.h>
#include <string.h>

#include "base/macros.h"
#include "proto/limits.h"
#include "proto/vix.pb-c.h"
#include "tests/runner.h"

static struct frame_input input;
static struct frame_output output;
static struct frame frame;

void test_teardown(void)
{
	frame_input_release(&input);
	frame_output_release(&output);
}

/* One read, of at most so many bytes. */
static size_t feed(const void *data, size_t size)
{
	size_t room;
	void *space = frame_input_space(&input, &room);

	ck_assert(space && room > 0);
	memcpy(space, data, MIN(size, room));
	frame_input_commit(&input, MIN(size, room));
	return MIN(size, room);
}

static void carry(size_t most)
{
	size_t size = MIN(most, frame_output_pending(&output));

	frame_output_consume(&output, feed(frame_output_data(&output), size));
}

static void add_frame(size_t size, int filling)
{
	memset(frame_output_reserve(&output, size), filling, size);
}

static void carry_frame(size_t size)
{
	add_frame(size, 0);
	while (frame_input_next(&input, &frame) == FRAME_INCOMPLETE)
		carry(SIZE_MAX);
	ck_assert_uint_eq(frame.size, size);
	ck_assert_int_eq(frame_input_next(&input, &frame), FRAME_INCOMPLETE);
}

TEST(a_frame_is_a_big_endian_length_and_the_message)
{
	Vix__Hello hello = VIX__HELLO__INIT;

	hello.version = 1;
	ck_assert(frame_output_append(&output, &hello.base));
	ck_assert_uint_eq(frame_output_pending(&output), 6);
	ck_assert_mem_eq(frame_output_data(&output), "\0\0\0\2\x08\1", 6);
}

TEST(half_a_frame_is_partial_but_none_or_a_whole_one_is_not)
{
	ck_assert(!frame_input_is_partial(&input));
	for (size_t i = 0; i < 5; i++) {
		feed(&"\0\0\0\2a"[i], 1);
		ck_assert(frame_input_is_partial(&input));
	}
	feed("b", 1);
	ck_assert(!frame_input_is_partial(&input));
	ck_assert_uint_eq(frame_input_received(&input), 6);
}

TEST(a_frame_past_the_limit_is_refused_from_its_prefix)
{
	feed("\xff\xff\xff\xff", 4);
	ck_assert_int_eq(frame_input_next(&input, &frame), FRAME_TOO_LARGE);
	ck_assert_ptr_null(frame_output_reserve(&output, MAX_FRAME_SIZE + 1));
	ck_assert_int_eq(errno, EMSGSIZE);
	ck_assert_uint_eq(frame_output_pending(&output), 0);
}

TEST(a_large_prefix_alone_earns_no_memory)
{
	feed("\1\0\0\0", 4);
	for (int i = 0; i < 100; i++) {
		ck_assert_int_eq(frame_input_next(&input, &frame), FRAME_INCOMPLETE);
		feed("x", 1);
	}
	ck_assert_uint_le(input.window.capacity, 1024);
}

TEST(the_largest_frame_passes_and_its_memory_is_given_back)
{
	carry_frame(MAX_FRAME_SIZE);
	ck_assert_uint_eq(input.window.capacity + output.window.capacity, 0);
}

TEST(buffers_that_were_busy_shrink_under_light_use)
{
	carry_frame(50000);
	ck_assert_uint_ge(input.window.capacity, 50000);
	for (int i = 0; i < 20; i++)
		carry_frame(10);
	ck_assert_uint_le(input.window.capacity + output.window.capacity, 2048);
}

TEST(frames_survive_any_cutting_of_the_stream, .rounds = 20)
{
	uint64_t random = test_seed() + (uint64_t)_i;
	size_t sizes[300], added = 0, taken = 0;
	uint64_t offset = 0;

	while (taken < ARRAY_LENGTH(sizes)) {
		for (uint64_t n = test_random(&random, 3); n && added < ARRAY_LENGTH(sizes); n--) {
			sizes[added] = test_random(&random, 1 << test_random(&random, 18));
			add_frame(sizes[added], (int)added);
			added++;
		}
		if (frame_output_pending(&output) > 0)
			carry(1 + test_random(&random, 1 << test_random(&random, 18)));
		for (; frame_input_next(&input, &frame) == FRAME_READY; taken++) {
			ck_assert(taken < added && frame.size == sizes[taken]);
			ck_assert_uint_eq(frame.offset, offset);
			ck_assert(frame.size == 0 ||
				  (frame.data[0] == (uint8_t)taken &&
				   memcmp(frame.data, frame.data + 1, frame.size - 1) == 0));
			offset += FRAME_PREFIX_SIZE + frame.size;
		}
	}
	ck_assert_uint_eq(frame_output_sent(&output), offset);
}
