#include "rpc/peer.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "rpc/server.h"

static bool has_supplementary_group(int descriptor, gid_t group)
{
	socklen_t size = NGROUPS_MAX * sizeof(gid_t);
	CLEANUP(free_scoped) gid_t *groups = malloc(size);

	if (!groups || getsockopt(descriptor, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return false;
	for (size_t i = 0; i < size / sizeof(gid_t); i++)
		if (groups[i] == group)
			return true;
	return false;
}

bool peer_is_allowed(int descriptor, gid_t group, struct refusal *refusal)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return refusal_set(refusal, ERROR_CODE(PERMISSION),
				   "vixd cannot tell who is connecting: %s", strerror(errno));
	if (peer.uid == 0 || peer.uid == geteuid() ||
	    (group != NO_GROUP &&
	     (peer.gid == group || has_supplementary_group(descriptor, group))))
		return true;
	return refusal_set(
		refusal, ERROR_CODE(PERMISSION),
		"permission denied: user %u may not use the vixd of user %u; run your own, "
		"or join the group that its allow-group names",
		peer.uid, geteuid());
}
