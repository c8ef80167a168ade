/*
 * A command's output, fetched piece by piece. The future keeps a Logs request for the next piece,
 * which any daemon can answer, so a restart neither loses nor repeats a byte.
 */
#ifndef CLIENT_LIB_TRANSCRIPT_H
#define CLIENT_LIB_TRANSCRIPT_H

#include "client/lib/future.h"

enum transcript_state {
	TRANSCRIPT_NO_MEMORY,
	TRANSCRIPT_UNREADABLE, /* with errno */
	TRANSCRIPT_CONTINUES,
	TRANSCRIPT_WHOLE,
};

/* Shows the reply's output as progress, or else gathers it for the future's own reply. */
enum transcript_state transcript_add(struct vixc_future *future, const Vix__Reply *reply);

/* Frees what is not in the future's arena. */
void transcript_release(struct transcript *transcript);

#endif
