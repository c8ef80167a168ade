/* A command's stdout and stderr, on their way through two pipes into their files. */
#ifndef KEEPER_PROCESS_CAPTURE_H
#define KEEPER_PROCESS_CAPTURE_H

#include <poll.h>

#include "keeper/tail.h"
#include "output/timeline.h"
#include "output/writer.h"

struct capture_stream {
	int reader; /* -1 after the end of the stream */
	int writer;
	bool enlarged;
	struct output_writer output;
	struct tail *diverted; /* takes the place of the files, if it is not NULL */
	struct tail *copy;     /* gets what the files get, likewise */
};

struct capture {
	struct capture_stream streams[OUTPUT_STREAM_COUNT];
	struct timeline timeline;
	int64_t flush_at; /* when capture_work is due even without output, or FOREVER */
};

struct capture_totals {
	uint64_t stored, missing;
	uint64_t visible; /* grows whenever readers have more to read */
	int error;	  /* the errno of a failure to store, or 0 */
};

/* Leaves it closed, which is all that a command with descriptors of its own needs. */
void capture_init(struct capture *capture, struct output_name name, uint64_t max_log);

/* For a worker, whose pipes serve many jobs: what comes from now on is that attempt's. */
void capture_aim(struct capture *capture, struct output_name name, uint64_t max_log,
		 struct tail *copy);

/* Stores what is in the pipes now, and closes the files. What comes later goes to the tail. */
void capture_divert(struct capture *capture, struct tail *tail);

/* Gives the pipes' writing ends, which stay the capture's. Sets errno on failure. */
bool capture_open(struct capture *capture, int writers[OUTPUT_STREAM_COUNT]);

/* Until this call no stream ends, which spares the keeper a wake-up as the command exits. */
void capture_close_writers(struct capture *capture);

bool capture_is_open(const struct capture *capture);
bool capture_is_held_by(const struct capture *capture, pid_t pid);
void capture_prepare_poll(const struct capture *capture, struct pollfd polls[OUTPUT_STREAM_COUNT]);
void capture_work(struct capture *capture, const struct pollfd polls[OUTPUT_STREAM_COUNT]);

/* Stores what is in the pipes now, and closes them and the files. */
void capture_close(struct capture *capture);

struct capture_totals capture_totals(const struct capture *capture);

#endif
