#include "proto/arena.h"

#include <stdalign.h>
#include <string.h>

#include "base/cleanup.h"
#include "proto/vix.pb-c.h"
#include "tests/runner.h"

TEST(allocations_are_aligned_and_do_not_overlap)
{
	CLEANUP(arena_release) struct arena arena;
	uint64_t random = test_seed();
	unsigned char *memory[200];
	size_t sizes[200];

	arena_init(&arena, SIZE_MAX);
	for (int i = 0; i < 200; i++) {
		sizes[i] = 1 + test_random(&random, 1 << test_random(&random, 18));
		memory[i] = memset(arena_allocate(&arena, sizes[i]), i, sizes[i]);
		ck_assert((uintptr_t)memory[i] % alignof(max_align_t) == 0);
	}
	for (int i = 0; i < 200; i++)
		ck_assert(memory[i][0] == i && memory[i][sizes[i] - 1] == i);
}

TEST(a_message_that_swells_past_the_budget_fails_until_the_reset)
{
	CLEANUP(arena_release) struct arena arena;
	uint8_t page[2000];

	for (size_t i = 0; i < sizeof(page); i += 2)
		memcpy(&page[i], (uint8_t[]){0x0a, 0}, 2); /* an empty Status */
	arena_init(&arena, 10 * sizeof(page));
	ck_assert_ptr_null(vix__page__unpack(&arena.allocator, sizeof(page), page));
	ck_assert(arena.exhausted);
	arena_reset(&arena);
	ck_assert_uint_eq(vix__page__unpack(&arena.allocator, 20, page)->n_jobs, 10);
	ck_assert(!arena.exhausted);
}

TEST(a_reset_arena_reuses_its_memory_and_zeroes_it_on_request)
{
	CLEANUP(arena_release) struct arena arena;

	arena_init(&arena, 4096);

	char *first = arena_copy(&arena, "abcdef", 3);

	ck_assert_str_eq(first, "abc");
	arena_reset(&arena);
	ck_assert_ptr_eq(arena_zeroed(&arena, 2, 2), first);
	ck_assert_mem_eq(first, "\0\0\0\0", 4);
}

TEST(sizes_that_overflow_are_refused)
{
	CLEANUP(arena_release) struct arena arena;

	arena_init(&arena, SIZE_MAX);
	ck_assert_ptr_null(arena_allocate(&arena, SIZE_MAX - 3));
	ck_assert_ptr_null(arena_zeroed(&arena, SIZE_MAX / 2 + 2, 2));
	ck_assert_ptr_nonnull(arena_allocate(&arena, 0));
}
