#ifndef VIXCTL_QUEUES_H
#define VIXCTL_QUEUES_H

#include <vix/client.h>

#include "base/problem.h"

void queues_print(const struct vixc_queue *queues, size_t count);

/* A problem lists the queues that there are. */
const struct vixc_queue *queues_find(const struct vixc_queue *queues, size_t count,
				     const char *name, struct problem *problem);

/* Pauses or resumes a queue, or all for NULL. Returns the exit code. */
int queues_set_paused(struct vixc_client *client, const char *name, bool paused);

#endif
