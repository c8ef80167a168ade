/*
 * Starts that are recorded ahead. A slot or a thread would stand idle for the sync before each
 * start, which is much for a job that takes a millisecond. So while a lane's jobs are that quick,
 * the starts of its next few are recorded together. Those jobs stay queued, and keep their places.
 * So are those that a queue's rate is about to let start. And a new job that finds its lane empty
 * and nothing in its way has its start stored with it, which halves the syncs of jobs that come
 * singly.
 *
 * After a crash, the executor can prove which of them never began. After a power loss it cannot,
 * and they "may have started". So they are few, and a record that is not used soon is withdrawn.
 */
#ifndef JOBS_DISPATCH_AHEAD_H
#define JOBS_DISPATCH_AHEAD_H

#include "jobs/model/queue.h"

struct ahead {
	struct runs *runs;
	struct vix_timer timer;
	bool timing;
};

/* For a lane whose first job only waits for another to end, or for the rate. `now` is wall time. */
void ahead_refill(struct ahead *ahead, struct lane *lane, int64_t now);

/*
 * For a new job that is about to be stored: the progress to store with it, which is usually empty.
 * ahead_settle must follow, once the job has been placed or just before it is dropped.
 */
ProtobufCBinaryData ahead_foresee(struct ahead *ahead, struct job *job);
void ahead_settle(struct ahead *ahead, struct job *job);

#endif
