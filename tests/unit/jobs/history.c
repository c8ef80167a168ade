#include "jobs/model/history.h"

#include <stdlib.h>

#include "proto/bytes.h"
#include "tests/runner.h"

static void resize(struct history *history, size_t capacity)
{
	history_resize(history, capacity ? calloc(capacity, sizeof(struct history_slot)) : NULL,
		       capacity);
}

static struct history history_of(size_t capacity, uint64_t last_id)
{
	struct history history = {0};

	resize(&history, capacity);
	for (uint64_t id = 1; id <= last_id; id++)
		history_add(&history, &(struct past_call){.id = id,
							  .error = "it broke",
							  .description = bytes_of_text("work")});
	return history;
}

TEST(the_history_keeps_the_calls_that_finished_last)
{
	struct history history = history_of(3, 7);

	ck_assert_ptr_null(history_find(&history, 4));
	ck_assert_str_eq(history_find(&history, 5)->error, "it broke");
	ck_assert_uint_eq(history_at(&history, 0)->id, 7);
	ck_assert_uint_eq(history_at(&history, 2)->id, 5);
	resize(&history, 0);
}

TEST(a_resized_history_keeps_its_newest_calls_in_order, .rounds = 6)
{
	struct history history = history_of(4, 6);
	const size_t capacity = (size_t)_i + 1;

	resize(&history, capacity);
	history_add(&history, &(struct past_call){.id = 7});
	ck_assert_uint_eq(history.length, capacity < 5 ? capacity : 5);
	for (size_t age = 0; age < history.length; age++)
		ck_assert_uint_eq(history_at(&history, age)->id, 7 - age);
	resize(&history, 0);
}

TEST(a_walk_passes_what_is_left_of_the_calls_that_were_there_when_it_began)
{
	struct history history = history_of(5, 6);
	struct history_walk walk = history_walk_begin(&history, false);

	ck_assert_uint_eq(history_walk_next(&history, &walk)->id, 2);
	history_add(&history, &(struct past_call){.id = 7});
	resize(&history, 4);
	history_forget(&history, 5);
	ck_assert_uint_eq(history_walk_next(&history, &walk)->id, 4);
	ck_assert_uint_eq(history_walk_next(&history, &walk)->id, 6);
	ck_assert_ptr_null(history_walk_next(&history, &walk));
	resize(&history, 0);
}

TEST(a_step_of_a_walk_is_bounded_also_among_forgotten_calls)
{
	struct history history = history_of(20000, 20000);
	struct history_walk walk = history_walk_begin(&history, false);

	for (uint64_t id = 1; id < 20000; id++)
		history_forget(&history, id);
	ck_assert_ptr_null(history_walk_next(&history, &walk));
	ck_assert_uint_eq(history_walk_next(&history, &walk)->id, 20000);
	resize(&history, 0);
}

TEST(a_forgotten_call_is_gone_and_counted_once)
{
	struct history history = history_of(5, 4);

	ck_assert_uint_eq(history_forget(&history, 2), 1);
	ck_assert_uint_eq(history_forget(&history, 2), 0);
	ck_assert_ptr_null(history_find(&history, 2));
	ck_assert_uint_eq(history_forget(&history, 0), 3);
	ck_assert_ptr_null(history_find(&history, 4));
	resize(&history, 0);
}
