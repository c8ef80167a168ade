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
	ck_assert_int_eq(SHELL("echo '#include <vix/async.h>' | " COMPILER INCLUDES "-E - |\n"
			       "grep -v ^typedef | grep -v ^static |\n"
			       "grep -oE 'vix_[a-z0-9_]*[(\"]' | tr -d '(\"' |\n"
			       "sort -u >declared\n"
			       "nm -D --defined-only \"$libs/libvix.so\" | grep -v ' A ' |\n"
			       "sed 's/.* //; s/@@VIX_.*//' | sort >exported\n"
			       "test -s declared; diff declared exported"),
			 0);
}

/* Builds a program that submits work, and old/libvix.so.0 with only the symbols of VIX_0.1. */
#define WITH_AN_OLDER_LIBRARY(script)                                                      \
	SHELL("mkdir old; sed '/^};/q' \"$top/src/async/libvix.sym\" >old.sym\n"           \
	      "sed -n 's/^\\t\\(vix_.*\\);/void \\1(void) {}/p' old.sym >old.c\n" COMPILER \
	      " -shared -fPIC old.c -o old/libvix.so.0"                                    \
	      " -Wl,-soname,libvix.so.0,--version-script=old.sym\n"                        \
	      "echo 'int main(int count, char **words)\n"                                  \
	      "{ return count > 1 && vix_work_submit(0, 0, 0, 0, 0, 0); }' >use.c\n" script)

TEST(the_loader_refuses_a_library_that_is_older_than_the_program)
{
	ck_assert_int_eq(WITH_AN_OLDER_LIBRARY(
				 COMPILER INCLUDES
				 "-include vix/async.h use.c \"$libs/libvix.so\" -o use\n"
				 "LD_LIBRARY_PATH=$libs ./use\n"
				 "LD_LIBRARY_PATH=old ./use 2>&1 | grep -q 'VIX_0.2. not found'"),
			 0);
}

TEST(a_program_that_is_older_than_the_library_finds_its_symbols)
{
	ck_assert_int_eq(WITH_AN_OLDER_LIBRARY("echo 'int vix_work_submit(long, long, long, long, "
					       "long, long);' >old.h\n" COMPILER
					       " -include old.h use.c old/libvix.so.0 -o use\n"
					       "LD_BIND_NOW=1 LD_LIBRARY_PATH=$libs ./use"),
			 0);
}

/* Plugins that were linked with -lvix get their symbols from the daemon. */
TEST(the_daemon_has_each_symbol_in_the_same_version)
{
	ck_assert_int_eq(
		SHELL("list() { nm -D --defined-only \"$1\" | grep -o 'vix_.*@.*' | sort; }\n"
		      "list \"$libs/libvix.so\" >library; list \"$libs/../vixd\" >daemon\n"
		      "test -s library; ! comm -23 library daemon | grep ."),
		0);
}

static const char *unless_64_bits(void)
{
	return sizeof(void *) == 8 ? NULL : "the sizes are those of 64 bits";
}

/* Programs allocate these. None may grow, and one that shrinks needs a new version in libvix.sym.
 */
TEST(public_structs_keep_their_sizes, .skip = unless_64_bits)
{
	ck_assert_uint_eq(sizeof(struct vix_context_options), 16);
	ck_assert_uint_eq(sizeof(struct vix_unfinished), 16);
	ck_assert_uint_eq(sizeof(struct vix_post), 16);
	ck_assert_uint_eq(sizeof(struct vix_deferred), 32);
	ck_assert_uint_eq(sizeof(struct vix_timer), 64);
	ck_assert_uint_eq(sizeof(struct vix_op), 288);
	ck_assert_uint_eq(sizeof(struct vix_work), 352);
	ck_assert_uint_eq(sizeof(struct vix_address), 136);
	ck_assert_uint_eq(sizeof(struct vix_address_text), 112);
	ck_assert_uint_eq(sizeof(struct vix_descriptors), 48);
	ck_assert_uint_eq(sizeof(struct vix_flow), 336);
	ck_assert_uint_eq(sizeof(struct vix_pool_config), 24);
	ck_assert_uint_eq(sizeof(struct vix_pool_metrics), 104);
	ck_assert_uint_eq(sizeof(struct vix_task_options), 40);
	ck_assert_uint_eq(sizeof(struct vix_range), 24);
	ck_assert_uint_eq(sizeof(struct vix_reducer), 24);
	ck_assert_uint_eq(sizeof(struct vix_token), 24);
	ck_assert_uint_eq(sizeof(struct vix_subscription), 48);
}
