#ifndef BASE_IO_H
#define BASE_IO_H

#include <stdbool.h>
#include <stddef.h>

/* Writes every byte, waiting where the descriptor is not ready. Sets errno on failure. */
bool io_write_all(int descriptor, const void *data, size_t size);

/* Whether a descriptor that was just opened leaves so many to the process's limit. */
bool io_leaves_descriptors(int newest, unsigned count);

#endif
