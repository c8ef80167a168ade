/* A cache line that another core wrote last takes as long to arrive as a small job takes to run. */
#ifndef BASE_CACHE_H
#define BASE_CACHE_H

#include <stddef.h>

enum {
	CACHE_LINE = 64
};

/* Sends for memory that this thread will soon write. It need not be valid. */
static inline void cache_send_for(const void *start, size_t size)
{
	for (size_t offset = 0; offset < size; offset += CACHE_LINE) {
#ifdef __x86_64__ /* where the built-in only reads, unless a newer processor is asked for */
		__asm__ volatile("prefetchw (%0)" : : "r"((const char *)start + offset));
#else
		__builtin_prefetch((const char *)start + offset, 1);
#endif
	}
}

#endif
