/* Scoped cleanup: a variable marked CLEANUP(function) is released when it goes out of scope. */
#ifndef BASE_CLEANUP_H
#define BASE_CLEANUP_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines DESTRUCTOR_scoped, for use in CLEANUP. It passes over NULL. */
#define DEFINE_CLEANUP(type, destructor)                                                           \
	static inline __attribute__((unused)) void destructor##_scoped(__typeof__(type) *variable) \
	{                                                                                          \
		if (*variable)                                                                     \
			destructor(*variable);                                                     \
	}

/* Moves a pointer or a descriptor out of a scoped variable. */
#define TAKE(variable)                                   \
	({                                               \
		__typeof__(variable) taken = (variable); \
		(variable) = NULL;                       \
		taken;                                   \
	})

static inline int take_descriptor(int *descriptor)
{
	int taken = *descriptor;

	*descriptor = -1;
	return taken;
}

static inline void free_scoped(void *variable)
{
	free(*(void **)variable);
}

static inline void close_scoped(int *descriptor)
{
	if (*descriptor >= 0)
		close(take_descriptor(descriptor));
}

DEFINE_CLEANUP(FILE *, fclose)

#endif
