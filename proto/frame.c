#include "proto/frame.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "proto/limits.h"

enum {
	SMALLEST_CAPACITY = 1 << 10,
	BUSY_CAPACITY = 64 << 10, /* enough for a batch; also what an empty buffer may keep */
	MAX_LIGHT_USES = 16,
};

static size_t window_size(const struct frame_window *window)
{
	return window->end - window->start;
}

static void window_compact(struct frame_window *window)
{
	if (window->start == 0)
		return;
	memmove(window->data, window->data + window->start, window_size(window));
	window->end -= window->start;
	window->start = 0;
}

static bool window_resize(struct frame_window *window, size_t capacity)
{
	uint8_t *data = realloc(window->data, capacity);

	if (!data)
		return false;
	window->data = data;
	window->capacity = capacity;
	return true;
}

static void window_advance(struct frame_window *window, size_t size)
{
	window->start += size;
	window->offset += size;
}

/* Rewinds an empty window, and frees it if it is huge or has long been far too large. */
static void window_trim(struct frame_window *window)
{
	if (window->end == 0 || window_size(window) > 0)
		return;

	bool oversized =
		window->capacity > SMALLEST_CAPACITY && window->end < window->capacity / 16;

	window->light_uses = oversized ? window->light_uses + 1 : 0;
	if (window->capacity > MAX(window->kept_capacity, (size_t)BUSY_CAPACITY) ||
	    window->light_uses > MAX_LIGHT_USES) {
		free(window->data);
		window->data = NULL;
		window->capacity = 0;
	}
	window->start = window->end = 0;
}

/* The size, with its prefix, of the first frame held, as far as that is known. */
static size_t first_frame_size(const struct frame_window *window)
{
	uint32_t prefix;

	if (window_size(window) < FRAME_PREFIX_SIZE)
		return FRAME_PREFIX_SIZE;
	memcpy(&prefix, window->data + window->start, sizeof(prefix));
	return MIN((size_t)be32toh(prefix), SIZE_MAX - FRAME_PREFIX_SIZE) + FRAME_PREFIX_SIZE;
}

/* A prefix alone earns no memory: the buffer grows only after bytes have filled it. */
static size_t wanted_capacity(const struct frame_input *input)
{
	const struct frame_window *window = &input->window;
	size_t needed = first_frame_size(window);
	size_t grown = MAX(window->capacity * 4, (size_t)SMALLEST_CAPACITY);

	if (window->capacity < BUSY_CAPACITY && (input->filled || window->capacity == 0))
		return MIN(grown, (size_t)BUSY_CAPACITY);
	if (window->end < window->capacity)
		return window->capacity;
	return needed > window->capacity ? MIN(grown, needed) : window->capacity * 2;
}

void *frame_input_space(struct frame_input *input, size_t *size)
{
	struct frame_window *window = &input->window;

	window_compact(window);

	size_t capacity = wanted_capacity(input);

	if (capacity != window->capacity && !window_resize(window, capacity))
		return NULL;
	input->filled = false;
	*size = window->capacity - window->end;
	return window->data + window->end;
}

void frame_input_commit(struct frame_input *input, size_t size)
{
	input->window.end += size;
	input->filled = input->window.end == input->window.capacity;
}

enum frame_status frame_input_next(struct frame_input *input, struct frame *frame)
{
	struct frame_window *window = &input->window;
	size_t size = first_frame_size(window);

	*frame = (struct frame){.size = size - FRAME_PREFIX_SIZE, .offset = window->offset};
	if (frame->size > MAX_FRAME_SIZE)
		return FRAME_TOO_LARGE;
	if (size > window_size(window)) {
		window_trim(window);
		return FRAME_INCOMPLETE;
	}
	frame->data = window->data + window->start + FRAME_PREFIX_SIZE;
	window_advance(window, size);
	return FRAME_READY;
}

bool frame_input_is_partial(const struct frame_input *input)
{
	size_t held = window_size(&input->window);

	return held > 0 && held < first_frame_size(&input->window);
}

void frame_input_release(struct frame_input *input)
{
	free(input->window.data);
	*input = (struct frame_input){0};
}

/* Bytes move only when as many have left, so a slow reader costs linear time. */
static bool window_make_room(struct frame_window *window, size_t size)
{
	if (window->start >= window_size(window))
		window_compact(window);
	if (size <= window->capacity - window->end)
		return true;

	size_t doubled = MAX(window->capacity * 2, (size_t)SMALLEST_CAPACITY);

	return window_resize(window, MAX(doubled, window->end + size));
}

uint8_t *frame_output_reserve(struct frame_output *output, size_t size)
{
	struct frame_window *window = &output->window;
	size_t total = FRAME_PREFIX_SIZE + size;
	uint32_t prefix = htobe32((uint32_t)size);

	if (size > MAX_FRAME_SIZE) {
		errno = EMSGSIZE;
		return NULL;
	}
	if (total > window->capacity - window->end && !window_make_room(window, total))
		return NULL;

	uint8_t *frame = window->data + window->end;

	memcpy(frame, &prefix, sizeof(prefix));
	window->end += total;
	return frame + FRAME_PREFIX_SIZE;
}

bool frame_output_append(struct frame_output *output, const ProtobufCMessage *message)
{
	uint8_t *space = frame_output_reserve(output, protobuf_c_message_get_packed_size(message));

	if (!space)
		return false;
	protobuf_c_message_pack(message, space);
	return true;
}

void frame_output_consume(struct frame_output *output, size_t size)
{
	window_advance(&output->window, size);
	window_trim(&output->window);
}

void frame_output_release(struct frame_output *output)
{
	free(output->window.data);
	*output = (struct frame_output){0};
}
