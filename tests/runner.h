/*
 * Tests register themselves, so none can be left out of a list. Each runs under Check in a process
 * of its own. A test program takes parts of test or file names as arguments, to run only those.
 */
#ifndef TESTS_RUNNER_H
#define TESTS_RUNNER_H

#include <check.h>
#include <stdint.h>

struct test {
	TTest check;
	int rounds;		   /* the body runs this often, with _i from 0; by default once */
	int seconds;		   /* the time limit; by default 60 */
	const char *(*skip)(void); /* a reason why the test cannot run here, or NULL */
	struct test *next;
};

/* TEST(a_claim_in_words) { ... }, or TEST(a_claim, .rounds = 3, .skip = unless_root) { ... } */
#define TEST(name, ...)                                                                     \
	static void name(int _i);                                                           \
	__attribute__((constructor)) static void name##_register(void)                      \
	{                                                                                   \
		static struct test test = {{#name, name, __FILE__, __LINE__}, __VA_ARGS__}; \
		test_register(&test);                                                       \
	}                                                                                   \
	static void name(int _i __attribute__((unused)))

void test_register(struct test *test);

/* CK_TIMEOUT_MULTIPLIER, by which Check stretches the time that each test has on a busy machine. */
int64_t test_slowness(void);

/* A program may define these. The first two run in the test's process, around each round. */
void test_setup(void) __attribute__((weak));
void test_teardown(void) __attribute__((weak));

/* This runs in the runner after each test, however that ended. It returns a failure, or NULL. */
const char *test_aftermath(void) __attribute__((weak));

/* The number in an environment variable, if that is set. A test's setup may clear them all. */
uint64_t test_setting(const char *variable, uint64_t otherwise);

/* For seeded tests: VIX_TEST_SEED (by default 1) and VIX_TEST_ROUNDS, as they were at start-up. */
uint64_t test_seed(void);
uint64_t test_rounds(uint64_t otherwise);

/* The next number of a seeded sequence, below the bound. */
uint64_t test_random(uint64_t *state, uint64_t bound);

#endif
