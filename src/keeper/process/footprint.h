/* The memory that a keeper's descendants take. */
#ifndef KEEPER_PROCESS_FOOTPRINT_H
#define KEEPER_PROCESS_FOOTPRINT_H

#include "keeper/procfs.h"

/* Cheap, and an upper bound: a page that several of them share counts in each. */
uint64_t footprint_resident(const struct process_table *table);

/*
 * Such a page counts once, and one that only caches a file not at all. The kernel walks every page
 * for this.
 */
uint64_t footprint_exact(const struct process_table *table);

bool footprint_exceeds(uint64_t limit);

/*
 * The kernel starts a child's peak from that of its parent, so a smaller peak cannot be told. The
 * first gives the keeper's, and the second lowers it.
 */
uint64_t footprint_own_peak(void);
void footprint_shrink_own(void);

#endif
