/*
 * The keys of `map --resume NAME`: "NAME:DIGEST:N" for the Nth job whose work has that digest. So a
 * job is found again wherever its item now stands in the input, and only while its work is the
 * same.
 */
#ifndef VIXCTL_MAP_RESUME_H
#define VIXCTL_MAP_RESUME_H

#include <vix/client.h>

#include "base/problem.h"

struct resume;

/* Borrows the name. */
struct resume *resume_open(const char *name, struct problem *problem);
void resume_close(struct resume *resume);

/* For the caller to free. */
char *resume_next_key(struct resume *resume, const struct vixc_job *job);

/* Instead of that: a list with the job that the key would join or skip, if there is one. */
struct vixc_future *resume_find_next(struct resume *resume, struct vixc_client *client,
				     const struct vixc_job *job);

#endif
