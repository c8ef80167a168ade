/* Cuts what a worker sends into the messages of vix-worker(7). It does no I/O itself. */
#ifndef KEEPER_WORKER_PARSER_H
#define KEEPER_WORKER_PARSER_H

#include <stddef.h>

#include "base/problem.h"

enum {
	MAX_LINE_SIZE = 128 /* with its newline */
};

enum message_kind {
	MESSAGE_INCOMPLETE,
	MESSAGE_INVALID, /* and so is all that follows */
	MESSAGE_READY,
	MESSAGE_PROGRESS,
	MESSAGE_OK,
	MESSAGE_FAIL,
	MESSAGE_FATAL,
};

/* It lies in the parser, until the next parser_space or parser_release. */
struct message {
	enum message_kind kind;
	const char *line; /* without its newline; as far as it has come */
	size_t line_size;
	const char *body;
	size_t body_size;
};

/* It starts zeroed. */
struct parser {
	char *bytes;
	size_t capacity;
	size_t start, end; /* of what has not been taken */
	size_t awaited;	   /* the size of the message at `start`, if its line has come */
};

/* Where to read to, and at most how much. NULL if there is no memory. */
void *parser_space(struct parser *parser, size_t *size);
void parser_commit(struct parser *parser, size_t size);

/* Takes the next message. The problem says what is wrong with an invalid one. */
struct message parser_next(struct parser *parser, struct problem *problem);

/* Says that the worker has sent this line, and then what was wrong with that. */
void message_blame(const struct message *message, const char *fault, struct problem *problem);

static inline size_t parser_held(const struct parser *parser)
{
	return parser->end - parser->start;
}

void parser_release(struct parser *parser);

#endif
