/* A progress bar on standard error, if that is a terminal. */
#ifndef VIXCTL_MAP_PROGRESS_H
#define VIXCTL_MAP_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	bool enabled;
	bool on_screen;
	int64_t started_at, drawn_at;
};

struct progress_counts {
	uint64_t done, failed;
	uint64_t total;
	enum {
		TOTAL_EXACT,
		TOTAL_ESTIMATED,
		TOTAL_SO_FAR
	} certainty;
};

void progress_open(struct progress *progress, bool wanted);

/* Draws unless it just has. Returns how long until it is worth calling again. */
int64_t progress_draw(struct progress *progress, const struct progress_counts *counts);

/* Makes way for a message. */
void progress_erase(struct progress *progress);

#endif
