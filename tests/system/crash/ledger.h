/*
 * A file that a test and its jobs map, with an entry for each job. The test writes in it what the
 * job is to do, and the job what it did, so nothing in it depends on what the daemon says.
 */
#ifndef TESTS_SYSTEM_CRASH_LEDGER_H
#define TESTS_SYSTEM_CRASH_LEDGER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define LEDGER_FILE "ledger"

/* What a command prints in each attempt that runs to its end, and its code if that fails. */
#define FIRST_LINE "begun\n"
#define LAST_LINE "ended\n"

enum {
	FAILURE_CODE = 7,
	LEDGER_CAPACITY = 1 << 18,
};

struct script {
	int microseconds;  /* that an attempt takes */
	int failures;	   /* before an attempt succeeds */
	int needs;	   /* the entry of a job that must have succeeded first; or zero */
	int follows;	   /* that of one that must have ended, however; or zero */
	int gpus;	   /* that a command asks for */
	bool outlives;	   /* a crash, and so keeps its slot number */
	bool kills_keeper; /* in its first attempt, and then it never ends by itself */
};

/* Of one hook, for one job. */
struct firings {
	atomic_int count;
	atomic_int completions;
	atomic_int cancellations;
	atomic_uint_least64_t attempts; /* see attempt_bit */
	atomic_bool doubled;
};

/* Zero for an attempt that is too late to have one. */
static inline uint64_t attempt_bit(uint64_t attempt)
{
	return attempt < 64 ? UINT64_C(1) << attempt : 0;
}

struct ledger_entry {
	struct script script;
	pthread_mutex_t running; /* robust, so the kernel frees it when an attempt is killed */
	atomic_int starts;
	atomic_int failures;
	atomic_int successes;
	atomic_bool overlapped;
	atomic_bool premature;
	atomic_bool followed;  /* a job that follows it has begun */
	atomic_bool overtaken; /* and it was still running, or began again */
	atomic_bool shared;    /* an item or its slot number, with another command */
	atomic_ulong id;       /* as a command was told */
	struct firings on_failure, on_finish;
};

/* Maps the one in the current directory, making it if need be. Aborts if it cannot. */
struct ledger_entry *ledger_map(void);

void ledger_prepare(struct ledger_entry *entry, struct script script);

/* An attempt calls both, on one thread. The second takes its time, and says if it succeeded. */
void ledger_begin(struct ledger_entry *ledger, long number);
bool ledger_end(struct ledger_entry *entry);

#endif
