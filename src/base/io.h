#ifndef BASE_IO_H
#define BASE_IO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Writes every byte, waiting where the descriptor is not ready. Sets errno on failure. */
bool io_write_all(int descriptor, const void *data, size_t size);

/* Reads exactly so many bytes of a file. Sets errno on failure: EIO if the file is too short. */
bool io_read_at(int file, void *buffer, size_t size, uint64_t position);

/* Whether a descriptor that was just opened leaves so many to the process's limit. */
bool io_leaves_descriptors(int newest, unsigned count);

#endif
