/* The installed programs, headers, examples and manuals, with nothing from the source tree. */
#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/system/harness.h"

#define STRICTLY COMPILER " -Wall -Werror "
#define PLUGIN(name) STRICTLY "-shared -fPIC $(pkg-config --cflags vix) " name ".c -o " name ".so"
#define PROGRAM(library) STRICTLY "example.c $(pkg-config --cflags --libs " library ")"
#define PYTHON "/usr/bin/python3"

static void use_installation(void)
{
	setenv("PATH", text(STAGE BINDIR ":%s", getenv("PATH")), true);
	setenv("LD_LIBRARY_PATH", STAGE LIBDIR, true);
	setenv("PKG_CONFIG_PATH", STAGE PKGCONFIGDIR, true);
	setenv("PKG_CONFIG_SYSROOT_DIR", STAGE, true);
	expect_output(STAGE BINDIR "/vixd", "command -v vixd");
}

/* Writes a manual's nth literal display, from 1, to a file. */
static void extract(const char *manual, int number, const char *file)
{
	run("awk '/^\\.Ed/ { on = 0 } on; /^\\.Bd -literal/ { on = ++seen == %d }' '%s'/man?/%s | "
	    "sed 's/\\\\e/\\\\/g' >%s",
	    number, STAGE MANDIR, manual, file);
}

/* ---- Plugins ---- */

TEST(the_example_plugin_builds_with_one_line_and_agrees_with_cksum)
{
	use_installation();
	run("cp '%s/checksum.c' . && %s", STAGE EXAMPLEDIR, PLUGIN("checksum"));
	daemon_start("--plugin checksum.so");
	expect_contains(run("vixctl handlers"), "checksum");
	expect_output(run("seq 500000 | tee numbers | cksum"),
		      "vixctl submit --call checksum ~/numbers");
	expect_refusal(1, "No such file", "vixctl submit --call checksum ~/absent");
}

TEST(the_plugin_of_the_manual_answers)
{
	use_installation();
	extract("vix-plugin.7", 1, "greet.c");
	run("%s", PLUGIN("greet"));
	daemon_start("--plugin greet.so");
	expect_output("hello, world", "vixctl submit --call later world");
	expect_output("QUIET", "vixctl result $(vixctl handle --call upper quiet)");
	daemon_stop();
	extract("vix-plugin.7", 3, "vixd.conf");
	daemon_start("--config vixd.conf");
	expect_output("welcome, world", "vixctl submit --call later world");
}

static void expect_no_start(const char *flags, const char *words)
{
	expect_refusal(1, words, "vixd --background --socket ~/socket --state-dir ~/state %s",
		       flags);
	ck_assert(!file_exists("socket") && !file_exists("state"));
}

TEST(a_missing_plugin_another_abi_or_a_name_taken_twice_stops_the_start)
{
	use_installation();
	file_write("newer.c",
		   "#include <vix/plugin.h>\n"
		   "const struct vix_plugin vix_plugin = {.abi = VIX_PLUGIN_ABI + 1};\n");
	run("%s && cp '%s/vixd/checksum.so' copy.so", PLUGIN("newer"), STAGE LIBDIR);
	expect_no_start("--plugin absent.so", "absent.so");
	expect_no_start("--plugin newer.so", "ABI version 2");
	expect_no_start("--plugin '" STAGE LIBDIR "/vixd/checksum.so' --plugin copy.so",
			"'checksum' is taken");
}

/* ---- Built-ins ---- */

TEST(echo_sleep_and_resolve_answer_through_the_socket)
{
	use_installation();
	daemon_start("");
	expect_output("hi", "vixctl submit --call echo hi");
	expect_output("", "vixctl submit --call sleep 1ms");
	expect_output("127.0.0.1", "vixctl submit --call resolve 127.0.0.1");
	expect_refusal(1, "no host", "vixctl submit --call resolve ''");
}

TEST(a_job_after_tcp_wait_starts_once_the_port_accepts)
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	ck_assert_int_eq(bind(server, (struct sockaddr *)&address, sizeof(address)), 0);
	getsockname(server, (struct sockaddr *)&address, &(socklen_t){sizeof(address)});
	use_installation();
	daemon_start("");
	expect_status(124, "vixctl submit --timeout 50ms --call tcp-wait 127.0.0.1:%d",
		      ntohs(address.sin_port));

	const int id = run_number(
		"vixctl handle --after $(vixctl post --call tcp-wait 127.0.0.1:%d) -- true",
		ntohs(address.sin_port));

	expect_state(id, "waiting");
	ck_assert_int_eq(listen(server, 1), 0);
	run("vixctl wait %d", id);
}

TEST(signal_wait_ends_on_its_own_signal_which_does_the_daemon_no_harm)
{
	use_installation();
	daemon_start("");
	run("vixctl handle --call signal-wait USR1 && vixctl handle --call signal-wait USR2");
	await_state(2, "running");
	daemon_signal(SIGUSR2);
	run("vixctl wait 2");
	expect_state(1, "running");
	daemon_signal(SIGUSR2);
	daemon_signal(SIGUSR1);
	run("vixctl wait 1");
}

/* ---- The examples in the manuals ---- */

TEST(the_example_of_the_pool_prints_what_its_manual_says)
{
	use_installation();
	extract("vix-pool.3", 1, "example.c");
	expect_output("9592 primes\ntimed out", "%s && ./a.out", PROGRAM("vix"));
}

TEST(the_example_of_the_runtime_prints_what_its_manual_says)
{
	use_installation();
	extract("vix-async.3", 1, "example.c");
	run("%s", PROGRAM("vix"));

	struct process *server = process_start("exec ./a.out shout.sock");

	AWAIT(count_lines(process_output(server)) == 2);
	process_signal(server, SIGTERM);

	const struct outcome outcome = process_finish(server);

	ck_assert_str_eq(outcome.output, "listening\nHELLO\nstopped\n");
	ck_assert_int_eq(outcome.status, 0);
}

TEST(the_examples_of_the_client_library_do_what_its_manual_says, .rounds = 3)
{
	static const char *const outputs[] = {"Linux", "10000 completed", "1\n2\n3"};

	use_installation();
	extract("libvixclient.3", _i + 1, "example.c");
	daemon_start("");
	expect_output(outputs[_i], "%s && ./a.out", PROGRAM("vixclient"));
}

static const char *unless_elsewhere(void)
{
	return fnmatch("/lib*", LIBDIR, 0) && fnmatch("/usr/lib*", LIBDIR, 0)
		       ? NULL
		       : "the libraries go where the loader always looks";
}

TEST(a_program_finds_a_library_where_the_loader_does_not_look, .rounds = 2,
     .skip = unless_elsewhere)
{
	static const char *const libraries[] = {"vixclient", "vix"};

	use_installation();
	unsetenv("LD_LIBRARY_PATH");
	unsetenv("PKG_CONFIG_SYSROOT_DIR");
	file_write("example.c", "int main(void) { return 0; }\n");
	run("%s example.c -Wl,--no-as-needed $(pkg-config --define-variable=libdir='%s' --libs %s)",
	    COMPILER, STAGE LIBDIR, libraries[_i]);
	expect_contains(run("ldd a.out"), text("=> %s/lib%s.so", STAGE LIBDIR, libraries[_i]));
}

static const char *without_python(void)
{
	return system("{ command -v protoc && " PYTHON " -c 'import google.protobuf'; } >/dev/null")
		       ? "protobuf-compiler or python3-protobuf is missing"
		       : NULL;
}

TEST(the_python_client_of_the_protocol_manual_runs_jobs, .skip = without_python)
{
	use_installation();
	extract("vixd-protocol.7", 1, "client.py");
	run("protoc -I '%s' --python_out=. vix.proto", STAGE PKGDATADIR);
	daemon_start("");
	expect_output("hi\n1\n2\n3\nSTATE_COMPLETED", PYTHON " client.py");
}

/* ---- The Python module ---- */

TEST(the_examples_of_the_python_module_do_what_its_manual_says, .skip = without_python_module)
{
	use_installation();
	use_python(STAGE PYTHONDIR);
	extract("vixclient.3", 1, "first.py");
	extract("vixclient.3", 2, "second.py");
	extract("vixclient.3", 3, "add.py");
	daemon_start_configured(text("[worker add]\ncommand = %s add.py\n"
				     "environment = LD_LIBRARY_PATH=" STAGE LIBDIR,
				     run("command -v python3")));
	expect_output("completed\nb'INPUT'", "python3 first.py");
	expect_output("49995000", "python3 second.py");
	expect_output("3", "vixctl submit --call add '[1, 2]'");
	expect_refusal(1, "nothing to add",
		       "vixctl wait $(vixctl handle --retries 9 --backoff 1h --call add [])");
	expect_contains(
		run("vixctl wait $(vixctl handle --call add x | tee id); vixctl logs $(<id) 2>&1"),
		"Traceback");
}

static const char *without_pip(void)
{
	if (without_python_module())
		return without_python_module();
	if (strstr(COMPILER, "-fsanitize"))
		return "pip would build the module without the sanitizer that its library needs";
	return system(MODULE_PYTHON " -c 'import setuptools, pip, venv, wheel' 2>/dev/null")
		       ? "python3-pip, python3-setuptools or python3-wheel is missing"
		       : NULL;
}

TEST(pip_installs_the_module_with_its_types_into_a_venv, .skip = without_pip, .seconds = 300)
{
	use_installation();
	run("cp -R '%s/client/python' source && chmod -R u+w source", SOURCE_DIRECTORY);
	run(MODULE_PYTHON " -m venv --without-pip --system-site-packages venv");
	run("CFLAGS=-O0 venv/bin/python -m pip install --no-index --no-build-isolation "
	    "--disable-pip-version-check ./source");
	run("ls venv/lib/*/site-packages/vixclient/{py.typed,_native.pyi,_native.abi3.so}");
	daemon_start("");
	expect_output("b'hi'", "venv/bin/python -c 'import vixclient; "
			       "print(vixclient.Client().submit(\"echo\", \"hi\").result)'");
}
