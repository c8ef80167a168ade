#include "jobs/model/history.h"

#include <stdlib.h>

#include "base/macros.h"
#include "proto/bytes.h"

enum {
	WALK_STEP = 16384
};

static struct history_slot *slot_at(const struct history *history, size_t age)
{
	const size_t behind = age + 1;

	return &history->slots[behind <= history->next
				       ? history->next - behind
				       : history->next + history->capacity - behind];
}

/* The hash is the id modulo the largest power of two that fits in the ring. */
static uint64_t *head_of(const struct history *history, uint64_t id)
{
	return &history->slots[id & (INT64_MAX >> __builtin_clzll(history->capacity))].head;
}

static void erase(struct past_call *call)
{
	free(call->description.data);
	free(call->error);
	*call = (struct past_call){0};
}

/* A shallow copy, over the oldest call if the ring is full. */
static struct past_call *append(struct history *history, const struct past_call *call)
{
	struct history_slot *slot = &history->slots[history->next];
	uint64_t *head = head_of(history, call->id);

	if (history->length == history->capacity)
		erase(&slot->call);
	else
		history->length++;
	if (++history->next == history->capacity)
		history->next = 0;
	slot->call = *call;
	slot->older = *head;
	*head = ++history->added;
	return &slot->call;
}

void history_resize(struct history *history, struct history_slot *slots, size_t capacity)
{
	struct history resized = {
		.slots = slots,
		.capacity = capacity,
		.added = history->added -
			 MIN(history->length, capacity), /* calls keep their numbers */
	};

	if (capacity == history->capacity) {
		free(slots);
		return;
	}
	for (size_t age = history->length; age-- > 0;) {
		if (age < capacity)
			append(&resized, &slot_at(history, age)->call);
		else
			erase(&slot_at(history, age)->call);
	}
	free(history->slots);
	*history = resized;
}

void history_add(struct history *history, const struct past_call *call)
{
	if (history->capacity == 0)
		return;

	struct past_call *copy = append(history, call);
	const size_t size = call->description.len;
	void *description = size > 0 ? malloc(size) : NULL;

	copy->error = call->error ? strdup(call->error) : NULL;
	copy->description = bytes_of(description, description ? size : 0);
	if (description)
		memcpy(description, call->description.data, size);
}

const struct past_call *history_at(const struct history *history, size_t age)
{
	const struct past_call *call = &slot_at(history, age)->call;

	return call->id ? call : NULL;
}

static uint64_t oldest_number(const struct history *history)
{
	return history->added - history->length + 1;
}

struct history_walk history_walk_begin(const struct history *history, bool newest_first)
{
	return (struct history_walk){oldest_number(history), history->added, newest_first, 0};
}

const struct past_call *history_walk_next(const struct history *history, struct history_walk *walk)
{
	walk->oldest = MAX(walk->oldest, oldest_number(history));
	while (!history_walk_is_over(walk) && walk->passed++ < WALK_STEP) {
		const uint64_t number = walk->newest_first ? walk->newest-- : walk->oldest++;
		const struct past_call *call =
			history_at(history, (size_t)(history->added - number));

		if (call)
			return call;
	}
	walk->passed = 0;
	return NULL;
}

static struct past_call *find(const struct history *history, uint64_t id)
{
	uint64_t number = history->length > 0 ? *head_of(history, id) : 0;

	while (history->added - number < history->length) {
		struct history_slot *slot = slot_at(history, (size_t)(history->added - number));

		if (slot->call.id == id)
			return &slot->call;
		number = slot->older;
	}
	return NULL;
}

const struct past_call *history_find(const struct history *history, uint64_t id)
{
	return id ? find(history, id) : NULL;
}

uint64_t history_forget(struct history *history, uint64_t id)
{
	uint64_t count = 0;

	if (id) {
		struct past_call *call = find(history, id);

		if (call)
			erase(call);
		return call != NULL;
	}
	for (size_t age = 0; age < history->length; age++) {
		struct past_call *call = &slot_at(history, age)->call;

		if (call->id) {
			erase(call);
			count++;
		}
	}
	history->length = history->next = 0;
	return count;
}
