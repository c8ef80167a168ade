/*
 * When freed memory goes back to the kernel. By itself, malloc would fault in the pages of each
 * large payload anew, and yet keep those of a backlog long after that has gone.
 */
#ifndef JOBS_MEMORY_H
#define JOBS_MEMORY_H

struct jobs;

/* For the whole process. */
void memory_prepare(void);

/* At the end of a turn. The heap is trimmed a second after many jobs or bytes have left. */
void memory_tidy(struct jobs *jobs);

#endif
