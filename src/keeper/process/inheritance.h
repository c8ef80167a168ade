/*
 * Gives a command its submitter's attributes, as far as the keeper's user may. Only the child is
 * changed, never the keeper, so nothing passes from one job to the next.
 */
#ifndef KEEPER_PROCESS_INHERITANCE_H
#define KEEPER_PROCESS_INHERITANCE_H

#include "proto/attributes.h"

/* For the keeper's child, between vfork and exec. What is not granted is as near as it can be. */
void inherit_attributes(const struct attributes *wanted);

#endif
