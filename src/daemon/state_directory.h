#ifndef DAEMON_STATE_DIRECTORY_H
#define DAEMON_STATE_DIRECTORY_H

#include "daemon/lock.h"

/* Makes the directory if need be, closes it to other users, and locks it. */
bool state_directory_claim(const char *path, struct lock *lock, struct problem *problem);

#endif
