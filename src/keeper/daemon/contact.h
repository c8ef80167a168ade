/* Starting a keeper process, and finding it again. These block, so they run on the I/O thread. */
#ifndef KEEPER_DAEMON_CONTACT_H
#define KEEPER_DAEMON_CONTACT_H

#include "keeper/daemon/directory.h"

enum contact_outcome {
	CONTACT_CONNECTED,
	CONTACT_UNDECIDED,   /* it is exiting, or descriptors or memory are short: try again */
	CONTACT_UNREACHABLE, /* it lives, but its socket has been removed */
	CONTACT_DEAD,	     /* and reaped, if it was the daemon's child */
};

/* A keeper's name, and what the last attempt to reach it found. */
struct contact {
	struct process_name name;
	enum contact_outcome outcome;
	int socket; /* the caller's to take, or -1 */
	int error;  /* the errno of a spawn that failed */
	unsigned retries;
	bool visible; /* the process was seen in /proc */

	/* Of a keeper that is unreachable or dead. */
	enum record_state record_state;
	Keeper__Record *record;	 /* NULL unless it is valid */
	Keeper__Outcomes *saved; /* by a worker's keeper that is dead, or NULL */
	struct arena arena;
};

void contact_init(struct contact *contact, struct process_name name);
void contact_release(struct contact *contact);

/* Sets the name and the socket, or else the error. The keeper is the caller's child. */
void contact_spawn(struct contact *contact, struct directory *directory);

/* A keeper that was `killed` counts as dead, though it may linger and its socket may be open. */
void contact_probe(struct contact *contact, const struct directory *directory, bool killed);

#endif
