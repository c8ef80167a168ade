/*
 * Gives a command its submitter's descriptors and attributes. This is for the keeper's child,
 * between vfork and exec: the keeper is never changed, so nothing passes from one job to the next.
 */
#ifndef KEEPER_PROCESS_INHERITANCE_H
#define KEEPER_PROCESS_INHERITANCE_H

#include "proto/attributes.h"

/* Puts each descriptor under its number, whatever is open there. Fails with errno. */
bool inherit_descriptors(const int *descriptors, const int *numbers, size_t count);

/* What the keeper's user may not grant comes as near as it can. */
void inherit_attributes(const struct attributes *wanted);

#endif
