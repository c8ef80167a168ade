/* libvixclient, as programs outside this tree use it. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vix/client.h>

#include "tests/system/harness.h"

#define INCLUDES " -I'" SOURCE_DIRECTORY "/client/include' "
#define LIBRARIES "'" BUILD_DIRECTORY "/.libs'"
#define STRICT " -Wall -Wextra -pedantic -Werror "

static const char *without_cxx(void)
{
	return system("command -v c++ >/dev/null") ? "there is no C++ compiler" : NULL;
}

TEST(the_header_suits_cxx, .skip = without_cxx)
{
	file_write("use.cc",
		   "#include <vix/client.h>\nint main() { return !vixc_open(nullptr); }\n");
	run("c++ -std=c++11 -Wshadow %s %s -c use.cc && nm use.o | grep ' U vixc_open$'", STRICT,
	    INCLUDES);
}

TEST(the_library_exports_what_its_header_declares_and_nothing_else)
{
	file_write("use.c", "#include <vix/client.h>\n");
	run("%s -std=c11 %s %s -E use.c | grep -v ^typedef | grep -o 'vixc_[a-z_]*(' | tr -d '(' | "
	    "sort >declared",
	    COMPILER, STRICT, INCLUDES);
	run("nm -D --defined-only %s/libvixclient.so | awk '$2 != \"A\" { print $3 }' | "
	    "sed 's/@@.*//' | sort | diff declared - >&2",
	    LIBRARIES);
}

static struct vixc_job shell_job(const char *line)
{
	static const char *words[] = {"sh", "-c", NULL, NULL};

	words[2] = line;
	return (struct vixc_job){.arguments = words};
}

TEST(captured_output_of_many_pieces_arrives_whole)
{
	struct vixc_job job = shell_job("seq 400000; echo oops >&2; exit 3");

	daemon_start("");

	struct vixc_client *client = vixc_open(NULL);
	struct vixc_reply *reply = vixc_await(vixc_submit(client, &job), PATIENCE);

	ck_assert_msg(vixc_exit_code(reply) == 3, "%s", reply->error.message);
	ck_assert(strcmp(reply->output->out.bytes.data, shell("seq 400000").output) == 0);
	ck_assert_str_eq(reply->output->err.bytes.data, "oops\n");
	vixc_reply_free(reply);
	vixc_close(client);
}

static void append(void *seen, const struct vixc_reply *reply)
{
	struct vixc_bytes piece = reply->output->out.bytes;

	*(char **)seen = text("%s%.*s", *(char **)seen, (int)piece.size, (const char *)piece.data);
}

TEST(following_and_a_reported_job_ride_out_a_crash_and_a_retry)
{
	struct vixc_options options = {.retries = 1, .backoff = MILLISECOND, .report = true};
	struct vixc_job job = shell_job("echo in $VIX_ATTEMPT; hold a; echo out; exit 7");
	char *seen = "";

	job.options = &options;
	daemon_start("");

	struct vixc_client *client = vixc_open(NULL);
	struct vixc_future *futures[2] = {vixc_post(client, &job)};

	AWAIT(!vixc_ready(futures[0], 0) && gate_arrivals("a") == 1);
	futures[1] = vixc_logs(client, &(struct vixc_log_query){.id = 1, .follow = true});
	vixc_on_progress(futures[1], append, &seen);
	AWAIT(!vixc_ready(futures[1], 0) && *seen);
	daemon_kill();
	gate_open("a");
	daemon_start_again();
	for (size_t i = 0; i < ARRAY_LENGTH(futures); i++) {
		struct vixc_reply *reply = vixc_await(futures[i], PATIENCE);

		ck_assert_msg(vixc_exit_code(reply) == 7, "%s", reply->error.message);
		vixc_reply_free(reply);
	}
	ck_assert_str_eq(seen, "in 1\nout\nin 2\nout\n");
	vixc_close(client);
}

static bool echoes_a_thousand_times(struct vixc_client *client, const char *word)
{
	const struct vixc_job job = {.handler = "echo", .payload = {word, strlen(word)}};
	bool good = true;

	for (int i = 0; i < 1000 && good; i++) {
		struct vixc_reply *reply = vixc_await(vixc_submit(client, &job), PATIENCE);

		good = reply->error.code == VIXC_OK && strcmp(reply->payload.data, word) == 0;
		vixc_reply_free(reply);
	}
	return good;
}

TEST(parent_and_child_each_get_their_own_results_from_one_client)
{
	daemon_start("");

	struct vixc_client *client = vixc_open(NULL);
	int status;

	ck_assert(echoes_a_thousand_times(client, "before"));

	const pid_t child = fork();
	const bool good = echoes_a_thousand_times(client, child ? "parent" : "child");

	vixc_close(client);
	if (child == 0)
		_exit(!good);
	ck_assert(waitpid(child, &status, 0) == child && status == 0 && good);
}

TEST(a_wait_times_out_though_the_daemon_is_frozen, .rounds = 4)
{
	static const char *const forms[] = {"1", "", "--idle", "1-100000"};

	daemon_start("");
	run("vixctl post --delay 1h -- true");
	daemon_signal(SIGSTOP);

	const struct outcome outcome = shell("vixctl wait --timeout 10ms %s", forms[_i]);

	daemon_signal(SIGCONT);
	ck_assert_int_eq(outcome.status, 120);
	expect_contains(outcome.errors, "the wait timed out");
}
