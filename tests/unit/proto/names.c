#include "proto/names.h"

#include "proto/vix.pb-c.h"
#include "tests/runner.h"

TEST(names_lose_their_prefix_and_case)
{
	ck_assert_str_eq(enum_name(&vix__state__descriptor, VIX__STATE__STATE_TIMED_OUT).text,
			 "timed_out");
	ck_assert_str_eq(enum_name(&vix__error_code__descriptor, 2).text, "queue_full");
	ck_assert_str_eq(enum_name(&vix__state__descriptor, 99).text, "unknown");
}

TEST(names_are_read_as_people_type_them_and_a_wrong_one_lists_the_choices)
{
	struct problem problem;
	int value;

	ck_assert(enum_parse(&vix__state__descriptor, "Timed-Out", &value, &problem));
	ck_assert_int_eq(value, VIX__STATE__STATE_TIMED_OUT);
	ck_assert(!enum_parse(&vix__policy__descriptor, "unspecified", &value, &problem));
	ck_assert_str_eq(problem.text,
			 "'unspecified' is not one of drain, finish, detach, interrupt");
}
