/*
 * The input is all that a daemon says to a client with one request of each kind in flight. Every
 * future must end exactly once, and hold what the header says that it holds.
 */
#include <err.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <vix/client.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "proto/address.h"
#include "tests/fuzz/target.h"

static char directory[] = "/tmp/vixd-fuzz-XXXXXX";
static char path[sizeof(directory) + sizeof("/socket")];
static volatile size_t sink; /* keeps the reads below from being optimised away */
static int64_t skipped_time;

WRAP(clock_gettime);
WRAP(ppoll);

int wrapped_clock_gettime(clockid_t clock, struct timespec *time)
{
	if (real_clock_gettime(clock, time) < 0)
		return -1;
	*time = clock_timespec(time->tv_sec * SECOND + time->tv_nsec + skipped_time);
	return 0;
}

/* The input has all been sent, so a sleep is skipped, and one with no timeout would be a hang. */
int wrapped_ppoll(struct pollfd *polled, nfds_t count, const struct timespec *timeout,
		  const sigset_t *mask)
{
	const int ready = real_ppoll(polled, count, &(struct timespec){0}, mask);

	if (ready != 0)
		return ready;
	if (!timeout)
		abort();
	skipped_time += timeout->tv_sec * SECOND + timeout->tv_nsec;
	return 0;
}

static void remove_socket(void)
{
	unlink(path);
	rmdir(directory);
}

static int make_listener(void)
{
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct problem problem;

	if (listener < 0 || !mkdtemp(directory))
		err(EXIT_FAILURE, "cannot make a socket");
	snprintf(path, sizeof(path), "%s/socket", directory);
	atexit(remove_socket);
	if (!address_bind(listener, path, &problem) || listen(listener, SOMAXCONN) < 0)
		err(EXIT_FAILURE, "%s", path);
	return listener;
}

static void read_texts(const char *const *texts)
{
	while (*texts)
		sink += strlen(*texts++);
}

static void read_bytes(struct vixc_bytes bytes)
{
	sink += memchr(bytes.data, 0xff, bytes.size) != NULL;
}

static void read_status(const struct vixc_status *status)
{
	read_texts(status->arguments);
	sink += strlen(status->queue) + strlen(status->handler) + strlen(status->directory) +
		strlen(status->options.label) + strlen(status->error) + strlen(status->reason) +
		strlen(vixc_state_name(status->state).text) +
		strlen(vixc_verb_name(status->verb).text);
	for (size_t i = 0; i < status->attempts_listed; i++)
		sink += strlen(status->attempts[i].error) + strlen(status->attempts[i].note);
	for (size_t i = 0; i < status->options.after_count; i++)
		sink += status->options.after[i];
}

static void read_histogram(const struct vixc_histogram *histogram)
{
	for (size_t i = 0; i < histogram->bucket_count; i++)
		sink += histogram->counts[i] + (i > 0 && histogram->bounds[i - 1]);
}

static void read_reply(void *context UNUSED, const struct vixc_reply *reply)
{
	sink += strlen(reply->error.message);
	read_bytes(reply->payload);
	if (reply->status)
		read_status(reply->status);
	if (reply->output) {
		read_bytes(reply->output->out.bytes);
		read_bytes(reply->output->err.bytes);
	}
	for (size_t i = 0; reply->page && i < reply->page->count; i++)
		read_status(&reply->page->jobs[i]);
	for (size_t i = 0; reply->tally && i < reply->tally->refusal_count; i++)
		sink += strlen(reply->tally->refusals[i].message);
	for (size_t i = 0; reply->queues && i < reply->queues->count; i++)
		read_texts(reply->queues->items[i].launcher);
	for (size_t i = 0; reply->handlers && i < reply->handlers->count; i++)
		sink += strlen(reply->handlers->items[i].description);
	if (reply->metrics)
		read_histogram(&reply->metrics->wait_time);
}

static void note_end(void *ended, const struct vixc_reply *reply)
{
	int code = vixc_exit_code(reply);
	bool is_bad = reply->error.code != VIXC_OK || reply->state > VIXC_STATE_COMPLETED;

	read_reply(NULL, reply);
	if (code > UINT8_MAX || is_bad != (code != 0))
		abort();
	++*(size_t *)ended;
}

/* They get the tags from 1, in this order. */
static size_t make_requests(struct vixc_client *client, size_t *ended)
{
	static const char *const words[] = {"true", NULL};
	static const struct vixc_options report = {.report = true};
	static const uint64_t id = 1;
	struct vixc_future *futures[16];
	size_t count = 0;

	futures[count++] = vixc_logs(client, &(struct vixc_log_query){.id = id, .follow = true});
	futures[count++] = vixc_handle(client, &(struct vixc_job){"echo", .options = &report});
	vixc_on_progress(futures[0], read_reply, NULL);
	vixc_on_progress(futures[1], read_reply, NULL);
	futures[count++] = vixc_post(client, &(struct vixc_job){.handler = "echo"});
	futures[count++] = vixc_submit(client, &(struct vixc_job){.handler = "echo"});
	futures[count++] = vixc_wait(client, &id, 1, VIXC_SECOND);
	futures[count++] = vixc_cancel(client, &id, 1, false);
	futures[count++] = vixc_list(client, NULL);
	futures[count++] = vixc_get_queues(client);
	futures[count++] = vixc_get_handlers(client);
	futures[count++] = vixc_get_metrics(client);
	futures[count++] = vixc_shutdown(client, NULL);
	futures[count++] = vixc_submit(client, &(struct vixc_job){.arguments = words});
	for (size_t i = 0; i < count; i++)
		vixc_then(futures[i], note_end, ended);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int listener = -1;
	size_t ended = 0;

	skipped_time = 0;
	if (listener < 0)
		listener = make_listener();

	/* With no patience, the end of the input ends the requests that would resume too. */
	struct vixc_client *client = vixc_open(&(struct vixc_config){path, .patience = 1});
	size_t count = make_requests(client, &ended);
	CLEANUP(close_scoped) int peer = accept4(listener, NULL, NULL, SOCK_NONBLOCK);

	if (peer < 0 || send(peer, data, size, 0) < 0 || shutdown(peer, SHUT_WR) < 0)
		err(EXIT_FAILURE, "cannot play the daemon");
	while (vixc_pending(client) > 0)
		vixc_process(client, VIXC_FOREVER);
	vixc_close(client);
	if (ended != count)
		abort();
	/* The client may have connected again. */
	for (int stale; (stale = accept(listener, NULL, NULL)) >= 0;)
		close(stale);
	return 0;
}
