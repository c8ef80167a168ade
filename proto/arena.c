#include "proto/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/poison.h"

enum {
	ALIGNMENT = alignof(max_align_t),
	FIRST_BLOCK_SIZE = 1000,
	LARGEST_SHARED_BLOCK_SIZE = 64 << 10,
};

struct arena_block {
	struct arena_block *older;
	size_t size;
	alignas(ALIGNMENT) char data[];
};

static void *allocate_for_protobuf(void *arena, size_t size)
{
	return arena_allocate(arena, size);
}

static void free_for_protobuf(void *arena UNUSED, void *pointer UNUSED)
{
}

void arena_init(struct arena *arena, size_t budget)
{
	*arena = (struct arena){
		.allocator = {allocate_for_protobuf, free_for_protobuf, arena},
		.budget = budget,
	};
}

static void use_block(struct arena *arena, struct arena_block *block)
{
	arena->blocks = block;
	arena->next = block->data;
	arena->room = block->size;
	ASAN_POISON_MEMORY_REGION(block->data, block->size);
}

static void free_blocks(struct arena_block *block)
{
	while (block) {
		struct arena_block *older = block->older;

		free(block);
		block = older;
	}
}

void arena_release(struct arena *arena)
{
	free_blocks(arena->blocks);
	arena_init(arena, arena->budget);
}

void arena_reset(struct arena *arena)
{
	struct arena_block *newest = arena->blocks;

	if (!newest || newest->size > LARGEST_SHARED_BLOCK_SIZE) {
		arena_release(arena);
		return;
	}
	free_blocks(newest->older);
	newest->older = NULL;
	use_block(arena, newest);
	arena->spent = 0;
	arena->exhausted = false;
}

static bool add_block(struct arena *arena, size_t needed)
{
	size_t usual = MAX(MIN(arena->spent, LARGEST_SHARED_BLOCK_SIZE / 2) * 2, FIRST_BLOCK_SIZE);
	size_t size = MAX(usual, needed);
	struct arena_block *block = malloc(sizeof(*block) + size);

	if (!block)
		return false;
	block->older = arena->blocks;
	block->size = size;
	use_block(arena, block);
	return true;
}

void *arena_allocate(struct arena *arena, size_t size)
{
	size_t rounded = roundup(MAX(size, 1), (size_t)ALIGNMENT);

	if (size > PTRDIFF_MAX || rounded > arena->budget - arena->spent ||
	    (rounded > arena->room && !add_block(arena, rounded))) {
		arena->exhausted = true;
		return NULL;
	}

	char *memory = arena->next;

	arena->next += rounded;
	arena->room -= rounded;
	arena->spent += rounded;
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	return memory;
}

void *arena_zeroed(struct arena *arena, size_t count, size_t size)
{
	size_t total;

	if (__builtin_mul_overflow(count, size, &total)) {
		arena->exhausted = true;
		return NULL;
	}

	void *memory = arena_allocate(arena, total);

	return memory ? memset(memory, 0, total) : NULL;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	char *copy = arena_allocate(arena, size + 1);

	if (!copy)
		return NULL;
	if (size > 0)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *descriptor)
{
	void *message = arena_allocate(arena, descriptor->sizeof_message);

	if (message)
		protobuf_c_message_init(descriptor, message);
	return message;
}

ProtobufCBinaryData arena_pack(struct arena *arena, const ProtobufCMessage *message)
{
	uint8_t *data = arena_allocate(arena, protobuf_c_message_get_packed_size(message));

	return (ProtobufCBinaryData){data ? protobuf_c_message_pack(message, data) : 0, data};
}
