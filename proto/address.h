/* Where the daemon's socket is, and how to reach it. Paths are returned for the caller to free. */
#ifndef PROTO_ADDRESS_H
#define PROTO_ADDRESS_H

#include <stdbool.h>

#include "base/problem.h"

#define SOCKET_VARIABLE "VIX_SOCKET"
#define STATE_UNDER_HOME ".local/state"
#define SYSTEM_SOCKET RUNSTATEDIR "/vixd/socket"

/* HOME if this user owns it; otherwise, as after su, the home in the user database. */
char *address_home(struct problem *problem);

/*
 * Whether to follow an XDG variable with this value, which may be NULL. su and sudo can leave one
 * that names another user's directory: that counts only if it is root's, or open to this user.
 */
bool address_is_usable(const char *directory);

/* ~/.local/state/vixd/socket, whatever XDG says, so that cron and a login shell agree. */
char *address_user_socket(struct problem *problem);

/* VIX_SOCKET, or NULL if that is unset or empty. Not to be freed. */
const char *address_from_environment(void);

/*
 * bind(2) and connect(2) for a path of any length whose last part has at most 80 bytes.
 * The problem's number is the errno of the failure.
 */
bool address_bind(int descriptor, const char *path, struct problem *problem);
bool address_connect(int descriptor, const char *path, struct problem *problem);

#endif
