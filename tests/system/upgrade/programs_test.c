/*
 * The examples of the released manuals, with this version's daemon and libraries. Each is built
 * once against the release, and once from the same source against this version.
 */
#include <stdlib.h>

#include "tests/system/upgrade/support.h"

#define PLUGIN "-shared -fPIC"

/* As after an installation over the release, which leaves a library of an older name in place. */
static void use_both_installations(void)
{
	use_release();
	setenv("LD_LIBRARY_PATH", text(STAGE LIBDIR ":%s/lib", getenv("RELEASE")), true);
}

static void extract_example(const char *manual, int number)
{
	run("awk '/^\\.Ed/ { on = 0 } on; /^\\.Bd -literal/ { on = ++seen == %d }' "
	    "\"$RELEASE\"/share/man/man?/%s | sed 's/\\\\e/\\\\/g' >example.c",
	    number, manual);
}

static void build_example(bool on_release, const char *package, const char *flags)
{
	run(COMPILER " -Wall -Werror %s example.c -o example $(%s pkg-config --cflags --libs %s)",
	    flags,
	    on_release ? "PKG_CONFIG_PATH=\"$RELEASE/lib/pkgconfig\""
		       : "PKG_CONFIG_PATH='" STAGE PKGCONFIGDIR "' PKG_CONFIG_SYSROOT_DIR='" STAGE
			 "'",
	    package);
}

static void build_on_libvix(bool on_release, const char *manual)
{
	use_both_installations();
	extract_example(manual, 1);
	build_example(on_release, "vix", "");
	expect_contains(run("ldd example"), STAGE LIBDIR "/libvix.so");
}

TEST(the_example_of_the_pool_works, .rounds = 2)
{
	build_on_libvix(_i, "vix-pool.3");
	expect_output("9592 primes\ntimed out", "./example");
}

TEST(the_example_of_the_runtime_works, .rounds = 2)
{
	build_on_libvix(_i, "vix-async.3");

	struct process *server = process_start("exec ./example shout.sock");

	AWAIT(count_lines(process_output(server)) == 2);
	process_signal(server, SIGTERM);

	const struct outcome outcome = process_finish(server);

	ck_assert_str_eq(outcome.output, "listening\nHELLO\nstopped\n");
	ck_assert_int_eq(outcome.status, 0);
}

TEST(libvix_has_every_released_symbol_in_its_released_version)
{
	use_release();
	expect_output("", "list() { nm -D --defined-only \"$1/libvix.so.0\" | cut -d ' ' -f 3 | "
			  "sed 's/@@/@/' | sort; }; list \"$RELEASE/lib\" >released && "
			  "list '" STAGE LIBDIR "' | comm -23 released -");
}

TEST(the_examples_of_the_client_library_work, .rounds = 6)
{
	static const char *const outputs[] = {"Linux", "10000 completed", "1\n2\n3"};

	use_both_installations();
	extract_example("libvixclient.3", _i / 2 + 1);
	build_example(_i % 2, "vixclient", "");
	daemon_start("");
	expect_output(outputs[_i / 2], "./example");
}

TEST(the_example_plugin_works, .rounds = 2)
{
	use_release();
	run("cp \"$RELEASE/share/doc/vixd/examples/checksum.c\" example.c");
	build_example(_i, "vix", PLUGIN);
	daemon_start("--plugin ./example");
	expect_output(run("cksum <hello"), "vixctl submit --call checksum ~/hello");
	expect_refusal(1, "No such file", "vixctl submit --call checksum ~/absent");
}

TEST(the_plugin_of_the_manual_works, .rounds = 2)
{
	use_release();
	extract_example("vix-plugin.7", 1);
	build_example(_i, "vix", PLUGIN);
	daemon_start("--plugin ./example");
	expect_output("hello, world", "vixctl submit --call later world");
	expect_output("QUIET", "vixctl result $(vixctl handle --call upper quiet)");
}

TEST(the_sample_configuration_is_accepted)
{
	use_release();
	run("vixd --check-config --config \"$RELEASE/share/doc/vixd/examples/vixd.conf\"");
}
