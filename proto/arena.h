/*
 * Memory for messages that is freed all at once. Unpacking can allocate many times its input, so
 * an arena refuses to grow past a budget:
 *
 *	request = vix__request__unpack(&arena.allocator, frame.size, frame.data);
 *	...
 *	arena_reset(&arena);
 */
#ifndef PROTO_ARENA_H
#define PROTO_ARENA_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

/* It points to itself, so it stays where arena_init found it. */
struct arena {
	ProtobufCAllocator allocator;
	struct arena_block *blocks; /* the newest first */
	char *next;
	size_t room;
	size_t spent;
	size_t budget;
	bool exhausted; /* an allocation has failed since the last reset */
};

/* Allocates nothing yet. */
void arena_init(struct arena *arena, size_t budget);

/* Frees every allocation, and keeps one small block for the next. */
void arena_reset(struct arena *arena);

/* Frees that block too. The arena can be used again. */
void arena_release(struct arena *arena);

/* An arena that lasts for the scope. It has no budget, so it is for the program's own messages. */
#define SCRATCH(name)                             \
	CLEANUP(arena_release) struct arena name; \
	arena_init(&(name), SIZE_MAX)

/* These return NULL past the budget or without memory, and never for a size of zero. */
void *arena_allocate(struct arena *arena, size_t size);
void *arena_zeroed(struct arena *arena, size_t count, size_t size);

/* A copy, followed by a NUL. */
void *arena_copy(struct arena *arena, const void *data, size_t size);

/* A message with every field at its default: arena_message(arena, &vix__status__descriptor). */
void *arena_message(struct arena *arena, const ProtobufCMessageDescriptor *descriptor);

/* The message's bytes; empty if the arena ran out. */
ProtobufCBinaryData arena_pack(struct arena *arena, const ProtobufCMessage *message);

#endif
