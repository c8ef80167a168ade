#include "tests/runner.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	DEFAULT_SECONDS = 60
};

static struct test *tests;
static struct test **last_test = &tests;
static pid_t unfinished_test;
static uint64_t given_slowness;
static uint64_t given_seed;
static uint64_t given_rounds; /* or zero */

void test_register(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
}

uint64_t test_setting(const char *variable, uint64_t otherwise)
{
	const char *value = getenv(variable);

	return value ? strtoull(value, NULL, 10) : otherwise;
}

/* The priority puts it before the constructors of tests. */
__attribute__((constructor(101))) static void read_settings(void)
{
	given_slowness = test_setting("CK_TIMEOUT_MULTIPLIER", 1);
	given_seed = test_setting("VIX_TEST_SEED", 1);
	given_rounds = test_setting("VIX_TEST_ROUNDS", 0);
}

int64_t test_slowness(void)
{
	return given_slowness > 1 ? (int64_t)given_slowness : 1;
}

uint64_t test_seed(void)
{
	return given_seed;
}

uint64_t test_rounds(uint64_t otherwise)
{
	return given_rounds ? given_rounds : otherwise;
}

/* SplitMix64. */
uint64_t test_random(uint64_t *state, uint64_t bound)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
	value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
	return (value ^ (value >> 31)) % bound;
}

/* Check would pass a test that calls exit(0) half way. */
static void refuse_early_exit(void)
{
	if (unfinished_test == getpid())
		_exit(EXIT_FAILURE);
}

static void begin_round(void)
{
	unfinished_test = getpid();
	atexit(refuse_early_exit);
	if (test_setup)
		test_setup();
}

static void end_round(void)
{
	if (test_teardown)
		test_teardown();
	unfinished_test = 0;
}

static void print_failures(SRunner *runner)
{
	TestResult **failures = srunner_failures(runner);

	for (int i = 0; i < srunner_ntests_failed(runner); i++)
		printf("# %s:%d: %s\n", tr_lfile(failures[i]), tr_lno(failures[i]),
		       tr_msg(failures[i]));
	free(failures);
}

static bool passes(const struct test *test)
{
	Suite *suite = suite_create(test->check.file);
	TCase *test_case = tcase_create(test->check.name);
	SRunner *runner = srunner_create(suite);

	tcase_add_checked_fixture(test_case, begin_round, end_round);
	tcase_set_timeout(test_case, test->seconds ? test->seconds : DEFAULT_SECONDS);
	tcase_add_loop_test(test_case, &test->check, 0, test->rounds ? test->rounds : 1);
	suite_add_tcase(suite, test_case);
	srunner_run_all(runner, CK_SILENT);
	print_failures(runner);

	bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
	const char *aftermath = test_aftermath ? test_aftermath() : NULL;

	if (aftermath)
		printf("# %s\n", aftermath);
	srunner_free(runner);
	return passed && !aftermath;
}

static bool is_selected(const struct test *test, char **patterns)
{
	for (char **pattern = patterns; *pattern; pattern++)
		if (strstr(test->check.name, *pattern) || strstr(test->check.file, *pattern))
			return true;
	return !*patterns;
}

int main(int argc __attribute__((unused)), char **argv)
{
	int count = 0;
	int failed = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	for (const struct test *test = tests; test; test = test->next) {
		if (!is_selected(test, argv + 1))
			continue;

		const char *reason = test->skip ? test->skip() : NULL;
		bool passed = reason || passes(test);

		printf("%sok %d - %s%s%s\n", passed ? "" : "not ", ++count, test->check.name,
		       reason ? " # SKIP " : "", reason ? reason : "");
		failed += !passed;
	}
	printf("1..%d\n", count);
	return count > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
