/* gearmand's binary protocol. It stores nothing, so it serves `submit` alone. */
#include <arpa/inet.h>
#include <string.h>

#include "tests/bench/peer.h"
#include "tests/bench/process.h"
#include "tests/bench/trial.h"

enum packet_type {
	CAN_DO = 1,
	PRE_SLEEP = 4,
	NOOP = 6,
	SUBMIT_JOB = 7,
	JOB_CREATED = 8,
	GRAB_JOB = 9,
	NO_JOB = 10,
	JOB_ASSIGN = 11,
	WORK_COMPLETE = 13,
};

struct header {
	char magic[4];
	uint32_t type;
	uint32_t size;
};

/* The body is fields that each end with a NUL, and then the payload. */
struct packet {
	enum packet_type type;
	const char *body;
	size_t size;
};

static void write_header(struct link *link, enum packet_type type, size_t size)
{
	struct header header = {{0, 'R', 'E', 'Q'}, htonl(type), htonl((uint32_t)size)};

	link_write(link, &header, sizeof(header));
}

static struct packet read_packet(struct link *link)
{
	struct header header;

	memcpy(&header, link_read(link, sizeof(header)), sizeof(header));
	return (struct packet){ntohl(header.type), link_read(link, ntohl(header.size)),
			       ntohl(header.size)};
}

/* Returns the size of the field, with its NUL. */
static size_t skip_field(struct packet *packet)
{
	size_t size = strnlen(packet->body, packet->size) + 1;

	if (size > packet->size)
		errx(EXIT_FAILURE, "gearmand sent a packet that lacks a field");
	packet->body += size;
	packet->size -= size;
	return size;
}

static void complete(struct link *link, struct packet job)
{
	const char *handle = job.body;
	size_t handle_size = skip_field(&job);

	skip_field(&job);
	write_header(link, WORK_COMPLETE, handle_size + job.size);
	link_write(link, handle, handle_size);
	link_write(link, job.body, job.size);
	peer_count_finished(1);
}

/* A worker that goes to sleep while there are jobs is woken at once, so it need not ask first. */
static void grab(struct link *link, uint64_t jobs)
{
	while (jobs-- > 0)
		write_header(link, GRAB_JOB, 0);
	write_header(link, PRE_SLEEP, 0);
}

static void work(struct link *link, const struct shape *shape)
{
	write_header(link, CAN_DO, strlen("echo"));
	link_print(link, "echo");
	grab(link, 0);
	for (;;) {
		struct packet packet = read_packet(link);

		if (packet.type == JOB_ASSIGN)
			complete(link, packet);
		else if (packet.type == NOOP)
			grab(link, shape->clients * shape->window);
		else
			expect_count("the type of a packet", packet.type, NO_JOB);
	}
}

static pid_t start(const struct shape *shape, bool held)
{
	if (held || shape->verb != VERB_SUBMIT)
		errx(EXIT_FAILURE, "gearmand serves only submit");

	uint16_t port = peer_free_port();
	pid_t server =
		peer_start(ARGUMENTS("gearmand", "--config-file=/dev/null", "--threads=0",
				     "--listen=127.0.0.1", formatted("--port=%u", port),
				     "--backlog=4096", "--log-file=stderr", "--pid-file=pid"),
			   port);

	peer_start_worker(work, shape);
	return server;
}

static void connect_client(struct client *client)
{
	client->connection = link_connect();
}

static void send_job(struct client *client, const void *payload)
{
	static const char fields[] = "echo\0"; /* and no unique id */

	write_header(client->connection, SUBMIT_JOB, sizeof(fields) + client->shape->payload);
	link_write(client->connection, fields, sizeof(fields));
	link_write(client->connection, payload, client->shape->payload);
}

static void exchange(struct client *client)
{
	do {
		struct packet packet = read_packet(client->connection);

		if (packet.type == JOB_CREATED)
			continue;
		expect_count("the type of a packet", packet.type, WORK_COMPLETE);
		skip_field(&packet);
		client_returned(client, packet.body, packet.size);
	} while (link_has_input(client->connection));
}

const struct protocol gearman_protocol = {start, connect_client, send_job, exchange, peer_settle};
