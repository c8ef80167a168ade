#ifndef JOBS_OUTPUT_H
#define JOBS_OUTPUT_H

#include "jobs/ticket.h"

/* Answers with a finished command's status, which is copied, and the start of its output. */
void output_answer(struct ticket *ticket, const Vix__Status *status);

#endif
