/*
 * Prints the output of each job of a batch whole, when its turn comes.
 *
 * Until then the output stays with the daemon, and only a small printout stands for it here. Short
 * outputs are fetched ahead, many at a time. A long one is streamed in its turn, so a slow reader
 * holds back the fetching. What is printed is always a beginning of the whole: after output that
 * cannot be had, or be written, nothing more is.
 */
#ifndef VIXCTL_MAP_PRINTER_H
#define VIXCTL_MAP_PRINTER_H

#include <sys/queue.h>

#include "client/vixctl/map/progress.h"
#include "client/vixctl/relay.h"

struct printout;

/* Its callbacks may run until the client is closed, and it must last as long. */
struct printer {
	struct vixc_client *client;
	struct progress *progress; /* is erased to make way */
	bool unordered;
	bool of_calls;

	/* For the caller to read. */
	struct relay relay;
	bool stopped;	 /* the caller may set it */
	uint64_t gap_id; /* of the job whose output could not be had, or 0 */

	TAILQ_HEAD(printouts, printout) queue; /* in the order of printing */
	struct printouts unplaced;	       /* when unordered, those of unfinished jobs */
	size_t held_size;		       /* of all printouts, and results in them */
	size_t fetch_count;
	bool on_terminal; /* standard output is one */
};

void printer_open(struct printer *printer, struct vixc_client *client, struct progress *progress,
		  bool unordered, bool of_calls);

/* Takes a place in the order. The tag, unless it is NULL, is copied, to go before each line. */
struct printout *printer_expect(struct printer *printer, const char *tag);

/* Takes the job's outcome, or the error in place of one. The printout is then the printer's. */
void printer_take_outcome(struct printout *printout, const struct vixc_reply *reply);

/* Asks for the output that will be needed next. It never writes. */
void printer_fetch(struct printer *printer);

/* Whether printer_print has work, or a long output is being streamed. Either may block. */
bool printer_is_due(const struct printer *printer);
void printer_print(struct printer *printer);

/* Whether fetching and printing, more than the jobs, set the pace. */
bool printer_is_behind(const struct printer *printer);
bool printer_has_room(const struct printer *printer);
bool printer_is_done(const struct printer *printer);

/* Whether the terminal's cursor is at the start of a line, as far as the printer moves it. */
bool printer_leaves_line_free(const struct printer *printer);

#endif
