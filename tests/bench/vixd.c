#include "tests/bench/vixd.h"

#include <signal.h>
#include <stdio.h>

#include "tests/bench/load.h"
#include "tests/bench/process.h"
#include "tests/bench/trial.h"

static struct vixc_client *control;
static const char *echo_handler = "echo";

static struct vixc_client *open_client(void)
{
	struct vixc_client *client = vixc_open(NULL);

	if (!client)
		errx(EXIT_FAILURE, "no memory for a client");
	return client;
}

struct vixc_client *vixd_control(void)
{
	return control;
}

void vixd_expect_success(UNUSED void *context, const struct vixc_reply *reply)
{
	if (reply->error.code != VIXC_OK)
		errx(EXIT_FAILURE, "vixd: %s", reply->error.message);
}

struct vixc_reply *vixd_await(struct vixc_future *future)
{
	struct vixc_reply *reply = vixc_await(future, VIXC_FOREVER);

	vixd_expect_success(NULL, reply);
	return reply;
}

static bool is_listening(void)
{
	struct vixc_reply *reply = vixc_await(vixc_get_daemon(control), VIXC_FOREVER);
	bool listening = reply->error.code != VIXC_ERROR_NO_DAEMON;

	if (listening)
		vixd_expect_success(NULL, reply);
	vixc_reply_free(reply);
	return listening;
}

pid_t vixd_start(const char *flag)
{
	pid_t daemon = process_start(ARGUMENTS(BUILD_DIRECTORY "/vixd", flag));

	control = open_client();
	while (!is_listening()) {
		process_expect_alive(daemon);
		nap();
	}
	return daemon;
}

pid_t vixd_start_with_workers(const char *command)
{
	FILE *file = fopen("vixd.conf", "we");

	if (!file)
		err(EXIT_FAILURE, "vixd.conf");
	fprintf(file, "[worker %s]\ncommand = %s\nprocesses = %d\nenvironment = 'PATH=%s'\n",
		BENCH_WORKER, command, BENCH_PROCESSES, getenv("PATH"));
	fclose(file);

	const pid_t daemon = vixd_start("--config=vixd.conf");

	for (const struct vixc_worker *worker;
	     (worker = vixd_metrics()->workers)->idle < BENCH_PROCESSES; nap())
		if (*worker->error)
			errx(EXIT_FAILURE, "%s", worker->error);
	return daemon;
}

void vixd_stop(pid_t daemon)
{
	vixc_close(control);
	kill(daemon, SIGTERM);
	process_finish(daemon);
}

const struct vixc_metrics *vixd_metrics(void)
{
	return vixd_await(vixc_get_metrics(control))->metrics;
}

void vixd_settle(uint64_t jobs)
{
	vixd_await(vixc_wait_idle(control, 0));

	const struct vixc_metrics *metrics = vixd_metrics();

	expect_count("completed jobs", metrics->completed_tasks, jobs);
	expect_count("jobs that ended", metrics->submitted_tasks - metrics->pending_tasks, jobs);
}

static pid_t start(const struct shape *shape, bool held)
{
	pid_t daemon = vixd_start(shape->handler ? "--plugin=" BENCH_MODULES "/plugin.so" : NULL);

	if (held)
		vixd_await(vixc_set_paused(control, "calls", true));
	return daemon;
}

static pid_t start_with_workers(const struct shape *shape UNUSED, bool held UNUSED)
{
	echo_handler = BENCH_WORKER;
	return vixd_start_with_workers("'" BENCH_MODULES "/echo'");
}

static void connect_client(struct client *client)
{
	client->connection = open_client();
	vixd_await(vixc_get_daemon(client->connection));
}

static void on_answer(void *context, const struct vixc_reply *reply)
{
	struct client *client = context;

	vixd_expect_success(NULL, reply);
	if (client->shape->verb != VERB_SUBMIT) {
		client_accepted(client);
		return;
	}
	expect_count("the state of a call", reply->state, VIXC_STATE_COMPLETED);
	client_returned(client, reply->payload.data, reply->payload.size);
}

static void send_job(struct client *client, const void *payload)
{
	static __typeof__(vixc_post) *const requests[] = {
		[VERB_SUBMIT] = vixc_submit,
		[VERB_POST] = vixc_post,
		[VERB_HANDLE] = vixc_handle,
	};
	const struct shape *shape = client->shape;
	struct vixc_job job = {.handler = shape->handler ?: echo_handler,
			       .payload = {payload, shape->payload}};

	vixc_then(requests[shape->verb](client->connection, &job), on_answer, client);
}

static void exchange(struct client *client)
{
	vixc_process(client->connection, VIXC_FOREVER);
}

const struct protocol vixd_protocol = {start, connect_client, send_job, exchange, vixd_settle};
const struct protocol vixd_worker_protocol = {start_with_workers, connect_client, send_job,
					      exchange, vixd_settle};
