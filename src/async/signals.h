#ifndef ASYNC_SIGNALS_H
#define ASYNC_SIGNALS_H

#include <signal.h>
#include <vix/async.h>

struct signals {
	struct catcher *catchers[NSIG]; /* made on first use, and kept: a post may be under way */
	struct catcher *kept;		/* those with signals that nobody took, oldest first */
	struct vix_op *waits;
};

void signals_stop(struct vix_context *context);

/* Afterwards no handler posts to the context. What one has posted must run before signals_close. */
void signals_remove_all(struct vix_context *context);
void signals_close(struct signals *signals);

#endif
