/*
 * The processes of a job whose keeper has died. They are no longer anyone's descendants, so they
 * are known by evidence. None is older than the job, and each of them
 *
 *  - was in the job's session at a time when its id cannot have been reused, or
 *  - has the job's VIX_JOB_ID, VIX_ATTEMPT and VIX_SOCKET, or a worker's like them, or
 *  - descends from such a process, or is in a session that the job began.
 */
#ifndef KEEPER_DAEMON_ORPHANS_H
#define KEEPER_DAEMON_ORPHANS_H

#include <stdbool.h>
#include <sys/queue.h>

#include "keeper/protocol.h"

/* Those of one job. */
struct orphans {
	SLIST_ENTRY(orphans) link;
	Keeper__Record *record; /* of this boot; what is learnt is kept in it */
	bool session_lives;	/* some process is known to be in the job's first session */
	bool gone;		/* the last search found none */
};

SLIST_HEAD(orphans_list, orphans);

/* Reads /proc once, and sends SIGKILL to the orphans of all these jobs. Repeat it until `gone`. */
void orphans_kill(const struct orphans_list *list);

/* Whether a process has the variables of that attempt, or /proc could not be read. */
bool orphans_may_exist(uint64_t id, uint32_t attempt, const char *socket);

#endif
