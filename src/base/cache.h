/* A cache line that another core wrote last takes as long to arrive as a small job takes to run. */
#ifndef BASE_CACHE_H
#define BASE_CACHE_H

#include <stddef.h>

enum {
	CACHE_LINE = 64 /* as on x86 and most arm64; only speed depends on it */
};

/*
 * Prefetches memory that this thread will soon write. It need not be valid. Between cores that
 * share no cache, this raises the rate of pipelined calls by about a fifth.
 */
static inline void cache_prefetch(const void *start, size_t size)
{
	for (size_t offset = 0; offset < size; offset += CACHE_LINE) {
#ifdef __x86_64__ /* the built-in prefetches for reading, unless given -mprfchw */
		__asm__ volatile("prefetchw (%0)" : : "r"((const char *)start + offset));
#else
		__builtin_prefetch((const char *)start + offset, 1);
#endif
	}
}

#endif
