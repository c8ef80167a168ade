#include "jobs/requests/event_ring.h"

#include <stdlib.h>
#include <string.h>

#include "proto/bytes.h"

bool event_ring_open(struct event_ring *ring)
{
	ring->slots = calloc(MAX_KEPT_EVENTS, sizeof(struct event *));
	return ring->slots != NULL;
}

size_t event_size(const struct event *event)
{
	return sizeof(*event) + event->job.label.len + event->job.key.len + event->text.len +
	       event->ended.len;
}

static void drop_oldest(struct event_ring *ring)
{
	struct event *oldest = ring->slots[ring->first++ % MAX_KEPT_EVENTS];

	ring->size -= event_size(oldest);
	free(oldest);
}

static void drop_all(struct event_ring *ring)
{
	while (ring->first < ring->end)
		drop_oldest(ring);
}

void event_ring_close(struct event_ring *ring)
{
	drop_all(ring);
	free(ring->slots);
	*ring = (struct event_ring){0};
}

/* Returns the end of the copy. */
static uint8_t *move_to(uint8_t *place, ProtobufCBinaryData *bytes)
{
	if (bytes->len > 0)
		bytes->data = memcpy(place, bytes->data, bytes->len);
	return place + bytes->len;
}

static struct event *copy_event(const struct event *event, const Vix__Attempt *ended)
{
	struct event *copy =
		malloc(event_size(event) + (ended ? vix__attempt__get_packed_size(ended) : 0));

	if (!copy)
		return NULL;
	*copy = *event;

	uint8_t *end = move_to((uint8_t *)(copy + 1), &copy->job.label);

	end = move_to(end, &copy->job.key);
	end = move_to(end, &copy->text);
	if (ended)
		copy->ended = bytes_of(end, vix__attempt__pack(ended, end));
	return copy;
}

void event_ring_add(struct event_ring *ring, const struct event *event, const Vix__Attempt *ended)
{
	struct event *copy = copy_event(event, ended);

	if (!copy) {
		drop_all(ring);
		ring->first = ++ring->end;
		return;
	}
	ring->size += event_size(copy);
	while (ring->end - ring->first == MAX_KEPT_EVENTS ||
	       (ring->size > MAX_KEPT_EVENTS_SIZE && ring->first < ring->end))
		drop_oldest(ring);
	ring->slots[ring->end++ % MAX_KEPT_EVENTS] = copy;
}

const struct event *event_ring_get(const struct event_ring *ring, uint64_t position)
{
	return ring->slots[position % MAX_KEPT_EVENTS];
}
