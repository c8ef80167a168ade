/*
 * The processes of a job whose keeper has died. They are no longer anyone's descendants, so they
 * are known by evidence. None is older than the job, and each of them
 *
 *  - was in the job's session at a time when its id cannot have been reused, or
 *  - has the job's VIX_JOB_ID, VIX_ATTEMPT and VIX_SOCKET, or
 *  - descends from such a process, or is in a session that the job began.
 */
#ifndef KEEPER_DAEMON_ORPHANS_H
#define KEEPER_DAEMON_ORPHANS_H

#include <stdbool.h>

#include "keeper/protocol.h"

/*
 * Sends each of them SIGKILL, and returns whether there was none. Call it until then, with the
 * same record, which must be of this boot: it keeps what was learnt there.
 */
bool orphans_kill(Keeper__Record *record);

#endif
