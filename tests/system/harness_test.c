/* The harness itself, as far as it needs no daemon. */
#include "tests/system/harness.h"

TEST(a_line_gives_its_status_and_both_streams)
{
	struct outcome outcome = shell("printf 'a\\0b'; echo c >&2; exit 3");

	ck_assert_int_eq(outcome.status, 3);
	ck_assert_uint_eq(outcome.size, 3);
	ck_assert_mem_eq(outcome.output, "a\0b", 3);
	ck_assert_str_eq(outcome.errors, "c\n");
}

TEST(a_gate_holds_until_it_is_opened)
{
	struct process *held = process_start("exec hold a");

	ck_assert_int_eq(await_arrival("a", 1), process_id(held));
	gate_open("b");
	run("hold b");
	ck_assert(pid_is_alive(process_id(held)));
	gate_open("a");
	ck_assert_int_eq(process_finish(held).status, 0);
	ck_assert(!pid_is_alive(process_id(held)));
}
