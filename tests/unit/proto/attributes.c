#include "proto/attributes.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "tests/runner.h"

static void expect_refused(const Vix__Attributes *message, const char *words)
{
	struct attributes attributes;
	struct problem problem;

	ck_assert(!attributes_decode(&attributes, message, &problem));
	ck_assert_msg(strstr(problem.text, words), "%s", problem.text);
}

TEST(attributes_come_back_as_they_were)
{
	static const size_t cpus[] = {0, 2, 3, 4, 1023, 1024, MAX_CPUS - 1};
	struct attributes sent = {.scheduling = {.niceness = -20, .io_priority = 3 << 13}}, back;
	CLEANUP(arena_release) struct arena arena;
	struct problem problem;

	arena_init(&arena, SIZE_MAX);
	for (int resource = 0; resource < LIMIT_COUNT; resource++)
		sent.soft_limits[resource] = RLIM_INFINITY - (rlim_t)resource % 3;
	for (size_t index = 0; index < ARRAY_LENGTH(cpus); index++)
		CPU_SET_S(cpus[index], sizeof(sent.scheduling.cpus), sent.scheduling.cpus);
	ck_assert(attributes_decode(&back, attributes_encode(&sent, &arena), &problem));
	ck_assert_mem_eq(&back, &sent, sizeof(sent));
}

TEST(those_of_a_login_on_a_large_machine_take_a_few_bytes)
{
	const Vix__Attributes usual = VIX__ATTRIBUTES__INIT;
	CLEANUP(arena_release) struct arena arena;
	struct attributes login;
	struct problem problem;

	arena_init(&arena, SIZE_MAX);
	ck_assert(attributes_decode(&login, &usual, &problem));
	login.soft_limits[RLIMIT_NPROC] = login.soft_limits[RLIMIT_SIGPENDING] = 1000000;
	memset(login.scheduling.cpus, 0xff, 256 / 8);
	ck_assert_uint_le(vix__attributes__get_packed_size(attributes_encode(&login, &arena)), 15);
}

TEST(attributes_that_cannot_be_are_refused)
{
	expect_refused(&(Vix__Attributes){.n_limits = 1, .limits = (int64_t[]){0}}, "pairs");
	expect_refused(&(Vix__Attributes){.n_limits = 2, .limits = (int64_t[]){16, 0}}, "below 16");
	expect_refused(&(Vix__Attributes){.n_limits = 2, .limits = (int64_t[]){-1, 0}}, "rising");
	expect_refused(&(Vix__Attributes){.n_cpus = 1, .cpus = (uint32_t[]){0}}, "ranges");
	expect_refused(&(Vix__Attributes){.n_cpus = 2, .cpus = (uint32_t[]){0, 8192}}, "below");
	expect_refused(&(Vix__Attributes){.n_cpus = 4, .cpus = (uint32_t[]){0, 9, 9, 9}}, "rising");
	expect_refused(&(Vix__Attributes){.niceness = 20}, "niceness");
	expect_refused(&(Vix__Attributes){.io_priority = 1 << 16}, "I/O priority");
}
