/*
 * One attempt of a job. It starts once two things are true, which come in either order:
 *
 *  - It has been admitted, and holds a receipt. Its job is `running` from then on.
 *  - Its start is on disk, if a second start would do harm or its queue's rate is slow. That may be
 *    done ahead, while the job is still queued (dispatch/ahead.h).
 *
 * Until its command or handler has begun, the job can be taken back. A run that still expects a
 * callback is then detached, and freed by that callback. A run that has ended lasts until its
 * outcome is on disk.
 */
#ifndef JOBS_RUN_RUN_H
#define JOBS_RUN_RUN_H

#include "base/spares.h"
#include "jobs/model/queue.h"
#include "jobs/run/executor.h"
#include "jobs/run/receipt.h"
#include "jobs/run/shortage.h"
#include "store/store.h"

/* Starts are recorded ahead for about so much of a lane's work. */
#define AHEAD_TIME (10 * MILLISECOND)

enum run_stage {
	RUN_RECORDING,
	RUN_READY, /* but for its admission */
	RUN_STARTED,
	RUN_OVER,
};

struct run {
	struct runs *runs;
	struct job *job; /* NULL once it has been taken back */
	const struct executor *executor;
	LIST_ENTRY(run) link; /* until it is over */
	enum run_stage stage;
	uint8_t kind;
	bool adopted;
	bool announced;	       /* readers of events know that it has begun */
	bool met_stop;	       /* a stop has asked it to end */
	bool ends_round;       /* of a periodic job, by its verdict */
	bool outcome_unstored; /* at its release; the executor leaves it for the next daemon */
	struct receipt receipt;

	Vix__Attempt attempt;
	char *error; /* these two back the attempt's texts */
	char *note;
	char *progress_text;	    /* or NULL */
	ProtobufCBinaryData result; /* the executor's, until the release */

	int64_t begin_by; /* monotonic, while it counts as recorded ahead; otherwise zero */
	LIST_ENTRY(run) among_ahead;
	struct store_task record;
	uint64_t id;
	ProtobufCBinaryData progress; /* what is recorded, of a durable job */
	const char *rated_queue;      /* whose last start is recorded too; or NULL */
	int64_t expected_start;	      /* the wall time that is recorded for it */
	int64_t disk_delay;	      /* how much later than its record that is */
};

struct runs {
	struct model *model;
	const struct executor *const *executors;
	const char *socket_path; /* for commands, which may be clients */
	/* An attempt is over. The job keeps the run, and needs a verdict. */
	void (*ended)(void *data, struct job *job);
	void *data;

	LIST_HEAD(, run) all; /* that are not over */
	LIST_HEAD(, run) ahead;
	size_t detached_count;
	struct holdings holdings;
	struct shortage shortage;
	bool strays; /* the last daemon left processes of no known attempt, which are being ended */
	struct spares spares[KIND_COUNT];
	bool spinning; /* the last job to start was a call */

	/* The executors' own. */
	struct keepers *keepers;
	struct marks *marks;
	struct vix_timer strays_timer;
	SLIST_HEAD(, crew) crews;
	uint64_t reload_count; /* of configurations that were applied, the first included */
};

static inline const struct executor *job_executor(const struct runs *runs, const struct job *job)
{
	return runs->executors[job->kind];
}

/* The members down to `data` have been set. runs_close must follow, after a failure too. */
bool runs_open(struct runs *runs, struct problem *problem);

/* After the last run_adopt. */
void runs_finish_recovery(struct runs *runs);

/* No event follows. The runs that are left must be freed with `outcome_unstored`. */
void runs_close(struct runs *runs);
void runs_release_spares(struct runs *runs);

/* Whether the job's start must be on disk before it begins. */
bool run_needs_record(const struct runs *runs, const struct job *job);

/*
 * Both are for a queued job whose input is in memory, and give false without memory. The first
 * admits it, and takes over the grant in any case. That and the credit may be NULL.
 */
bool run_admit(struct runs *runs, struct job *job, struct grant *grant, const struct credit *credit,
	       int64_t now);
bool run_record_ahead(struct runs *runs, struct job *job, int64_t now, int64_t begin_by);

/* The progress that records a new job's start, to be stored with it. The caller frees the bytes. */
bool run_pack_start(const struct runs *runs, struct job *job, ProtobufCBinaryData *packed);

void run_leave_ahead(struct run *run);

/* Takes up an attempt that was running when the last daemon ended. False if there is no memory. */
bool run_adopt(struct runs *runs, struct job *job, const Vix__Attempt *attempt);

bool run_has_begun(const struct run *run);

/* If the run has not begun it never will, and its job has the verdict `queued`. */
bool run_take_back(struct run *run);

/* For a stop: takes it back, or else asks it to end as interrupted. */
void run_interrupt(struct run *run);

/* Takes back each run in a queue, or in any if that is NULL. */
void runs_take_back(struct runs *runs, const struct queue *queue);

bool run_can_suspend(const struct run *run);

/* Suspends it if its job is held, or else lets it go on. It does nothing to one that cannot be. */
void run_apply_hold(struct run *run);
bool run_is_suspended(const struct run *run);

/* What the admitted runs are doing. */
struct activity {
	bool working;	/* some run neither waits for other jobs nor is suspended */
	bool lending;	/* these two are known only if none is working */
	bool suspended; /* so its slot will not come free */
};

struct activity runs_activity(const struct runs *runs);

/* Accepts NULL. */
void run_free(struct run *run);

/* The number of the attempt that is running or ran last; zero before the first. */
uint32_t job_attempt_number(const struct job *job);

/* ---- For executors ---- */

/* `attempt` holds the outcome. The run may be freed in here. */
void run_end(struct run *run);

/* It provably never began, and its job is queued again. Both free the run. */
void run_requeue(struct run *run);
void run_put_off(struct run *run, const char *shortage);

void run_free_detached(struct run *run);

/* Copies the text for `show` and `list`, as far as MAX_PROGRESS_SIZE. */
void run_set_progress(struct run *run, ProtobufCBinaryData text);

/* Tells the job's watchers that the attempt has begun, or has written output. */
void run_tell_change(const struct run *run);

#endif
