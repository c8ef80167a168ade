/* The library as a program outside this tree sees it. */
#include "support.h"

#define INCLUDES \
	" -I\"$top/src/base/include\" -I\"$top/src/pool/include\" -I\"$top/src/async/include\" "
#define STRICT " -Wall -Wextra -pedantic -Werror "

#define SHELL(script)                                                                    \
	system("set -e; top='" SOURCE_DIRECTORY "' libs='" BUILD_DIRECTORY "/.libs'\n"   \
	       "scratch=$(mktemp -d); trap 'rm -r \"$scratch\"' EXIT; cd \"$scratch\"\n" \
	       "exec >&2\n" script)

static const char *without_cxx(void)
{
	return system("command -v c++ >/dev/null") ? "there is no C++ compiler" : NULL;
}

TEST(the_header_suits_cxx, .skip = without_cxx)
{
	ck_assert_int_eq(
		SHELL("echo '#include <vix/async.h>\n"
		      "int main() { vix_op op{}; return vix_op_is_pending(&op); }' >use.cc\n"
		      "c++ -std=c++11" STRICT INCLUDES "-c use.cc\n"
		      "nm use.o | grep -q ' U vix_op_is_pending$'"),
		0);
}

TEST(the_header_is_standard_c_and_shows_nothing_of_libevent)
{
	ck_assert_int_eq(SHELL("echo '#include <vix/async.h>' >use.c\n" COMPILER
			       " -std=c11" STRICT INCLUDES "-save-temps -c use.c\n"
			       "grep -q vix_context_run use.i\n"
			       "! grep -E 'event2/|struct (event|evdns)' use.i"),
			 0);
}

TEST(the_library_exports_what_its_headers_declare_and_nothing_else)
{
	ck_assert_int_eq(
		SHELL("echo '#include <vix/async.h>' | " COMPILER INCLUDES "-E - |\n"
		      "grep -v ^typedef | grep -v ^static | grep -o 'vix_[a-z_]*(' | tr -d '(' |\n"
		      "sort -u >declared\n"
		      "nm -D --defined-only \"$libs/libvix.so\" | grep -v ' A ' |\n"
		      "sed 's/.* //; s/@@VIX_.*//' | sort >exported\n"
		      "test -s declared; diff declared exported"),
		0);
}
