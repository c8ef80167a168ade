/*
 * What a worker says in passing: its call's progress, and what it prints outside calls. It can say
 * any amount, so the daemon gets only the latest, at intervals, and only while it is reading.
 */
#ifndef KEEPER_WORKER_NEWS_H
#define KEEPER_WORKER_NEWS_H

#include "keeper/process/link.h"
#include "keeper/tail.h"
#include "proto/limits.h"

/* It starts zeroed. */
struct news {
	struct tail printed;
	uint64_t printed_sent; /* of its total */
	char progress[MAX_PROGRESS_SIZE];
	size_t progress_size;
	bool progress_unsent;
	int64_t quiet_until;
};

void news_set_progress(struct news *news, const char *text, size_t size);

/* When news_send has something to do, or FOREVER. */
int64_t news_next_time(const struct news *news, const struct link *link);
void news_send(struct news *news, struct link *link);

/* Sends at once, ahead of a report that must not overtake it. */
void news_flush(struct news *news, struct link *link);

#endif
