/* The socket on which the daemon listens: systemd's if that passed one, and otherwise its own. */
#ifndef DAEMON_LISTENER_H
#define DAEMON_LISTENER_H

#include <sys/stat.h>

#include "daemon/lock.h"

/* It starts zeroed. */
struct listener {
	char *path;
	struct lock lock;
	bool made;	  /* the socket's file is this daemon's to remove */
	struct stat file; /* if made */
};

/*
 * Returns a listening descriptor for the caller to close, or -1. It replaces a socket that nobody
 * listens on, and nothing else. Call listener_release even after a failure.
 */
int listener_open(struct listener *listener, const char *path, gid_t allowed_group,
		  struct problem *problem);

/* Removes what listener_open made. Harmless if repeated. */
void listener_release(struct listener *listener);

#endif
