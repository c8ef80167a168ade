/* One screenful of what goes on: the queues' load, unfinished jobs and the latest finished. */
#ifndef VIXCTL_OVERVIEW_H
#define VIXCTL_OVERVIEW_H

#include <stdio.h>
#include <vix/client.h>

/*
 * Prints at most so many lines, at a cost that does not depend on how many jobs there are.
 * Returns NULL, or instead of printing, a reply with an error for the caller to free.
 */
struct vixc_reply *overview_print(struct vixc_client *client, const struct vixc_filter *filter,
				  size_t lines, FILE *stream);

#endif
