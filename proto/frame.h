/*
 * A frame is a length of four bytes, most significant first, and a message of that length.
 * These buffers do no I/O themselves. Each starts zeroed, and holds no memory until it is used.
 */
#ifndef PROTO_FRAME_H
#define PROTO_FRAME_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	FRAME_PREFIX_SIZE = 4
};

/* Bytes on their way through: those from start to end are held. */
struct frame_window {
	uint8_t *data;
	size_t capacity;
	size_t start;
	size_t end;
	uint64_t offset;      /* of data[start] in the stream */
	size_t kept_capacity; /* when empty; its owner may raise this above a batch */
	unsigned light_uses;  /* in a row, that needed little of the capacity */
};

struct frame_input {
	struct frame_window window;
	bool filled; /* the last read took all the space it was given */
};

struct frame_output {
	struct frame_window window;
};

struct frame {
	const uint8_t *data; /* the message; valid until the next frame_input_next or _space */
	size_t size;
	uint64_t offset; /* of the prefix in the stream */
};

enum frame_status {
	FRAME_READY,
	FRAME_INCOMPLETE,
	FRAME_TOO_LARGE, /* past MAX_FRAME_SIZE: only size and offset are set */
};

/* Where to read to, and at most how much. NULL if there is no memory. */
void *frame_input_space(struct frame_input *input, size_t *size);

/* Notes that so many bytes were read into the space. */
void frame_input_commit(struct frame_input *input, size_t size);

/* Takes the next frame. Spare memory is given back when nothing is left. */
enum frame_status frame_input_next(struct frame_input *input, struct frame *frame);

/* Whether the bytes that are held begin with a frame that has not arrived in full. */
bool frame_input_is_partial(const struct frame_input *input);

/* The offset in the stream of the next byte to be read. */
static inline uint64_t frame_input_received(const struct frame_input *input)
{
	return input->window.offset + (input->window.end - input->window.start);
}

/* Frees the memory, and leaves an empty buffer at the start of a stream. */
void frame_input_release(struct frame_input *input);

/* Fails with errno ENOMEM, or EMSGSIZE past MAX_FRAME_SIZE, and then adds nothing. */
bool frame_output_append(struct frame_output *output, const ProtobufCMessage *message);

/* Adds a frame whose message the caller writes, to the address returned. Fails in the same way. */
uint8_t *frame_output_reserve(struct frame_output *output, size_t size);

/* The bytes that are yet to be written. */
static inline size_t frame_output_pending(const struct frame_output *output)
{
	return output->window.end - output->window.start;
}

static inline const void *frame_output_data(const struct frame_output *output)
{
	return output->window.data + output->window.start;
}

/* The offset in the stream of the next byte to be written. */
static inline uint64_t frame_output_sent(const struct frame_output *output)
{
	return output->window.offset;
}

/* Notes that so many bytes were written. Spare memory is given back when nothing is left. */
void frame_output_consume(struct frame_output *output, size_t size);

void frame_output_release(struct frame_output *output);

#endif
