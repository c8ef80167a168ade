/* Waiting for the daemon, for Ctrl-C and for input at once. */
#ifndef VIXCTL_EVENTS_H
#define VIXCTL_EVENTS_H

#include <vix/client.h>

#include "base/problem.h"

/* How much the user has asked for, by pressing Ctrl-C so many times. */
enum urgency {
	URGENCY_NONE,
	URGENCY_CANCEL,
	URGENCY_KILL,
	URGENCY_LEAVE
};

struct events {
	struct vixc_client *client;
	int client_descriptor;
	enum urgency urgency;
};

bool events_open(struct events *events, struct vixc_client *client, struct problem *problem);

/* From now on the signal raises the urgency, unless vixctl was started with it ignored. */
void events_catch(int signal);

/*
 * Dies of SIGINT if one was caught that came from the terminal. A shell takes any other end to mean
 * that Ctrl-C was meant for the command alone, and goes on with its loop or script.
 */
void events_pass_on_interrupt(void);

/*
 * Waits at most so long for something to happen, and runs the client's callbacks. The input is a
 * descriptor or -1; returns whether it can be read.
 */
bool events_wait(struct events *events, int input, int64_t timeout);

/* As io_write_all, but from the first caught signal on it fails with EINTR, and cannot block. */
bool events_write(int descriptor, const void *data, size_t size);

#endif
