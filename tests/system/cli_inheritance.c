/* A command runs as its submitter would have run it. */
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/bytes.h"
#include "proto/limits.h"
#include "tests/system/harness.h"

#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "

/* Prints the soft limits and the scheduling of the process that runs it. */
#define DESCRIBE \
	"prlimit -o RESOURCE,SOFT --raw; nice; ionice; grep Cpus_allowed: /proc/self/status"

static const char *unless_root(void)
{
	return geteuid() == 0 ? NULL : "only root can act as another user";
}

/* A prefix that changes something of every kind. */
static char *modestly(void)
{
	return text("prlimit --nofile=333: --cpu=1000: --fsize=5000000000: --stack=4000000: "
		    "--msgqueue=0: nice -n 7 ionice -c 3 taskset -c %d",
		    sched_getcpu());
}

/* As the system service is: its user cannot log in, and is not ours. */
static void start_daemon_as_nobody(void)
{
	run("chmod 777 ~ && " BUILD_DIRECTORY "/libtool --mode=execute cp $(command -v vixd) .");
	daemon_start_under(AS_NOBODY "env PATH=$HOME:$PATH", "");
}

TEST(a_command_has_its_submitters_limits_and_scheduling_and_leaves_none_to_the_next)
{
	const char *prefix = modestly();

	file_write("describe", DESCRIBE);
	daemon_start("--slots 1");
	expect_output(run("%s sh describe", prefix), "%s vixctl submit sh describe", prefix);
	expect_output(run("sh describe"), "vixctl submit sh describe");
}

TEST(a_stored_job_keeps_them_when_the_next_daemon_has_others)
{
	const char *prefix = modestly();

	file_write("describe", DESCRIBE);
	daemon_start("");
	run("vixctl pause; %s vixctl handle sh describe", prefix);
	daemon_stop();
	daemon_start_under("prlimit --nofile=500: --data=$((1 << 60)): ionice -c 2 -n 6", "");
	expect_output(run("%s sh describe", prefix), "vixctl resume; vixctl logs --follow 1");
}

TEST(a_job_posted_by_a_job_has_the_same)
{
	const char *prefix = modestly();

	file_write("describe", DESCRIBE);
	daemon_start_under("nice -n 2", "");
	expect_output(run("%s sh describe", prefix),
		      "%s vixctl submit vixctl submit vixctl submit sh describe", prefix);
}

TEST(a_launchers_niceness_does_not_add_up_when_jobs_post_jobs)
{
	daemon_start_configured("[queue low]\nslots = 1\nlauncher = nice -n 4\n");
	expect_output(
		run("nice -n 5 nice"),
		"nice -n 1 vixctl submit -q low vixctl submit -q low vixctl submit -q low nice");
	expect_output(run("nice -n 3 nice"), "vixctl submit nice -n 3 vixctl submit nice");
}

TEST(what_the_daemon_may_not_grant_comes_as_near_as_it_can)
{
	const char *unprivileged =
		geteuid() == 0 ? "setpriv --bounding-set=-sys_nice,-sys_resource" : "";

	daemon_start_under(text("prlimit --nofile=300:400 --nice=0 nice -n 3 %s", unprivileged),
			   "");
	expect_output(run("echo 400; nice -n 3 nice"),
		      "prlimit --nofile=500: vixctl submit --shell 'ulimit -n; nice'");
}

static const Vix__Reply *submit_with(Vix__Attributes *attributes, const char *line)
{
	Vix__Request request = VIX__REQUEST__INIT;
	Vix__Job job = VIX__JOB__INIT;
	Vix__Command command = VIX__COMMAND__INIT;
	ProtobufCBinaryData arguments[] = {bytes_of_text("sh"), bytes_of_text("-c"),
					   bytes_of_text(line)};
	int connection = wire_open();

	command.arguments = arguments;
	command.n_arguments = ARRAY_LENGTH(arguments);
	command.attributes = attributes;
	job.command = &command;
	request.tag = 1;
	request.kind_case = VIX__REQUEST__KIND_SUBMIT;
	request.submit = &job;
	wire_send(connection, &request.base);
	return wire_receive(connection);
}

TEST(a_command_that_brings_none_has_those_that_the_daemon_was_started_with)
{
	daemon_start_under("prlimit --nofile=200:", "");
	ck_assert_int_eq(submit_with(NULL, "[ $(ulimit -n) = 200 ]")->state,
			 VIX__STATE__STATE_COMPLETED);
}

TEST(attributes_that_cannot_be_are_refused_by_the_daemon)
{
	Vix__Attributes attributes = VIX__ATTRIBUTES__INIT;

	daemon_start("");
	attributes.niceness = 20;

	const Vix__Error *error = submit_with(&attributes, "true")->detail->error;

	ck_assert_ptr_nonnull(error);
	expect_contains(text("%.*s", BYTES_FORMAT(error->message)), "from -20 to 19");
}

TEST(a_limit_that_leaves_no_room_to_start_ends_the_job_and_spares_its_keeper)
{
	daemon_start("--slots 1");
	for (int resource = RLIMIT_FSIZE; resource <= RLIMIT_AS; resource++) {
		Vix__Attributes attributes = VIX__ATTRIBUTES__INIT;

		attributes.limits = (int64_t[]){resource, 0};
		attributes.n_limits = 2;
		ck_assert_int_le(submit_with(&attributes, "true")->state, VIX__STATE__STATE_FAILED);
	}
	ck_assert_int_eq(submit_with(NULL, "true")->state, VIX__STATE__STATE_COMPLETED);
}

TEST(a_job_of_a_user_who_cannot_log_in_has_a_shell, .skip = unless_root)
{
	start_daemon_as_nobody();
	expect_output("65534", "vixctl submit flock lock -c 'id -u'");
}

TEST(another_users_job_can_open_our_pipes_by_name, .skip = unless_root)
{
	start_daemon_as_nobody();
	expect_output("x",
		      "echo x | vixctl submit --shell 'cat /dev/stdin >/dev/stderr' 2>&1 | cat");
	expect_output("hi", "vixctl submit cat <(echo hi)");
	expect_output("600\n600", "umask 077; mkfifo fifo; vixctl submit true <>fifo >file;"
				  "stat -c %%a fifo file");
}

TEST(a_submitted_command_has_our_descriptors_under_their_numbers_and_no_others)
{
	const char *opened = "3<three 4>four 5<&- 9>&1 200<three";

	file_write("three", "3\n");
	daemon_start_under("prlimit --nofile=150:", "--slots 1");
	expect_output("a\tb", "vixctl submit paste <(echo a) <(echo b)");
	expect_output("3\n3\n9",
		      "vixctl submit bash -c 'cat <&3; cat <&200; echo 4 >&4; echo 9 >&9' %s",
		      opened);
	ck_assert_str_eq(file_read("four"), "4\n");
	expect_output(run("ls /dev/fd/ %s", opened), "vixctl submit ls /dev/fd/ %s", opened);
	expect_output(run("ls /dev/fd/"), "vixctl submit ls /dev/fd/");
}

/* Shell text that opens so many descriptors from 3 up, each on a file that holds its number. */
static char *open_many(int count)
{
	return text("for n in {3..%d}; do echo $n >$n; eval \"exec $n<$n\"; done", count + 2);
}

TEST(any_count_of_descriptors_up_to_the_limit_arrives_in_order, .rounds = 4)
{
	const int count = (int[]){5, 6, 13, MAX_OTHER_DESCRIPTORS}[_i];

	daemon_start("");
	expect_output(run("seq 3 %d", count + 2), "%s; vixctl submit cat /dev/fd/{3..%d}",
		      open_many(count), count + 2);
}

TEST(too_many_descriptors_are_refused)
{
	expect_refusal(125, "can get 64 descriptors besides the standard three, not 65; close some",
		       "%s; vixctl submit true", open_many(MAX_OTHER_DESCRIPTORS + 1));
}

TEST(a_descriptor_that_the_daemon_cannot_number_fails_the_job)
{
	daemon_start_under("prlimit --nofile=200", "");
	expect_refusal(126, "above the daemon's hard limit", "vixctl submit true 250</dev/null");
}

TEST(a_descriptor_is_closed_once_its_job_has_ended, .rounds = 2)
{
	daemon_start("");
	if (_i == 1)
		run("vixctl pause");
	expect_output("end", "{ vixctl submit --deadline 'in 1s' true 7>&1 >/dev/null 2>&1 || :; } "
			     "| cat; echo end");
}

TEST(a_job_that_gets_no_descriptors_may_not_name_ours)
{
	const char *reason = "is a descriptor of yours, which this job does not get";

	daemon_start("");
	expect_refusal(125, reason, "vixctl post cat <(echo hi)");
	expect_refusal(125, reason, "vixctl handle dd if=/proc/self/fd/7 7</dev/null");
	expect_refusal(125, reason, "vixctl handle --shell 'cat /dev/fd/7' 7</dev/null");
	expect_refusal(125, reason, "vixctl post --env LIST=<(echo hi) true");
	expect_refusal(125, reason, "echo a | vixctl map grep -f <(echo hi)");
	expect_refusal(125, reason, "vixctl submit --stdin cat <(echo hi)");
	expect_refusal(125, "add --stdin", "echo hi | vixctl post cat /dev/stdin");
	ck_assert_uint_eq(daemon_metrics()->submitted_tasks, 0);
}

TEST(a_job_may_name_its_own_descriptors)
{
	daemon_start("");
	run("vixctl wait $(echo hi | vixctl post --stdin cp /dev/stdin /dev/fd/2)");
	run("vixctl wait $(vixctl post --shell 'cat /dev/fd/7 7</dev/null' 7</dev/null)");
	run("vixctl wait $(vixctl post echo /dev/fd/77 /mnt/dev/fd/7 7</dev/null)");
}
