/*
 * The scheduler against a model, with a real database and nothing else real.
 *
 *	machine.c	the clock, the loop and the store thread, which move only when told to
 *	executors.c	commands and calls, which begin and end only when told to
 *	hosts.c		the processes of a worker, likewise
 *	requests.c	the tickets of clients' requests, and the choice of a job for one
 *	making.c	requests that make jobs, and what the model learns from the replies
 *	changing.c	those that cancel, retry, forget, hold or edit jobs, likewise
 *	asking.c	those that wait, show and list
 *	verbs.c		those about queues and the daemon, and the choice among all
 *	rules.c		what must hold when a job begins, and whenever all is at rest
 *	story.c		a reader of events, which must tell each job's true story, in order
 *	sharing.c	the same for wide jobs, resources and rates
 *	rounds.c	for periodic jobs
 *	hooks.c		for on-failure and on-finish
 *	daemon.c	starts, crashes and shutdowns
 *	race.c		the test: seeded sequences of all that
 *	cases.c		sequences that few seeds reach, written out
 *
 * The model holds facts, and the rules say what those allow. A request counts from when it is sent
 * for what it permits, and from when it is answered for what it forbids. A new feature adds its
 * facts to `struct fact`, its option to making.c or its request to the table in verbs.c, and its
 * rule to rules.c.
 */
#ifndef TESTS_UNIT_JOBS_MODEL_MODEL_H
#define TESTS_UNIT_JOBS_MODEL_MODEL_H

#include "base/macros.h"
#include "handlers/registry.h"
#include "jobs/jobs.h"
#include "jobs/model/job.h"
#include "store/store.h"
#include "tests/runner.h"

enum {
	MOST_JOBS = 150,
	QUEUE_COUNT = 2,
	KEY_COUNT = 3,
	MOST_NEEDS = 2,
	MOST_ATTEMPTS = 256,
	FATAL_CODE = 3,
	THREADS = 2,
	GPUS = 3,
	MEMORY = 100,
	PROCESSES = 2, /* of the worker */
};

#define FAILURE_HOOK "failed"
#define FINISH_HOOK "finished"

enum work_kind {
	COMMAND,
	CALL,
	IDEMPOTENT_CALL,
	WORKER_CALL,
	WORK_KIND_COUNT,
};

struct placing {
	int queue;
	int priority;
	struct fact *needs[MOST_NEEDS];
};

/* Whether a job, or a round, has ended with some attempt. */
struct ending {
	bool certain;
	bool ruled_out;
	Vix__State state; /* as its hooks were told */
	uint64_t failure_hook, finish_hook;
};

/* All that is known of one job. */
struct fact {
	/* As it was asked for. */
	enum work_kind kind;
	Vix__Verb verb;
	int queue;
	int priority;
	int key; /* from 1, or zero */
	bool once;
	unsigned retries;
	uint32_t slots;
	uint32_t gpus;
	uint64_t memory;
	int64_t given_at;
	int64_t delayed_until;
	int64_t period; /* or zero */
	bool by_calendar;
	bool has_fatal_code;
	struct fact *needs[MOST_NEEDS];
	bool has_needed;      /* ever */
	struct fact *follows; /* however that ends */

	uint64_t id; /* zero until it is known */
	bool accepted;
	bool absent; /* it was refused, joined another job, or was lost with its client */
	bool may_be_superseded; /* it has `once`, and so has another job with its key */
	bool may_be_gone;	/* `forget` was sent */
	bool may_cancel;	/* `cancel`, `clear` or a replacement was sent */
	bool cancelled;		/* and answered: it must not begin */
	unsigned revivals;	/* how often `retry` may yet bring it back */
	bool revived;		/* ever */
	bool awaited;		/* by a running job */
	struct fact *waiter;	/* that job, while it waits */
	unsigned waits;		/* its own, that are unanswered */
	Vix__State told;	/* a final state that a client has heard */
	Vix__State at_rest;
	uint32_t attempts_at_rest;
	struct ending endings[MOST_ATTEMPTS];

	/* Holds and edits, of which one at a time is on its way. */
	bool may_be_held;
	bool held; /* and answered: it must not begin */
	bool put_first;
	bool changing;
	bool ends_round;
	struct placing edited; /* what it has once that is done */

	/* What its executor saw. */
	struct run *run;
	bool running;
	unsigned items;	 /* a bit for each GPU */
	bool has_waited; /* ever, for another job */
	bool may_borrow; /* the slot of an older job, as both have waited at once */
	Vix__State asked_to_end;
	uint32_t attempt;
	int64_t started_at; /* of that attempt, as are the next two */
	Vix__State outcome;
	uint32_t exit_code;
	bool has_completed; /* ever */
	unsigned failures;
	unsigned doubtful_failures; /* besides those: a crash may have lost them */
	bool unreleased;	    /* the outcome may not be on disk */
	bool may_repeat;	    /* it was interrupted, or its outcome was lost */
	bool may_be_interrupted;
	bool begun_since_rest;
};

struct queue_fact {
	const char *name;
	uint32_t slots;
	uint32_t most_slots; /* since the last rest */
	bool paused;	     /* answered, with no other change on its way */
	int64_t interval;    /* of its rate */
	int64_t last_begun;  /* of its commands */
	unsigned changes;    /* unanswered */
};

extern struct world {
	uint64_t first_seed;
	uint64_t seed;
	struct jobs *jobs;
	bool dead; /* the daemon has crashed, and is only being freed */
	bool exited;
	bool sharing; /* some commands ask for slots, memory and GPUs */
	bool hooks;
	bool periodic; /* some jobs are */
	bool stopping; /* a stop was sent, and no `start` since */
	bool calm;     /* nothing but endings has happened since the last rest */
	struct fact facts[MOST_JOBS];
	size_t count;
	struct queue_fact queues[QUEUE_COUNT];
} world;

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is declared. */
#define FOR_EACH_FACT(each) \
	for (struct fact *each = world.facts; each < world.facts + world.count; each++)
#define FOR_EACH_NEED(need, of)                                                                \
	for (struct fact *const *need = (of)->needs; need < (of)->needs + MOST_NEEDS && *need; \
	     need++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Unlike Check's own, it costs nothing while it holds. */
#define REQUIRE(fact, condition) \
	((condition) ? (void)0 : rule_broken(fact, #condition, __FILE__, __LINE__))
void rule_broken(const struct fact *fact, const char *condition, const char *file, int line);

static inline bool uses_pool(const struct fact *fact)
{
	return fact->kind == CALL || fact->kind == IDEMPOTENT_CALL;
}

static inline uint64_t pick(uint64_t bound)
{
	return test_random(&world.seed, bound);
}

static inline Vix__Policy some_policy(void)
{
	return VIX__POLICY__POLICY_DRAIN + pick(4);
}

/* ---- daemon.c ---- */

/* Starts a daemon with no jobs. The interval is that of the second queue's rate. */
void world_begin(uint64_t seed, bool hooks, int64_t interval);
void world_end(void);
void start_daemon(void);

/* The next daemon gets the files as they are at this moment. */
void crash(bool power_lost);
void shut_down(Vix__Policy policy);
void finish_some_job(bool may_fail);

/* ---- machine.c. The steps return whether there was anything to do. ---- */

bool step_loop(void);
bool step_commit(void);
bool step_deliver(void);
void clock_advance(int64_t duration);
enum store_mode next_task_mode(void);

/* Check times each test by the same function, so the clock is real until this is set. */
extern bool clock_is_fake;

/* Until none of the steps has anything to do. */
void come_to_rest(void);
int64_t time_since_rest(void);

/* ---- executors.c ---- */

bool step_executors(void);
void attempt_finish(struct fact *fact, Vix__State outcome);
void settle_adopted_runs(void);
void executors_note_exit(bool power_lost);
extern const char *const handler_names[WORK_KIND_COUNT];

/* ---- hosts.c ---- */

struct keeper;

bool step_hosts(void);
void host_check_serves(const struct keeper *keeper);
void host_end(struct keeper *keeper);

/* Once the daemon has gone. */
void hosts_forget(void);

/* ---- requests.c ---- */

/* Its attempt has ended, so those requests are no longer its own. */
void disown_waits(struct fact *waiter);

/* As when the connections close. `count_unanswered` counts waits too. */
void abandon_requests(void);
size_t count_unanswered(void);

/* ---- making.c ---- */

/* Gives a durable job with one slot. Any key replaces the jobs that have it. */
struct fact *verb_handle(enum work_kind kind, int queue, int key);

/* ---- changing.c ---- */

void verb_cancel_periodic(void);

/* ---- asking.c ---- */

/* The list of a selection is the facts that match it. */
void check_some_selection(void);

/* These come to rest. The second finds no state for a job that is on no record. */
void learn_ids(void);
void learn_state(struct fact *fact);

/* ---- verbs.c ---- */

void verb_at_random(void);
void verb_resume_all(void);
void note_stop(void);

/* ---- sharing.c ---- */

void check_share(struct fact *fact, const Vix__Attempt *attempt);

/* For a job that is queued at rest: whether what others hold or claim, or a rate, explains that. */
bool may_lack_share(const struct fact *fact);

/* ---- rounds.c ---- */

void check_round(struct fact *fact, int64_t started_at);
void note_end_of_round(struct fact *fact);
bool may_await_tick(const struct fact *fact);

/* ---- hooks.c ---- */

struct ending *ending_of(struct fact *fact, uint64_t attempt);

/* A hook's job begins, or is adopted. */
void note_hook(uint64_t id, ProtobufCBinaryData description);
void check_hooks_at_rest(struct fact *fact);

/* ---- rules.c ---- */

bool is_repeatable(const struct fact *fact);
bool has_retry_left(const struct fact *fact);
void check_beginning(struct fact *fact, int64_t started_at);
void check_outcome(struct fact *fact, Vix__State told);
void check_at_rest(void);

/* ---- story.c. It begins and ends with each daemon. ---- */

void story_begin(void);
void story_read(void);
void story_end(void);

/* With the states at the last rest. */
void check_stories_at_rest(const Vix__State *before);

#endif
