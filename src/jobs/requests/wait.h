#ifndef JOBS_REQUESTS_WAIT_H
#define JOBS_REQUESTS_WAIT_H

#include <sys/queue.h>

#include "jobs/requests/service.h"

LIST_HEAD(idle_waits, wait);

/* Ends the waits for idleness, if it has come. */
void waits_check_idle(struct service *service);

#endif
