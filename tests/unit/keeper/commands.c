/* What a command is given, and what is reported of it. */
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/unit/keeper/support.h"

#define SET_ENVIRONMENT(job, entries) \
	((job)->command.environment = bytes_of(entries "\0", sizeof(entries)))

static void write_script(const char *path, const char *text, mode_t mode)
{
	write_file(path, text, strlen(text), mode);
}

TEST(a_command_reports_its_code_its_times_and_both_streams)
{
	int64_t before = clock_wall();
	struct job *job = run(shell_job("echo out; echo error >&2; exit 7"));

	assert_state(job, FAILED);
	assert_exit(job, 7);
	ck_assert_str_eq(job->error, "");
	ck_assert_str_eq(log_text(job, OUTPUT_STDOUT), "out\n");
	ck_assert_str_eq(log_text(job, OUTPUT_STDERR), "error\n");
	ck_assert_uint_eq(job->result.stored_bytes, 10);
	ck_assert_int_ge(job->result.started_at, before);
	ck_assert_int_gt(job->result.finished_at, job->result.started_at);
}

TEST(a_command_killed_by_a_signal_says_which)
{
	struct job *job = run(shell_job("kill -USR1 0"));

	assert_state(job, FAILED);
	ck_assert_int_eq(job->result.ending_case, VIX__ATTEMPT__ENDING_SIGNAL);
	ck_assert_int_eq(job->result.signal, SIGUSR1);
	assert_holds(job->error, "killed by signal");
}

TEST(arguments_are_bytes_that_nothing_parses)
{
	struct job *job = run(COMMAND("printf", "[%s]", "a && b", "", "-\n'\"\xff"));

	assert_state(job, COMPLETED);
	ck_assert_str_eq(log_text(job, OUTPUT_STDOUT), "[a && b][][-\n'\"\xff]");
}

TEST(a_launcher_goes_before_the_arguments)
{
	struct job *job = COMMAND("missing", "program");

	job->order.launcher = (char *[]){"echo", "launched", NULL};
	ck_assert_str_eq(log_text(run(job), OUTPUT_STDOUT), "launched missing program\n");
}

TEST(the_environment_is_the_submitters_with_variables_and_the_jobs_own_laid_over_it)
{
	struct job *job = COMMAND("/usr/bin/env");
	char expected[PATH_MAX + 64];
	ProtobufCBinaryData variables[] = {bytes_of_text("B=2"), bytes_of_text("B=3"),
					   bytes_of_text("VIX_ATTEMPT=9")};

	SET_ENVIRONMENT(job, "A=\xff\0B=1\0BB=4\0VIX_JOB_ID=77");
	job->command.variables = variables;
	job->command.n_variables = ARRAY_LENGTH(variables);
	job->order.attempt = 2;
	snprintf(expected, sizeof(expected),
		 "A=\xff\nBB=4\nB=3\nVIX_JOB_ID=1\nVIX_ATTEMPT=2\nVIX_SOCKET=%s\n", socket_path);
	ck_assert_str_eq(log_text(run(job), OUTPUT_STDOUT), expected);
}

TEST(without_an_environment_a_job_gets_a_plain_one_and_not_the_daemons)
{
	setenv("DAEMONS_SECRET", "1", 1);

	const char *text = log_text(run(COMMAND("env")), OUTPUT_STDOUT);

	assert_holds(text, "\nHOME=/");
	assert_holds(text, "\nLOGNAME=");
	ck_assert_ptr_null(strstr(text, "DAEMONS_SECRET"));
}

TEST(pwd_names_the_working_directory_in_the_submitters_spelling_if_that_is_true)
{
	char directory[PATH_MAX + 8], spelling[PATH_MAX + 16];
	struct job *moved = COMMAND("printenv", "PWD");
	struct job *linked = COMMAND("printenv", "PWD");

	snprintf(directory, sizeof(directory), "%s/\xff", work_directory);
	snprintf(spelling, sizeof(spelling), "PWD=%s/link", work_directory);
	ck_assert(mkdir(directory, 0700) == 0 && symlink(directory, "link") == 0);
	moved->command.directory = linked->command.directory = bytes_of_text(directory);
	SET_ENVIRONMENT(moved, "PWD=/");
	linked->command.environment = bytes_of(spelling, strlen(spelling) + 1);
	assert_holds(log_text(run(moved), OUTPUT_STDOUT), "/work/\xff\n");
	assert_holds(log_text(run(linked), OUTPUT_STDOUT), "/work/link\n");
}

TEST(the_umask_is_the_submitters)
{
	struct job *job = shell_job("umask");

	job->command.creation_mask_case = VIX__COMMAND__CREATION_MASK_UMASK;
	ck_assert_str_eq(log_text(run(job), OUTPUT_STDOUT), "0000\n");
	ck_assert_str_eq(log_text(run(shell_job("umask")), OUTPUT_STDOUT), "0022\n");
}

TEST(no_signal_setting_or_descriptor_of_the_daemon_reaches_a_job)
{
	CLEANUP(close_scoped) int stray = fcntl(STDERR_FILENO, F_DUPFD, 20);
	sigset_t blocked;

	ck_assert_int_ge(stray, 0);
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_BLOCK, &blocked, NULL);
	ck_assert_str_eq(log_text(run(COMMAND("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")),
				  OUTPUT_STDOUT),
			 "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
	ck_assert_str_eq(log_text(run(shell_job("ls /proc/$$/fd; :")), OUTPUT_STDOUT), "0\n1\n2\n");
	assert_exit(run(shell_job("test -e /proc/$PPID/fd/20")), 1);
}

TEST(a_job_gets_the_descriptor_limit_that_the_daemon_began_with)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = 200;
	ck_assert(setrlimit(RLIMIT_NOFILE, &limit) == 0);
	keepers_raise_descriptor_limit();
	getrlimit(RLIMIT_NOFILE, &limit);
	ck_assert_uint_eq(limit.rlim_cur, limit.rlim_max);
	ck_assert_str_eq(log_text(run(shell_job("ulimit -n")), OUTPUT_STDOUT), "200\n");
}

TEST(standard_input_is_the_payload_or_else_empty)
{
	static char payload[3 << 20];
	struct job *job = COMMAND("wc", "-c");

	job->job.payload = bytes_of(payload, sizeof(payload));
	ck_assert_str_eq(log_text(run(job), OUTPUT_STDOUT), "3145728\n");
	ck_assert_str_eq(log_text(run(COMMAND("wc", "-c")), OUTPUT_STDOUT), "0\n");
}

TEST(an_order_larger_than_the_socket_arrives_whole)
{
	static char argument[130000];
	struct job *job = COMMAND("sh", "-c", "echo \"$@\" | wc -c", "sh", "", "", "", "");

	memset(argument, 'x', sizeof(argument));
	for (int i = 4; i < 8; i++)
		job->arguments[i] = bytes_of(argument, sizeof(argument));
	ck_assert_str_eq(log_text(run(job), OUTPUT_STDOUT), "520004\n");
}

TEST(passed_descriptors_go_to_the_job_and_nobody_else_keeps_them)
{
	struct job *job = shell_job("cat; exec >&- 2>&-;" AT_GATE);
	int input[2], output[2];
	char text[8] = "";

	ck_assert(pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
	job->command.descriptors = true;
	job->order.descriptors = (int[]){input[0], output[1], output[1]};
	start(job);
	ck_assert(write(input[1], "hello", 5) == 5);
	close(input[0]);
	close(input[1]);
	close(output[1]);
	TURN_UNTIL(poll(&(struct pollfd){.fd = output[0], .events = POLLIN}, 1, 0) > 0);
	ck_assert_int_eq(read(output[0], text, sizeof(text)), 5);
	ck_assert_int_eq(read(output[0], text, sizeof(text)), 0);
	open_gate();
	assert_state(finish(job), COMPLETED);
	ck_assert_str_eq(log_text(job, OUTPUT_STDOUT), "");
}

TEST(a_terminal_as_standard_input_becomes_dev_null)
{
	struct job *job = shell_job("readlink /proc/self/fd/0 >input");
	CLEANUP(close_scoped) int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);

	ck_assert(master >= 0 && unlockpt(master) == 0);

	CLEANUP(close_scoped) int terminal = open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC);

	job->command.descriptors = true;
	job->order.descriptors = (int[]){terminal, terminal, terminal};
	run(job);
	ck_assert_str_eq(file_text("input"), "/dev/null\n");
}

TEST(the_submitters_path_is_searched_past_what_cannot_be_executed)
{
	struct job *job = COMMAND("tool", "argument");

	ck_assert(mkdir("a", 0700) == 0 && mkdir("a/tool", 0700) == 0 && mkdir("b", 0700) == 0);
	write_script("b/tool", "#!/bin/sh\necho wrong", 0600);
	write_script("tool", "echo no shebang: \"$1\"", 0700);
	SET_ENVIRONMENT(job, "PATH=/nowhere:a:b:");
	ck_assert_str_eq(log_text(run(job), OUTPUT_STDOUT), "no shebang: argument\n");
}

static const struct {
	const char *program, *directory;
	unsigned code;
	const char *error;
} failures[] = {
	{"no-such-program", NULL, 127, "program no-such-program was not found in the job's PATH"},
	{"./absent", NULL, 127, "the program ./absent was not found"},
	{"true", "/no/such", 127, "the working directory /no/such does not exist"},
	{"true", "/dev/null", 126, "cannot enter the working directory /dev/null"},
	{"./dos", NULL, 127, "its interpreter $'/bin/sh\\r' was not found"},
	{"./private", NULL, 126, "cannot execute ./private: Permission denied"},
	{"./binary", NULL, 126, "cannot execute ./binary: Exec format error"},
	{"/tmp", NULL, 126, "cannot execute /tmp: Is a directory"},
};

TEST(a_command_that_cannot_be_executed_says_what_is_missing, .rounds = ARRAY_LENGTH(failures))
{
	struct job *job = COMMAND(failures[_i].program);

	write_script("dos", "#!/bin/sh\r\necho\r\n", 0700);
	write_script("private", "echo", 0600);
	write_file("binary", "\1\0\2", 3, 0700);
	if (failures[_i].directory)
		job->command.directory = bytes_of_text(failures[_i].directory);
	assert_state(run(job), FAILED);
	assert_exit(job, failures[_i].code);
	assert_holds(job->error, failures[_i].error);
	assert_state(run(COMMAND("true")), COMPLETED);
}

TEST(a_nul_in_an_argument_fails_the_job_and_is_not_cut)
{
	struct job *job = COMMAND("touch", "");

	job->arguments[1] = bytes_of("file\0more", 9);
	assert_exit(run(job), 126);
	ck_assert_int_ne(access("file", F_OK), 0);
}

TEST(time_and_memory_are_the_jobs_own)
{
	struct job *large = run(COMMAND("dd", "if=/dev/zero", "of=/dev/null", "bs=96M", "count=1"));
	struct job *small = run(COMMAND("true"));

	ck_assert_uint_ge(large->result.peak_memory, 96 << 20);
	ck_assert_int_gt(large->result.user_time + large->result.system_time, 0);
	ck_assert_uint_lt(small->result.peak_memory, 48 << 20);
}

TEST(output_past_the_limit_is_counted_and_the_job_goes_on)
{
	struct job *job = shell_job("head -c 8000000 /dev/zero; echo kept >&2");

	job->order.max_log = 1000;
	assert_state(run(job), COMPLETED);
	ck_assert_uint_eq(job->result.stored_bytes, 1000 + (1 << 20) + 5);
	ck_assert_uint_eq(job->result.missing_bytes, 8000000 - 1000 - (1 << 20));
	ck_assert_str_eq(log_text(job, OUTPUT_STDERR), "kept\n");
}

TEST(output_past_the_limit_can_be_followed_while_the_job_runs)
{
	struct job *job = shell_job("echo late;" AT_GATE);

	job->order.max_log = 0;
	ck_assert_str_eq(await_lines(start(job), 1), "late\n");
	open_gate();
	finish(job);
}
