/*
 * Jobs that follow the ledger, given and awaited by several clients of libvixclient, none of
 * which repeats a request by itself; and the audit,
 * which holds what the clients were told, and what the daemon has on record, against the ledger.
 */
#ifndef TESTS_SYSTEM_CRASH_LOAD_H
#define TESTS_SYSTEM_CRASH_LOAD_H

#include <vix/client.h>

#include "tests/system/crash/ledger.h"
#include "tests/system/crash/support.h"

/* For the daemon, so that every record is there for the audit. */
#define LOAD_FLAGS WITH_PLUGIN " --threads 2 --slots 4 --history 200000"

/* What an edit sets, together. */
#define EDITED_PRIORITY VIXC_PRIORITY_HIGH
#define EDITED_TIMEOUT HOUR

#define WARM \
	"command = '" BUILD_DIRECTORY "/tests/system/crash/warm'\ndirectory = ~/\nprocesses = 2\n"
#define LOAD_WORKERS "[worker warm]\n" WARM "max-jobs = 50\n[worker fragile]\n" WARM

enum work {
	COMMAND,
	CALL,
	IDEMPOTENT_CALL,
	WORKER_CALL,
	FRAGILE_CALL, /* to a worker whose keeper may be killed, with the outcomes that it holds */
};

/* A periodic job is a command, and is cancelled once it is no longer among the recent ones. */
enum period {
	NOT_PERIODIC,
	BY_INTERVAL,
	BY_CALENDAR, /* which does not fire during a test; an edit makes it due once */
};

enum {
	RECENT_JOBS = 24
};

struct plan {
	enum vixc_verb verb;
	enum work work;
	int retries;
	bool fatal; /* a command's failure is not retried */
	enum period period;
	bool from_shell; /* a post, by the producer, which is idle */
	struct script script;
};

enum answer {
	UNANSWERED,
	ACCEPTED,
	REFUSED,
	UNKNOWN,
};

/* What the clients know of a job. It has the same number as its entry in the ledger. */
struct account {
	struct plan plan;
	struct vixc_client *client;
	enum answer answer;
	uint64_t id;
	enum vixc_state told;	   /* to a waiter */
	enum vixc_state announced; /* as final, by an event */
	bool garbled;		   /* following it gave other bytes than it wrote */
	bool cancel_sent;
	bool cancel_acknowledged;
	int starts_at_cancel;
	bool change_sent;
	bool edit_acknowledged;
};

struct load {
	struct ledger_entry *ledger;
	struct account *accounts; /* from 1 */
	int count;
	int unsettled; /* jobs whose answer or outcome is still awaited */
	int retired;   /* the periodic jobs up to this one are being cancelled */
	long replies;
	bool has_hooks; /* by load_hooks */
};

struct audit {
	int accepted, refused, unknown;
	int unknown_durable;
	int accepted_from_shell;
	int states[VIXC_STATE_INTERRUPTED + 1];
	int hooks, announced;
	int blamed; /* calls that failed for having run alone in two crashes */
};

extern struct load load;

void load_open(void);

/* Configuration for on-failure for all jobs, and on-finish for commands. The audit checks them. */
const char *load_hooks(void);

/* From now on; it rides out restarts. */
void load_read_events(void);

/* Both return at once. A job that is accepted is then waited for, or followed. */
void load_offer(struct plan plan);
void load_cancel(int number);

/* Edits the job, or else holds it, sees that it is held, and releases it. */
void load_change(int number, bool by_edit);

/* Takes the replies that come within so long, and returns after the first batch. */
void load_step(int64_t timeout);

/* Until nothing is pending. A client that is left hanging fails the test. */
void load_settle(void);

/* Needs a daemon, lets every job end, and fails the test at the first broken promise. */
struct audit load_audit(void);

void load_close(void);

#endif
