/* The memory that a keeper's descendants take. */
#ifndef KEEPER_PROCESS_FOOTPRINT_H
#define KEEPER_PROCESS_FOOTPRINT_H

#include <stdbool.h>
#include <stdint.h>

/* A page that several of them share counts once. */
bool footprint_exceeds(uint64_t limit);

#endif
