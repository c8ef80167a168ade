/*
 * beanstalkd's text protocol. It has no results: those of `submit` are jobs in the client's tube.
 */
#include <inttypes.h>
#include <string.h>

#include "tests/bench/peer.h"
#include "tests/bench/process.h"
#include "tests/bench/trial.h"

static bool starts_with(const char *line, const char *word)
{
	return strncmp(line, word, strlen(word)) == 0;
}

static void put(struct link *link, const void *payload, size_t size)
{
	link_print(link, "put 0 0 600 %zu\r\n", size);
	link_write(link, payload, size);
	link_write(link, "\r\n", 2);
}

static void expect_line(const char *line, const char *word)
{
	if (!starts_with(line, word))
		errx(EXIT_FAILURE, "beanstalkd said \"%s\", not %s", line, word);
}

/* A reserve that waits holds up all that follows it, so only the first of a batch may wait. */
static void ask_for_jobs(struct link *link, uint64_t count)
{
	static const char reserve_if_ready[] = "reserve-with-timeout 0\r\n";

	link_print(link, "reserve\r\n");
	while (--count > 0)
		link_write(link, reserve_if_ready, strlen(reserve_if_ready));
}

/* Reads up to the answer to a reserve. Returns the job's bytes and has it deleted, or else NULL. */
static const char *take_job(struct link *link, size_t *size, bool as_worker)
{
	const char *line;
	char *rest;

	while (line = link_read_line(link), !starts_with(line, "RESERVED ")) {
		if (starts_with(line, "TIMED_OUT"))
			return NULL;
		if (starts_with(line, "INSERTED ") || starts_with(line, "USING "))
			continue;
		expect_line(line, "DELETED");
		if (as_worker)
			peer_count_finished(1);
	}

	uint64_t id = strtoull(line + strlen("RESERVED "), &rest, 10);

	*size = strtoull(rest, NULL, 10);

	const char *payload = link_read(link, *size + 2);

	link_print(link, "delete %" PRIu64 "\r\n", id);
	return payload;
}

static void answer(struct link *link, uint32_t client, const char *payload, size_t size)
{
	static int64_t tube = -1;

	if (tube != client)
		link_print(link, "use results-%" PRIu32 "\r\n", client);
	tube = client;
	put(link, payload, size);
}

/* An empty reserve costs the server as much as a job, so a batch grows only while it is filled. */
static void work(struct link *link, const struct shape *shape)
{
	for (uint64_t batch = 1;;) {
		uint64_t taken = 0;
		size_t size;

		ask_for_jobs(link, batch);
		for (uint64_t i = 0; i < batch; i++) {
			const char *payload = take_job(link, &size, true);

			if (!payload)
				continue;
			taken++;

			struct stamp stamp = payload_check(payload, size);

			if (shape->verb == VERB_SUBMIT)
				answer(link, stamp.client, payload, size);
		}
		batch = MIN(taken + 1, shape->clients * shape->window);
	}
}

static pid_t start(const struct shape *shape, bool held)
{
	const char *address = "-lunix:" PEER_SOCKET;
	/* Held jobs are weighed, not timed, and a million syncs would take minutes. */
	const char *log = shape->verb == VERB_SUBMIT ? NULL : "-b.";
	pid_t server = peer_start(
		ARGUMENTS("beanstalkd", address, "-z2000000", held ? "-F" : "-f0", log), 0);

	if (!held)
		peer_start_worker(work, shape);
	return server;
}

static void connect_client(struct client *client)
{
	struct link *link = client->connection = link_connect();

	link_print(link, "watch results-%" PRIu32 "\r\nignore default\r\n", client->number);
	expect_line(link_read_line(link), "WATCHING 2");
	expect_line(link_read_line(link), "WATCHING 1");
}

static void send_job(struct client *client, const void *payload)
{
	put(client->connection, payload, client->shape->payload);
}

/* Half of what is in flight, so that the worker has the other half meanwhile. */
static void collect_results(struct client *client)
{
	uint64_t count = (client->sent - client->answered + 1) / 2;
	size_t size;

	ask_for_jobs(client->connection, count);
	while (count-- > 0) {
		const char *payload = take_job(client->connection, &size, false);

		if (payload)
			client_returned(client, payload, size);
	}
}

static void exchange(struct client *client)
{
	if (client->shape->verb == VERB_SUBMIT) {
		collect_results(client);
		return;
	}
	do {
		expect_line(link_read_line(client->connection), "INSERTED ");
		client_accepted(client);
	} while (link_has_input(client->connection));
}

const struct protocol beanstalk_protocol = {start, connect_client, send_job, exchange, peer_settle};
