#include "keeper/worker/parser.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "proto/limits.h"

#define BLANKS " \t\r"

enum {
	USUAL_CAPACITY = 64 << 10
};

static const char *const words[] = {
	[MESSAGE_READY] = "ready", [MESSAGE_PROGRESS] = "progress", [MESSAGE_OK] = "ok",
	[MESSAGE_FAIL] = "fail",   [MESSAGE_FATAL] = "fatal",
};

void *parser_space(struct parser *parser, size_t *size)
{
	const size_t held = parser_held(parser);
	/* With a byte to spare, which shows a worker that sends more than it announced. */
	const size_t capacity = MAX(MAX(parser->awaited, held) + 1, (size_t)USUAL_CAPACITY);

	if (parser->start > 0)
		memmove(parser->bytes, parser->bytes + parser->start, held);
	parser->start = 0;
	parser->end = held;
	if (capacity != parser->capacity) {
		char *bytes = realloc(parser->bytes, capacity);

		if (!bytes)
			return NULL;
		parser->bytes = bytes;
		parser->capacity = capacity;
	}
	*size = capacity - held;
	return parser->bytes + held;
}

void parser_commit(struct parser *parser, size_t size)
{
	parser->end += size;
}

void message_blame(const struct message *message, const char *fault, struct problem *problem)
{
	char shown[4 * MAX_LINE_SIZE + 1] = "";
	FILE *stream = fmemopen(shown, sizeof(shown), "w");

	if (stream) {
		text_print_escaped(stream, message->line, message->line_size);
		fclose(stream);
	}
	problem_set(problem, "the worker sent '%s' %s; see vix-worker(7)", shown, fault);
}

static enum message_kind kind_of(const char *word, size_t size)
{
	for (enum message_kind kind = MESSAGE_READY; kind <= MESSAGE_FATAL; kind++)
		if (strlen(words[kind]) == size && memcmp(words[kind], word, size) == 0)
			return kind;
	return MESSAGE_INVALID;
}

/* The line's newline ends every search. Returns what is wrong with the line, or NULL. */
static const char *read_line(struct message *message)
{
	const size_t word_size = strcspn(message->line, BLANKS "\n");
	const char *digits = message->line + word_size + strspn(message->line + word_size, BLANKS);
	const size_t digit_count = strspn(digits, "0123456789");
	const char *rest = digits + digit_count + strspn(digits + digit_count, BLANKS);

	message->kind = kind_of(message->line, word_size);
	if (message->kind == MESSAGE_INVALID)
		return "on descriptor 3, which is no message";
	if (message->kind == MESSAGE_READY)
		return *digits == '\n' ? NULL : "where 'ready' stands alone";
	if (digit_count == 0 || *rest != '\n')
		return "where a size in bytes, and nothing else, follows the word";

	const unsigned long long size = strtoull(digits, NULL, 10);

	_Static_assert(MAX_PAYLOAD_SIZE == 16 << 20, "the text below names it");
	message->body_size = (size_t)size;
	return size <= MAX_PAYLOAD_SIZE ? NULL : "where the limit is 16 MiB";
}

struct message parser_next(struct parser *parser, struct problem *problem)
{
	const size_t held = parser_held(parser);

	if (held == 0)
		return (struct message){.kind = MESSAGE_INCOMPLETE};

	struct message message = {.line = parser->bytes + parser->start,
				  .line_size = MIN(held, (size_t)MAX_LINE_SIZE)};
	const char *newline = memchr(message.line, '\n', message.line_size);
	const char *fault = held < MAX_LINE_SIZE ? NULL : "and more, in a line that is too long";

	if (newline) {
		message.line_size = (size_t)(newline - message.line);
		message.body = newline + 1;
		fault = read_line(&message);
	}
	if (fault) {
		message.kind = MESSAGE_INVALID;
		message_blame(&message, fault, problem);
	} else if (newline) {
		parser->awaited = message.line_size + 1 + message.body_size;
		if (held < parser->awaited) {
			message.kind = MESSAGE_INCOMPLETE;
		} else {
			parser->start += parser->awaited;
			parser->awaited = 0;
		}
	}
	return message;
}

void parser_release(struct parser *parser)
{
	free(parser->bytes);
	*parser = (struct parser){0};
}
