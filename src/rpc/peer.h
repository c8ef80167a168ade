/* Who may connect, by the credentials that the kernel reports. */
#ifndef RPC_PEER_H
#define RPC_PEER_H

#include <sys/types.h>

#include "jobs/requests/refusal.h"

/* The daemon's own user, root, and the members of a group, which may be NO_GROUP. */
bool peer_is_allowed(int descriptor, gid_t group, struct refusal *refusal);

#endif
