#include "base/problem.h"

#include <errno.h>
#include <string.h>

#include "tests/runner.h"

TEST(a_problem_gathers_context_and_advice_and_keeps_its_errno)
{
	struct problem problem;

	errno = ENOENT;
	ck_assert(!problem_system(&problem, "cannot open %s", "100%s"));
	ck_assert(!problem_prefix(&problem, "job %d", 7));
	ck_assert(!problem_advise(&problem, "check the path"));
	ck_assert_str_eq(problem.text,
			 "job 7: cannot open 100%s: No such file or directory; check the path");
	ck_assert_int_eq(problem.number, ENOENT);
}

TEST(a_new_problem_replaces_the_old_one)
{
	struct problem problem;

	ck_assert(!problem_no_memory(&problem));
	ck_assert_int_eq(problem.number, ENOMEM);
	ck_assert(!problem_set(&problem, "second"));
	ck_assert_str_eq(problem.text, "second");
	ck_assert_int_eq(problem.number, 0);
}

TEST(a_problem_that_is_too_long_is_cut_off)
{
	struct problem problem;

	problem_set(&problem, "%2000s", "");
	problem_advise(&problem, "advice");
	problem_prefix(&problem, "context");
	ck_assert_uint_eq(strlen(problem.text), sizeof(problem.text) - 1);
	ck_assert_mem_eq(problem.text, "context: ", 9);
}
