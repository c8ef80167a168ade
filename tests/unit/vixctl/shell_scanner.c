#include "base/shell_scanner.h"

#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"
#include "tests/runner.h"

/* Of every @ in each text. */
static void expect_context(enum shell_context expected, const char *const *texts)
{
	for (; *texts; texts++) {
		struct problem problem;
		CLEANUP(free_scoped) enum shell_context *contexts = shell_scan(*texts, &problem);

		ck_assert_ptr_nonnull(contexts);
		for (const char *mark = *texts; (mark = strchr(mark, '@')); mark++)
			ck_assert_msg(contexts[mark - *texts] == expected, "%s has %d at %td",
				      *texts, contexts[mark - *texts], mark - *texts);
	}
}

#define EXPECT(context, ...) expect_context(context, (const char *const[]){__VA_ARGS__, NULL})

TEST(quotes_hold_until_their_own_end)
{
	EXPECT(SHELL_SINGLE_QUOTES, "'@\"@\\'", "\"$(: '@')\"", "\"${a#'@'}\"", "${a:-'}@'}");
	EXPECT(SHELL_DOUBLE_QUOTES, "\"@'@\\\"@#@\"", "\"$(: \")\")@\"", "\"${a:-'}@\"",
	       "\"`: \\\"@\\\"`@\"", "\"$$(@\"");
	EXPECT(SHELL_ESCAPED, "\\@", "`: \\\\@`");
	EXPECT(SHELL_CODE, "'\\'@", "\\\\@", "\\'@", "\"\\\\\"@");
}

TEST(a_comment_begins_only_where_a_word_could)
{
	EXPECT(SHELL_COMMENT, "#@", "a #'@", "a;#@", "(#@", "a \\\n#@", "$(a #)@");
	EXPECT(SHELL_CODE, "a#@", "$#@", "''#@", "\\ #@", "$(a)#@", "a\\\n#@", "#'\\\n@", "`#`@");
}

TEST(a_substitution_holds_code_wherever_it_stands)
{
	EXPECT(SHELL_CODE, "\"$(@ (@) @)\"", "\"`@ \\`@\\` @`\"", "${a:-$(@)}", "$((1 + $(@)))",
	       "a <<E\n$(@)\nE\n@");
	EXPECT(SHELL_PARAMETER, "${@}", "${a:-@ #@ ${b} @}", "${#a@}");
	EXPECT(SHELL_ARITHMETIC, "$((@ << (@) @))");
}

TEST(the_patterns_of_a_case_close_no_substitution)
{
	EXPECT(SHELL_CODE, "\"$(case a in a) @;; (b) @;; c|d) (@) esac; @)\"",
	       "\"$(if a; then case a in a) @;; esac; fi)\"");
	EXPECT(SHELL_DOUBLE_QUOTES, "\"$(case a in a) b;; esac)@\"", "\"$(echo case)@\"",
	       "\"$( (case a in a) b;; esac) )@\"");
}

TEST(a_here_document_runs_from_the_next_line_to_its_delimiter)
{
	EXPECT(SHELL_HERE_DOCUMENT, "a <<E\n@'@#@\nEE\n E\n@\nE", "a <<E <<F\n@\nE\n@\nF",
	       "a <<E\nb\\\nE\n@\nE", "a <<E #\n\tE\n\n@");
	EXPECT(SHELL_QUOTED_HERE_DOCUMENT, "a <<'E'\n$(@)\nE", "a << \\E\n@", "a <<E\"\"\n`@`");
	EXPECT(SHELL_HERE_DELIMITER, "a <<@\nb\n@\n");
	EXPECT(SHELL_CODE, "a <<E @\n'\nE\n@", "a <<-E\n\t'\n\t\tE\n@", "a <<'E F'\nb\\\nE F\n@",
	       "a <<''\nb\n\n@", "a <<<E\n@", "$((1<<2))\n@");
}

TEST(text_that_is_nested_too_deeply_is_refused)
{
	struct string_builder builder;
	FILE *stream = string_begin(&builder);
	struct problem problem;

	for (int level = 0; level < 100000; level++)
		fputs("\"$(${a-", stream);

	CLEANUP(free_scoped) char *text = string_end(&builder);

	ck_assert_ptr_null(shell_scan(text, &problem));
	ck_assert_ptr_nonnull(strstr(problem.text, "nested more than 64 deep"));
}

TEST(any_text_is_scanned_to_an_end)
{
	static const char *const pieces[] = {"'", "\"", "`",  "\\", "$(", "$((", "${",	  "}",
					     ")", "(",	"<<", "-",  "\n", "#",	 "case ", "a"};
	uint64_t seed = test_seed();
	struct problem problem;

	for (int round = 0; round < 20000; round++) {
		char text[128] = "", *end = text;

		for (uint64_t count = test_random(&seed, 20); count > 0; count--)
			end = stpcpy(end, pieces[test_random(&seed, ARRAY_LENGTH(pieces))]);

		CLEANUP(free_scoped) char *exact = must(strdup(text));
		CLEANUP(free_scoped) enum shell_context *contexts = shell_scan(exact, &problem);

		if (!contexts)
			ck_abort_msg("%s was refused", text);
	}
}
