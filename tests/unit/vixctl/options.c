#include "client/vixctl/options.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/id_word.h"
#include "client/vixctl/job.h"
#include "client/vixctl/output.h"
#include "tests/runner.h"

#define WORDS(...) ((char *[]){"vixctl", __VA_ARGS__, NULL})

static void expect_rest(const struct verb *verb, char **words, const char *expected)
{
	struct problem problem;

	ck_assert_msg(options_parse(verb, words, &problem), "%s", problem.text);

	CLEANUP(free_scoped) char *rest = describe_words((const char *const *)words);

	ck_assert_str_eq(rest, expected);
}

static void expect_suggestion(const char *word, const char *advice)
{
	struct problem problem;

	ck_assert_ptr_null(verb_find(word, &problem));
	ck_assert_msg(strstr(problem.text, advice), "%s", problem.text);
}

TEST(options_end_where_a_command_begins)
{
	expect_rest(&verb_post, WORDS("-l", "x", "--timeout=2m", "ls", "-l", "--", "--help"),
		    "ls -l -- --help");
	ck_assert_str_eq(job_request.options.label, "x");
	ck_assert_int_eq(job_request.options.timeout, 2 * MINUTE);
	ck_assert(!common_options.help);
}

TEST(options_may_follow_a_payload)
{
	expect_rest(&verb_post, WORDS("--call", "echo", "hello", "--priority", "HIGH"), "hello");
	ck_assert_int_eq(job_request.options.priority, VIXC_PRIORITY_HIGH);
}

TEST(ids_come_in_lists_and_ranges_and_read_back)
{
	expect_rest(&verb_post, WORDS("--after", "3,5-7", "-a", "8\n12", "true"), "true");

	const struct vixc_options options = {.after = job_request.after.ids,
					     .after_count = job_request.after.count};
	CLEANUP(free_scoped) char *described = id_word_of(options.after, options.after_count);

	ck_assert_str_eq(described, "3,5-8,12");
}

TEST(what_is_no_id_or_too_many_is_refused)
{
	static const char *const texts[] = {"",	   ",",	    "0", "-1",	    "7-",
					    "9-7", "1-2-3", "x", "1-100001"};
	struct id_list list = {0};
	struct problem problem;

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++)
		ck_assert_msg(!value_ids.parse(texts[index], &list, &problem), "%s", texts[index]);
}

TEST(the_verb_may_follow_the_choice_of_a_daemon)
{
	ck_assert_int_eq(options_find_verb(WORDS("--socket", "list", "show") + 1), 2);
	ck_assert_int_eq(options_find_verb(WORDS("--system", "show") + 1), 1);
	ck_assert_int_eq(options_find_verb(WORDS("--label", "show") + 1), -1);
}

TEST(a_mistyped_or_foreign_verb_earns_a_suggestion)
{
	expect_suggestion("lsit", "'list'");
	expect_suggestion("CANCEL", "'cancel'");
	expect_suggestion("shut", "'shutdown'");
	expect_suggestion("log", "'logs'");
	expect_suggestion("add", "'post'");
	expect_suggestion("frobnicate", "--help");
}

TEST(no_verb_has_two_options_of_one_name_or_letter)
{
	for (const struct verb *const *verb = verbs; *verb; verb++) {
		struct option_set set = options_of(*verb);

		for (size_t one = 0; one < set.count; one++)
			for (size_t other = 0; other < one; other++) {
				ck_assert_str_ne(set.items[one]->name, set.items[other]->name);
				ck_assert(!set.items[one]->letter ||
					  set.items[one]->letter != set.items[other]->letter);
			}
	}
}

static void expect_in_manual(const char *manual, const char *prefix, const char *name)
{
	CLEANUP(free_scoped) char *words = string_format("%s%s", prefix, name);

	ck_assert_msg(strstr(manual, words), "the manual lacks %s", name);
}

TEST(the_manual_names_every_verb_and_option)
{
	CLEANUP(fclose_scoped) FILE *file = fopen(SOURCE_DIRECTORY "/man/vixctl.1", "re");
	CLEANUP(free_scoped) char *manual = NULL;

	ck_assert_ptr_nonnull(file);
	ck_assert_int_gt(getdelim(&manual, &(size_t){0}, '\0', file), 0);
	for (const struct verb *const *verb = verbs; *verb; verb++) {
		struct option_set set = options_of(*verb);

		if ((*verb)->summary)
			expect_in_manual(manual, "Cm ", (*verb)->name);
		for (size_t index = 0; index < set.count; index++)
			expect_in_manual(manual, " -", set.items[index]->name);
	}
}
