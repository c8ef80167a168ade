#include "base/bashisms.h"

#include <string.h>

#include "base/macros.h"
#include "tests/runner.h"

TEST(a_redirection_of_bashs_is_found_wherever_it_is_an_operator)
{
	static const char *const texts[] = {
		"a&>b",
		"a 2&>1",
		"a &>>b",
		"a &\\\n> b",
		"a && &>b",
		"a |& b",
		"a >&b",
		"a >& 2.log",
		"echo \"$(a &>b)\"",
		"echo `a &>b`",
		"echo a#b &>c",
		"a <<E &>b\nE",
		"a <<E\n'\nE\nb &>c",
		"a \\\\&>b",
	};
	struct problem problem;

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++) {
		ck_assert_msg(!bashisms_check(texts[index], &problem), "%s passed", texts[index]);
		ck_assert_ptr_nonnull(strstr(problem.text, "2>&1"));
	}
}

TEST(what_only_looks_like_one_passes)
{
	static const char *const texts[] = {
		"a '&>' \"&>\"",
		"a \\&>b",
		"a &\\>b",
		"a # &>b",
		"a <<E\n&>\nE",
		"a <<'E'\n$(b &>c)\nE",
		"a & >b",
		"a &&>b",
		"a >b 2>&1",
		"a 2>&1>b",
		"a >&-",
		"a >& 2",
		"a >&$b",
		"a >&\"$b\"",
		"a <&0>b",
		"${a:-&>}",
		"bash -c 'a &>b'",
		"a &'b'>c",
		"a \\",
		"",
	};
	struct problem problem;

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++)
		ck_assert_msg(bashisms_check(texts[index], &problem), "%s: %s", texts[index],
			      problem.text);
}
