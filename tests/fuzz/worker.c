/* What a worker sends and prints. It means the same in whatever pieces it comes. */
#include <stdlib.h>
#include <string.h>

#include "keeper/worker/last_words.h"
#include "keeper/worker/parser.h"
#include "proto/limits.h"
#include "tests/fuzz/target.h"

static uint64_t mix(uint64_t digest, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		digest = digest * 31 + (uint8_t)bytes[i];
	return digest;
}

/* Returns false after an invalid message. */
static bool take_messages(struct parser *parser, uint64_t *digest)
{
	struct problem problem;

	for (struct message message;
	     (message = parser_next(parser, &problem)).kind != MESSAGE_INCOMPLETE;) {
		*digest = mix(*digest + message.kind, message.line, message.line_size);
		if (message.kind == MESSAGE_INVALID && strchr(problem.text, '\n'))
			abort();
		if (message.kind == MESSAGE_INVALID)
			return false;
		if (message.line_size >= MAX_LINE_SIZE || message.body_size > MAX_PAYLOAD_SIZE)
			abort();
		*digest = mix(*digest, message.body, message.body_size);
	}
	return true;
}

static uint64_t parse(const uint8_t *data, size_t size, size_t piece)
{
	struct parser parser = {0};
	uint64_t digest = 0;

	for (size_t done = 0, room; done < size && take_messages(&parser, &digest); done += room) {
		void *space = parser_space(&parser, &room);

		if (!space || room == 0)
			abort();
		room = MIN(room, MIN(piece, size - done));
		memcpy(space, data + done, room);
		parser_commit(&parser, room);
		if (done + room == size)
			take_messages(&parser, &digest);
	}
	parser_release(&parser);
	return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct tail printed = {0};

	if (size == 0)
		return 0;
	if (parse(data + 1, size - 1, data[0] + 1U) != parse(data + 1, size - 1, SIZE_MAX))
		abort();
	tail_append(&printed, data, size);
	tail_append(&printed, data, size);
	if (strchr(last_words_of(&printed).text, '\n'))
		abort();
	return 0;
}
