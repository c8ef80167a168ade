#include <stdlib.h>

#include "tests/runner.h"

#define COMPILE_HEADER(compiler)                                                          \
	system(compiler " -Wall -Wextra -pedantic -Werror -fsyntax-only"                  \
			" -I'" SOURCE_DIRECTORY "/src/base/include' -I'" SOURCE_DIRECTORY \
			"/src/pool/include'"                                              \
			" '" SOURCE_DIRECTORY "/src/pool/include/vix/pool.h'")

static const char *without_cxx(void)
{
	return system("command -v c++ >/dev/null") == 0 ? NULL : "no C++ compiler";
}

TEST(the_header_stands_alone_as_c99)
{
	ck_assert_int_eq(COMPILE_HEADER("cc -x c -std=c99"), 0);
}

TEST(the_header_stands_alone_as_cxx11, .skip = without_cxx)
{
	ck_assert_int_eq(COMPILE_HEADER("c++ -x c++ -std=c++11"), 0);
}
