/* Each client is a thread with a connection of its own, and blocks while it waits for answers. */
#include "tests/bench/load.h"

#include <pthread.h>
#include <string.h>

#include "tests/bench/process.h"
#include "tests/bench/statistics.h"
#include "tests/bench/trial.h"

enum {
	MAX_LATENCIES = 1 << 22, /* of all clients together */
};

struct load {
	const struct protocol *protocol;
	const struct shape *shape;
	struct driver *drivers;
	pthread_barrier_t gate; /* passed when all have connected, and again to begin */
	int64_t deadline;
};

struct driver {
	struct client client;
	struct load *load;
	pthread_t thread;
	unsigned char *payload;
	uint64_t quota;
	double *latencies; /* kept only with one request in flight */
	size_t latency_count;
	size_t latency_room;
} __attribute__((aligned(128))); /* so that no two share a cache line */

static unsigned char *pattern;
static size_t pattern_size;

static void make_pattern(size_t size)
{
	pattern = allocate(size, 1);
	pattern_size = size;
	for (size_t i = 0; i < size; i++)
		pattern[i] = (unsigned char)(i % 251);
}

struct stamp payload_check(const void *payload, size_t size)
{
	struct stamp stamp = {0};
	size_t head = MIN(size, sizeof(stamp));

	expect_count("bytes in a payload", size, pattern_size);
	if (size == 0)
		return stamp;
	if (memcmp((const char *)payload + head, pattern + head, size - head) != 0)
		errx(EXIT_FAILURE, "a payload was changed");
	memcpy(&stamp, payload, head);
	return stamp;
}

void client_returned(struct client *client, const void *payload, size_t size)
{
	struct stamp stamp = payload_check(payload, size);

	if (size >= sizeof(stamp)) {
		expect_count("the client of an answer", stamp.client, client->number);
		client->serials -= stamp.serial;
	}
	client->answered++;
}

void client_accepted(struct client *client)
{
	client->answered++;
}

static void send_job(struct driver *driver)
{
	struct client *client = &driver->client;
	const struct shape *shape = client->shape;
	struct stamp stamp = {client->number, (uint32_t)++client->sent, shape->task};

	if (shape->payload >= sizeof(stamp)) {
		memcpy(driver->payload, &stamp, sizeof(stamp));
		if (shape->verb == VERB_SUBMIT)
			client->serials += stamp.serial;
	}
	driver->load->protocol->send(client, driver->payload);
}

static void keep_window_full(struct driver *driver)
{
	struct client *client = &driver->client;
	int64_t now = clock_monotonic();

	while (client->answered < driver->quota) {
		int64_t start = now;

		while (client->sent < MIN(driver->quota, client->answered + client->shape->window))
			send_job(driver);
		for (uint64_t before = client->answered; client->answered == before;)
			driver->load->protocol->exchange(client);
		now = clock_monotonic();
		if (driver->latency_count < driver->latency_room)
			driver->latencies[driver->latency_count++] = (double)(now - start);
		if (now >= driver->load->deadline)
			driver->quota = client->sent;
	}
	expect_count("answers", client->answered, client->sent);
	expect_count("the sum of the serials that did not come back", client->serials, 0);
}

static void *drive(void *argument)
{
	struct driver *driver = argument;

	driver->load->protocol->connect(&driver->client);
	pthread_barrier_wait(&driver->load->gate);
	pthread_barrier_wait(&driver->load->gate);
	keep_window_full(driver);
	return NULL;
}

static void start_driver(struct load *load, uint32_t number)
{
	const struct shape *shape = load->shape;
	struct driver *driver = &load->drivers[number];

	*driver = (struct driver){
		.client = {.shape = shape, .number = number},
		.load = load,
		.payload = memcpy(allocate(shape->payload, 1), pattern, shape->payload),
		.quota = shape->jobs ? (shape->jobs + number) / shape->clients : UINT64_MAX,
		.latency_room = shape->window == 1 ? MAX_LATENCIES / shape->clients : 0,
	};
	driver->latencies = allocate(driver->latency_room, sizeof(double));
	if (pthread_create(&driver->thread, NULL, drive, driver) != 0)
		errx(EXIT_FAILURE, "cannot start a client");
}

static void load_connect(struct load *load)
{
	uint64_t clients = load->shape->clients;

	load->drivers = aligned_alloc(_Alignof(struct driver), clients * sizeof(struct driver));
	if (!load->drivers || pthread_barrier_init(&load->gate, NULL, (unsigned)clients + 1) != 0)
		errx(EXIT_FAILURE, "no memory for the clients");
	for (uint32_t number = 0; number < clients; number++)
		start_driver(load, number);
	pthread_barrier_wait(&load->gate);
}

/* Returns the number of jobs, once each has been answered. */
static uint64_t load_run(struct load *load, int64_t duration)
{
	uint64_t jobs = 0;

	load->deadline = clock_add(clock_monotonic(), duration);
	pthread_barrier_wait(&load->gate);
	for (size_t i = 0; i < load->shape->clients; i++) {
		pthread_join(load->drivers[i].thread, NULL);
		jobs += load->drivers[i].client.answered;
	}
	return jobs;
}

static void record_latencies(const struct load *load)
{
	double *all = allocate(MAX_LATENCIES, sizeof(*all));
	size_t count = 0;

	for (size_t i = 0; i < load->shape->clients; i++) {
		const struct driver *driver = &load->drivers[i];

		memcpy(all + count, driver->latencies, driver->latency_count * sizeof(*all));
		count += driver->latency_count;
	}
	record("p50", UNIT_NANOSECONDS, percentile(all, count, 50));
	record("p99", UNIT_NANOSECONDS, percentile(all, count, 99));
	free(all);
}

void measure_calls(const struct system *system, const struct shape *shape)
{
	struct load load = {.protocol = system->protocol, .shape = shape};

	make_pattern(shape->payload);
	load.protocol->start(shape, false);
	load_connect(&load);

	struct stopwatch stopwatch = stopwatch_start();
	uint64_t jobs = load_run(&load, shape->duration);

	load.protocol->settle(jobs);
	stopwatch_record(stopwatch, jobs);
	if (shape->window == 1)
		record_latencies(&load);
}

pid_t load_backlog(const struct protocol *protocol, const struct shape *shape)
{
	struct load load = {.protocol = protocol, .shape = shape};

	make_pattern(shape->payload);

	pid_t server = protocol->start(shape, true);

	load_connect(&load);

	double before = (double)process_resident_bytes(server);
	double jobs = (double)load_run(&load, FOREVER);

	record("memory/job", UNIT_BYTES, ((double)process_resident_bytes(server) - before) / jobs);
	protocol->settle(0);
	return server;
}

void measure_memory(const struct system *system, const struct shape *shape)
{
	load_backlog(system->protocol, shape);
}
