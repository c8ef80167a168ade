/*
 * Redis 7, in RESP 2. Jobs are entries of a stream, which the worker reads as one of a consumer
 * group. The results of `submit` go to a list for each client.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/bench/peer.h"
#include "tests/bench/process.h"
#include "tests/bench/trial.h"

#define NUMBERED_LIST "$12\r\nresults%05" PRIu32 "\r\n"

enum {
	MAX_BATCH = 1024,
	ID_SIZE = 48,
};

struct entry {
	char id[ID_SIZE];
	uint32_t client;
	char *payload;
};

static uint64_t parse_number(const char *line, char type)
{
	if (line[0] != type)
		errx(EXIT_FAILURE, "Redis said \"%s\", which does not begin with %c", line, type);
	return strtoull(line + 1, NULL, 10);
}

/* An integer (':'), or the length of an array ('*') or of a string ('$'). */
static uint64_t read_number(struct link *link, char type)
{
	return parse_number(link_read_line(link), type);
}

static const char *read_string(struct link *link, size_t *size)
{
	*size = read_number(link, '$');
	return link_read(link, *size + 2);
}

static void skip_string(struct link *link)
{
	read_string(link, &(size_t){0});
}

/* Reads the name of a stream or list, and returns how many of its items follow. */
static uint64_t read_batch_start(struct link *link)
{
	expect_count("the parts of a batch", read_number(link, '*'), 2);
	skip_string(link);
	return read_number(link, '*');
}

static void write_string(struct link *link, const void *data, size_t size)
{
	link_print(link, "$%zu\r\n", size);
	link_write(link, data, size);
	link_write(link, "\r\n", 2);
}

static void read_entry(struct link *link, struct entry *entry)
{
	size_t size;

	read_number(link, '*');
	read_number(link, '$');
	snprintf(entry->id, sizeof(entry->id), "%s", link_read_line(link));
	read_number(link, '*');
	skip_string(link);

	const char *payload = read_string(link, &size);

	entry->client = payload_check(payload, size).client;
	if (!entry->payload)
		entry->payload = allocate(size, 1);
	memcpy(entry->payload, payload, size);
}

/* One command for each run of entries from the same client. Returns how many commands. */
static size_t push_results(struct link *link, const struct entry *entries, size_t count,
			   size_t size)
{
	size_t commands = 0;

	for (size_t next = 0, end = 0; next < count; commands++) {
		while (end < count && entries[end].client == entries[next].client)
			end++;
		link_print(link, "*%zu\r\n$5\r\nRPUSH\r\n" NUMBERED_LIST, 2 + end - next,
			   entries[next].client);
		while (next < end)
			write_string(link, entries[next++].payload, size);
	}
	return commands;
}

static size_t acknowledge(struct link *link, const struct entry *entries, size_t count)
{
	link_print(link, "*%zu\r\n$4\r\nXACK\r\n$4\r\njobs\r\n$7\r\nworkers\r\n", 3 + count);
	for (size_t i = 0; i < count; i++)
		write_string(link, entries[i].id, strlen(entries[i].id));
	return 1;
}

/* Each batch is one write: what ends the last jobs, and the request for the next. */
static void work(struct link *link, const struct shape *shape)
{
	static struct entry entries[MAX_BATCH];
	bool durable = shape->verb != VERB_SUBMIT;
	size_t count = 0, commands = 0;

	for (;;) {
		link_print(link,
			   "XREADGROUP GROUP workers one COUNT %d BLOCK 0 %s STREAMS jobs >\r\n",
			   MAX_BATCH, durable ? "" : "NOACK");
		for (; commands > 0; commands--)
			read_number(link, ':');
		peer_count_finished(count);
		expect_count("streams", read_number(link, '*'), 1);
		count = read_batch_start(link);
		if (count == 0 || count > MAX_BATCH)
			errx(EXIT_FAILURE, "Redis sent a batch of %zu", count);
		for (size_t i = 0; i < count; i++)
			read_entry(link, &entries[i]);
		commands = durable ? acknowledge(link, entries, count)
				   : push_results(link, entries, count, shape->payload);
		link_print(link, "XTRIM jobs MINID ~ %s\r\n", entries[count - 1].id);
		commands++;
	}
}

static pid_t start(const struct shape *shape, bool held)
{
	pid_t server =
		peer_start(ARGUMENTS("redis-server", "--port", "0", "--unixsocket", PEER_SOCKET,
				     "--logfile", TRIAL_LOG, "--save", "", "--appendonly",
				     shape->verb == VERB_SUBMIT ? "no" : "yes", "--appendfsync",
				     "always", "--auto-aof-rewrite-percentage", "0"),
			   0);
	struct link *link = link_connect();

	link_print(link, "XGROUP CREATE jobs workers 0 MKSTREAM\r\n");
	read_number(link, '+');
	if (!held)
		peer_start_worker(work, shape);
	return server;
}

static void connect_client(struct client *client)
{
	client->connection = link_connect();
}

static void send_job(struct client *client, const void *payload)
{
	static const char add[] = "*5\r\n$4\r\nXADD\r\n$4\r\njobs\r\n$1\r\n*\r\n$1\r\np\r\n";

	link_write(client->connection, add, strlen(add));
	write_string(client->connection, payload, client->shape->payload);
}

static void collect_results(struct client *client)
{
	struct link *link = client->connection;
	const char *line;
	size_t size;

	link_print(link, "BLMPOP 0 1 results%05" PRIu32 " LEFT COUNT %d\r\n", client->number,
		   MAX_BATCH);
	while (line = link_read_line(link), line[0] == '$') /* the ids of the new jobs */
		link_read_line(link);
	expect_count("the parts of a batch", parse_number(line, '*'), 2);
	skip_string(link);
	for (uint64_t count = read_number(link, '*'); count > 0; count--) {
		const char *payload = read_string(link, &size);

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
		skip_string(client->connection);
		client_accepted(client);
	} while (link_has_input(client->connection));
}

const struct protocol redis_protocol = {start, connect_client, send_job, exchange, peer_settle};
