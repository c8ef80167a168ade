#include "log/log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/system/harness.h"

#define TIME_SIZE strlen("2027-01-02 03:04:05.678 ")

static void log_into_file(uint64_t limit)
{
	struct problem problem;

	ck_assert(log_to_file("log", limit, &problem));
}

static void make_standard_error(int descriptor)
{
	ck_assert_int_eq(dup2(descriptor, STDERR_FILENO), STDERR_FILENO);
}

TEST(a_line_has_the_time_and_any_level_but_info)
{
	log_into_file(1 << 20);
	log_info("one");
	log_warning("%d", 2);
	log_error("three");
	expect_output("one\nwarning: 2\nerror: three",
		      "sed -En 's/^[0-9-]{10} [0-9:]{8}[.][0-9]{3} //p' log");
}

TEST(a_level_hides_what_is_less_severe)
{
	enum log_level level;
	struct problem problem;

	log_into_file(1 << 20);
	log_debug("hidden");
	ck_assert(!log_level_parse("loud", &level, &problem));
	ck_assert(log_level_parse("Warning", &level, &problem));
	log_set_level(level);
	log_info("hidden");
	log_warning("shown");
	ck_assert_str_eq(file_read("log") + TIME_SIZE, "warning: shown\n");
}

TEST(users_bytes_stay_text_on_one_line)
{
	log_into_file(1 << 20);
	log_info("%s", "a\n<3>b\033[2J\xff é");
	ck_assert_str_eq(file_read("log") + TIME_SIZE, "a\\n<3>b\\x1b[2J\\xff é\n");
}

TEST(a_long_message_is_cut_and_still_ends_its_line)
{
	char message[100000] = "";

	memset(message, '\1', sizeof(message) - 1);
	log_into_file(1 << 20);
	log_info("%s", message);
	ck_assert_int_eq(count_lines(file_read("log")), 1);
	expect_contains(file_read("log"), "\\x01...\n");
}

TEST(the_journal_gets_a_priority_and_no_time)
{
	int file = creat("log", 0600);
	struct stat status;

	ck_assert_int_eq(fstat(file, &status), 0);
	make_standard_error(file);
	setenv("JOURNAL_STREAM",
	       text("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino), true);
	log_warning("low");
	log_info("fine");
	ck_assert_str_eq(file_read("log"), "<4>low\n<6>fine\n");
}

TEST(a_journal_variable_that_names_another_stream_is_ignored)
{
	make_standard_error(creat("log", 0600));
	setenv("JOURNAL_STREAM", "1:1", true);
	log_info("fine");
	ck_assert_str_eq(file_read("log") + TIME_SIZE, "fine\n");
}

TEST(a_terminal_gets_colour_unless_that_is_declined, .rounds = 2)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	char line[200] = "";

	ck_assert_int_eq(unlockpt(terminal), 0);
	make_standard_error(open(ptsname(terminal), O_WRONLY | O_NOCTTY));
	setenv("NO_COLOR", _i ? "1" : "", true);
	log_error("bad");
	ck_assert_int_gt(read(terminal, line, sizeof(line) - 1), 0);
	expect_contains(line, _i ? " error: bad" : "\033[1;31merror:\033[m bad");
}

TEST(a_failed_write_leaves_errno_alone)
{
	make_standard_error(open("/dev/full", O_WRONLY));
	errno = EDOM;
	log_error("lost");
	ck_assert_int_eq(errno, EDOM);
}

TEST(a_log_file_is_bounded_and_keeps_the_newest_lines)
{
	log_into_file(1000);
	for (int i = 1; i <= 500; i++)
		log_info("line %d", i);
	ck_assert_int_lt(run_number("cat log.old log | wc -c"), 2100);
	ck_assert_int_ge(run_number("wc -c <log.old"), 1000);
	expect_contains(file_read("log"), "line 500\n");
	expect_output("600", "stat -c %%a log");
}

static void *log_many(void *name)
{
	for (int i = 0; i < 500; i++)
		log_info("from %s", (const char *)name);
	return NULL;
}

TEST(lines_of_several_threads_do_not_mix)
{
	pthread_t other;

	log_into_file(1 << 20);
	ck_assert_int_eq(pthread_create(&other, NULL, log_many, "there"), 0);
	log_many("here");
	pthread_join(other, NULL);
	expect_output("1000", "grep -cE '^.{24}from t?here$' log");
}
