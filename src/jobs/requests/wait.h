#ifndef JOBS_REQUESTS_WAIT_H
#define JOBS_REQUESTS_WAIT_H

struct jobs;

/* Ends the waits for idleness, if it has come. */
void waits_check_idle(struct jobs *jobs);

#endif
