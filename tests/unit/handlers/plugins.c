#include <stdio.h>

#include "support.h"

#define EXAMPLE BUILD_DIRECTORY "/.libs/checksum.so"
#define HEADERS "-I'" SOURCE_DIRECTORY "'/src/{base,pool,async,handlers}/include"

static void load(const char *path)
{
	struct problem problem;

	ck_assert_msg(registry_load(the_registry(), path, &(struct vix_plugin_hooks){0}, &problem),
		      "%s", problem.text);
}

static void expect_unloadable(const char *path, const char *words)
{
	struct problem problem;

	ck_assert(!registry_load(the_registry(), path, &(struct vix_plugin_hooks){0}, &problem));
	expect_contains(problem.text, path);
	expect_contains(problem.text, words);
}

/* The source may use the function `nothing`. */
static const char *compile(const char *source)
{
	file_write("plugin.c", text("#include <vix/plugin.h>\n"
				    "static enum vix_error nothing(struct vix_call *call, struct "
				    "vix_token *token)\n"
				    "{ return VIX_OK; }\n%s\n",
				    source));
	run(COMPILER " -shared -fPIC " HEADERS " plugin.c -o plugin.so");
	return "./plugin.so";
}

#define WITH(handlers) "static const struct vix_handler all[] = {" handlers "}; VIX_PLUGIN(all);"

static const struct {
	const char *source;
	const char *words;
} faults[] = {
	{"", "no VIX_PLUGIN"},
	{"const struct vix_plugin vix_plugin = {VIX_PLUGIN_ABI + 1};",
	 "ABI version 2, and this vixd has version 1"},
	{WITH("{\"echo\", .function = nothing}"), "'echo' is taken by a built-in"},
	{WITH("{\"a\", .function = nothing}, {\"a\", .function = nothing}"),
	 "'a' is taken by ./plugin.so"},
	{WITH("{\"a b\", .function = nothing}"), "'a b' cannot name"},
	{WITH("{.function = nothing}"), "'' cannot name"},
	{WITH("{\"a\"}"), "no function"},
	{WITH("{\"a\", .function = nothing, .marks = 64}"), "unknown kind or mark"},
	{"vix_handler_function vix_absent;" WITH("{\"a\", .function = vix_absent}"), "vix_absent"},
};

TEST(a_faulty_plugin_is_refused_with_the_cause, .rounds = ARRAY_LENGTH(faults))
{
	expect_unloadable(compile(faults[_i].source), faults[_i].words);
}

TEST(a_file_that_is_missing_or_no_library_or_listed_twice_is_refused)
{
	expect_unloadable("./absent.so", "No such file");
	file_write("text.so", "text");
	expect_unloadable("./text.so", "vix-plugin(7)");
	load(EXAMPLE);
	expect_unloadable(EXAMPLE, "'checksum' is taken");
}

#define SAYING(words)                                                                 \
	"static enum vix_error say(struct vix_call *call, struct vix_token *token)\n" \
	"{ return vix_call_print(call, \"%s\", " words "); }\n" WITH("{\"say\", .function = say}")

TEST(a_plugin_goes_on_when_its_file_is_overwritten)
{
	load(compile(SAYING("\"old\"")));
	load(EXAMPLE);
	ck_assert_ptr_nonnull(named("checksum"));
	run("cp '%s' plugin.so", EXAMPLE);
	expect_result(begin("say", ""), "old");
	run(": >plugin.so");
	expect_result(begin("say", ""), "old");
}

TEST(a_plugin_that_is_half_written_is_refused)
{
	run("head -c 2000 '%s' >half.so; : >empty.so", EXAMPLE);
	expect_unloadable("./half.so", "cut short");
	expect_unloadable("./empty.so", "too short");
}

TEST(a_plugin_finds_the_libraries_beside_it)
{
	file_write("near.c", "const char *near = \"near\";");
	file_write("plugin.c", "#include <vix/plugin.h>\nextern const char *near;" SAYING("near"));
	run(COMPILER " -shared -fPIC near.c -o libnear.so && " COMPILER " -shared -fPIC " HEADERS
		     " plugin.c -L. -lnear -Wl,-rpath,'$ORIGIN' -o plugin.so");
	load("./plugin.so");
	expect_result(begin("say", ""), "near");
}

TEST(a_name_matches_only_in_full)
{
	ck_assert_ptr_nonnull(registry_find(the_registry(), "echoes", 4));
	ck_assert_ptr_null(registry_find(the_registry(), "echo", 3));
	ck_assert_ptr_null(registry_find(the_registry(), "echo", 5));
	ck_assert_ptr_null(registry_find(the_registry(), NULL, 0));
}

static const char *manual_example(void)
{
	return "sed -n '/^#include <ctype.h>/,/^VIX_PLUGIN(/p' '" SOURCE_DIRECTORY
	       "/man/vix-plugin.7' | sed 's/\\\\e/\\\\/g'";
}

static void expect_manual_example_works(const char *compiler)
{
	run("%s | %s -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden " HEADERS
	    " - -o example.so",
	    manual_example(), compiler);
	load("./example.so");
	ck_assert(named("upper")->idempotent && !named("upper")->pure_wait);
	ck_assert_str_eq(named("later")->plugin, "./example.so");
	expect_result(begin("upper", "quiet"), "QUIET");
	expect_result(begin("later", "Ada"), "hello, Ada\n");
}

TEST(the_example_in_the_manual_works)
{
	expect_manual_example_works(COMPILER " -x c");
}

TEST(a_plugin_linked_with_libvix_gets_no_second_copy_of_it)
{
	expect_manual_example_works(COMPILER " -Wl,--no-as-needed -L'" BUILD_DIRECTORY
					     "/.libs' -lvix -x c");
	expect_contains(run("readelf -d example.so"), "[libvix.so");
	expect_lacks(file_read("/proc/self/maps"), "libvix.so");
}

static const char *unless_cxx(void)
{
	return system("command -v c++ >/dev/null") == 0 ? NULL : "there is no C++ compiler";
}

TEST(a_plugin_may_be_written_in_cxx, .skip = unless_cxx)
{
	expect_manual_example_works("c++ -x c++");
}

TEST(checksum_agrees_with_cksum)
{
	const int sizes[] = {0, 1, 2, 7, 255, 256, 65536, 65537, 3000001};
	const char *path = text("%s/an odd\nname", getenv("HOME"));

	load(EXAMPLE);
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		const char *expected =
			run("head -c %d <(seq 500000) | tee '%s' | cksum", sizes[i], path);

		expect_result(begin("checksum", path), text("%s\n", expected));
	}
}

TEST(checksum_gives_no_answer_for_what_it_cannot_read_in_full)
{
	load(EXAMPLE);
	run("mkfifo pipe");
	expect_failure(begin("checksum", "relative"), "absolute");
	expect_failure(begin("checksum", text("%s/absent", getenv("HOME"))), "No such file");
	expect_failure(begin("checksum", text("%s/pipe", getenv("HOME"))), "regular file");
	expect_failure(begin("checksum", "/proc/self/status"), "longer than its size");
}

TEST(checksum_spreads_over_the_workers_and_stops_when_cancelled)
{
	load(EXAMPLE);
	run("truncate -s 1T huge");

	struct run *call = begin("checksum", text("%s/huge", getenv("HOME")));

	await_begun(call);
	AWAIT(vix_pool_get_metrics(vix_context_pool(the_context())).busy_workers == WORKERS);
	call_cancel(&call->call);
	expect_outcome(call, CALL_CANCELLED);
}
