/*
 * After fork(2) both processes have the client. Its connection and its pending requests stay the
 * parent's: the child lets go of its copies, without a word to the daemon, at its first call.
 */
#ifndef CLIENT_LIB_FORK_H
#define CLIENT_LIB_FORK_H

#include <stdbool.h>

struct vixc_client;

/* A flag that is true here and false in any child. NULL without memory. */
bool *fork_flag_create(void);
void fork_flag_destroy(bool *flag);

/* Call it before the connection or the watch is used. */
void fork_check(struct vixc_client *client);

#endif
