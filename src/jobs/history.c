#include "jobs/history.h"

#include <stdlib.h>
#include <sys/param.h>

#include "proto/bytes.h"

static struct past_call *slot_at(const struct history *history, size_t age)
{
	const size_t behind = age + 1;

	return &history->calls[behind <= history->next
				       ? history->next - behind
				       : history->next + history->capacity - behind];
}

static void erase(struct past_call *call)
{
	free(call->description.data);
	free(call->error);
	*call = (struct past_call){0};
}

void history_resize(struct history *history, struct past_call *calls, size_t capacity)
{
	const size_t kept = MIN(history->length, capacity);

	for (size_t age = 0; age < history->length; age++) {
		if (age < kept)
			calls[kept - 1 - age] = *slot_at(history, age);
		else
			erase(slot_at(history, age));
	}
	free(history->calls);
	*history = (struct history){calls, capacity, kept, kept < capacity ? kept : 0};
}

void history_add(struct history *history, const struct past_call *call)
{
	if (history->capacity == 0)
		return;

	struct past_call *slot = &history->calls[history->next];
	const size_t size = call->description.len;
	void *description = size > 0 ? malloc(size) : NULL;

	if (history->length == history->capacity)
		erase(slot);
	else
		history->length++;
	if (++history->next == history->capacity)
		history->next = 0;

	*slot = *call;
	slot->error = call->error ? strdup(call->error) : NULL;
	slot->description = bytes_of(description, description ? size : 0);
	if (description)
		memcpy(description, call->description.data, size);
}

const struct past_call *history_at(const struct history *history, size_t age)
{
	const struct past_call *call = slot_at(history, age);

	return call->id ? call : NULL;
}

static struct past_call *find(const struct history *history, uint64_t id)
{
	for (size_t age = 0; age < history->length; age++)
		if (slot_at(history, age)->id == id)
			return slot_at(history, age);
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
		count += slot_at(history, age)->id != 0;
		erase(slot_at(history, age));
	}
	history->length = history->next = 0;
	return count;
}
