#ifndef JOBS_REQUESTS_LOGS_H
#define JOBS_REQUESTS_LOGS_H

#include "jobs/requests/ticket.h"

/* Each read holds up to two pieces, so only a few are given to the store at a time. */
struct log_reads {
	size_t count;
	STAILQ_HEAD(, reading) line;
};

/* Answers with a finished command's status, which is copied, and the start of its output. */
void logs_answer(struct ticket *ticket, const Vix__Status *status);

#endif
