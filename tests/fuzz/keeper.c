/* What a keeper and a daemon read from each other. The first byte says which the rest is. */
#include <assert.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "keeper/process/invocation.h"
#include "keeper/process/link.h"
#include "keeper/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_order(const Keeper__Order *order, struct arena *arena)
{
	struct invocation invocation;
	size_t arguments = 0;
	size_t ids = 0;

	if (!invocation_build(&invocation, order, arena))
		return;
	while (invocation.arguments[arguments])
		arguments++;
	for (char **entry = invocation.environment; *entry; entry++)
		ids += strncmp(*entry, JOB_ID_VARIABLE "=", sizeof(JOB_ID_VARIABLE)) == 0;
	assert(arguments == order->n_launcher + order->command->n_arguments);
	assert(*invocation.directory && (order->hire || ids == 1));
}

static void read_requests(const uint8_t *data, size_t size, struct arena *arena)
{
	CLEANUP(link_close) struct link link = {.socket = -1};
	Keeper__Request *request;

	for (size_t room; size > 0; data += room, size -= room) {
		void *space = frame_input_space(&link.input, &room);

		assert(space);
		room = MIN(room, size);
		memcpy(space, data, room);
		frame_input_commit(&link.input, room);
		do {
			if (!link_next(&link, arena, &request))
				return;
			if (request && request->kind_case == KEEPER__REQUEST__KIND_ORDER)
				check_order(request->order, arena);
		} while (request);
	}
}

static void read_report(const uint8_t *data, size_t size, struct arena *arena)
{
	const Keeper__Report *report = keeper__report__unpack(&arena->allocator, size, data);

	/* The daemon relies on a member of the oneof being there. */
	if (report && report->kind_case == KEEPER__REPORT__KIND_HELLO)
		assert(report->hello);
	if (report && report->kind_case == KEEPER__REPORT__KIND_ENDED)
		assert(report->ended);
}

static void read_record_file(const uint8_t *data, size_t size, struct arena *arena)
{
	Keeper__Record *record = NULL;
	enum record_state state = record_parse(data, size, arena, &record);

	assert((state == RECORD_VALID) == (record != NULL) &&
	       (state == RECORD_EMPTY) == (size == 0));
	assert(!record || !record->result || result_is_final(record->result));
}

/* A fuzzer would hardly ever hit a checksum, so here the input is a message that gets one. */
static void read_record_message(const uint8_t *data, size_t size, struct arena *arena)
{
	const Keeper__Record *record = keeper__record__unpack(&arena->allocator, size, data);
	CLEANUP(close_scoped) int file = memfd_create("record", MFD_CLOEXEC);
	uint8_t block[RECORD_SIZE];

	if (!record || !record_write(file, record))
		return;

	ssize_t written = read(file, block, sizeof(block));

	assert(written > 0);
	read_record_file(block, (size_t)written, arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static void (*const readers[])(const uint8_t *, size_t, struct arena *) = {
		read_requests,
		read_report,
		read_record_file,
		read_record_message,
	};
	CLEANUP(arena_release) struct arena arena;

	arena_init(&arena, KEEPER_UNPACK_BUDGET);
	if (size > 0)
		readers[data[0] % ARRAY_LENGTH(readers)](data + 1, size - 1, &arena);
	return 0;
}
