/* Where the daemon's socket is, and how to reach it. Paths are returned for the caller to free. */
#ifndef PROTO_ADDRESS_H
#define PROTO_ADDRESS_H

#include <stdbool.h>

#include "base/problem.h"

#define SOCKET_VARIABLE "VIX_SOCKET"
#define SYSTEM_SOCKET RUNSTATEDIR "/vixd/socket"

/* HOME if this user owns it; otherwise, as after su, the home in the user database. */
char *address_home(struct problem *problem);

/*
 * The XDG directory that a variable names, if this user owns it or its nearest existing parent,
 * and otherwise the one under the home; then "/vixd". For example ("XDG_CONFIG_HOME", ".config").
 */
char *address_user_directory(const char *variable, const char *under_home, struct problem *problem);

/* $XDG_STATE_HOME/vixd, or ~/.local/state/vixd. */
char *address_state_directory(struct problem *problem);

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
