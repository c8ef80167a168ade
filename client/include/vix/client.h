/*
 * The client library of vixd. See libvixclient(3).
 *
 * Every request returns a future. To block, await it:
 *
 *	struct vixc_reply *reply = vixc_await(vixc_post(client, &job), VIXC_FOREVER);
 *
 * Errors: whatever goes wrong with a request, from a bad argument to a missing daemon, is in the
 * `error` of its reply. No future and no awaited reply is NULL.
 *
 * Ownership: the library copies what it is given. Each future goes to exactly one of vixc_await,
 * vixc_then and vixc_discard. What vixc_open and vixc_await return, the caller frees, in any order;
 * what a callback is shown lasts until it returns.
 *
 * Times are nanoseconds since the Unix epoch and durations are nanoseconds. In a structure, zero or
 * NULL asks for the default; in a reply, zero or "" means "not set", and no string is NULL.
 * One thread at a time may use a client and its futures and replies. After fork(2), both
 * processes may: the child gets a connection of its own.
 */
#ifndef VIX_CLIENT_H
#define VIX_CLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VIXC_SECOND INT64_C(1000000000)
#define VIXC_FOREVER INT64_MAX

struct vixc_client;
struct vixc_future;

struct vixc_bytes {
	const void *data;
	size_t size;
};

/* Errors */

enum vixc_code {
	VIXC_OK,
	VIXC_ERROR_REJECTED, /* the daemon is not accepting jobs */
	VIXC_ERROR_QUEUE_FULL,
	VIXC_ERROR_INVALID_ARGUMENT,
	VIXC_ERROR_STORAGE,
	VIXC_ERROR_OUTCOME_UNKNOWN, /* the request may or may not have taken effect */
	VIXC_ERROR_NEVER_ISSUED,
	VIXC_ERROR_NOT_ON_RECORD,
	VIXC_ERROR_WRONG_STATE,
	VIXC_ERROR_TIMED_OUT, /* the wait; the job goes on */
	VIXC_ERROR_STOPPED,   /* the daemon is exiting */
	VIXC_ERROR_LIMIT,
	VIXC_ERROR_PERMISSION,
	VIXC_ERROR_VERSION,
	VIXC_ERROR_PROTOCOL,
	VIXC_ERROR_NO_MEMORY,

	/* These come from the library alone. */
	VIXC_ERROR_NO_DAEMON = 100, /* none is listening, or it did not come back */
	VIXC_ERROR_DISCONNECTED,    /* the connection ended, and the request changed nothing */
	VIXC_ERROR_STORE_CHANGED,   /* ids now mean other jobs; this client is of no more use */
	VIXC_ERROR_FORKED,	    /* the request is the parent process's, and goes on there */
};

struct vixc_error {
	enum vixc_code code;
	const char *message; /* one sentence; it may quote users' bytes, so escape it for display */
	uint64_t id;	     /* the job that it is about, if any */
};

/* The work to do */

enum vixc_priority {
	VIXC_PRIORITY_LOWEST = -2,
	VIXC_PRIORITY_LOW,
	VIXC_PRIORITY_NORMAL,
	VIXC_PRIORITY_HIGH,
	VIXC_PRIORITY_HIGHEST,
};

struct vixc_need {
	const char *resource;
	uint32_t count; /* by default one */
};

struct vixc_options {
	const char *queue;
	const char *label;
	const char *key; /* while a job with this key is unfinished, no second is made */
	enum vixc_priority priority;
	int64_t timeout;  /* of each attempt */
	int64_t deadline; /* the time to start by */
	int64_t delay;
	int64_t at;
	int64_t every;
	uint32_t retries;
	int64_t backoff;
	const uint64_t *after;
	size_t after_count;
	bool allow_after_stop;
	/* The future ends with the job's outcome, and shows the id and first state as progress. */
	bool report;
	bool replace; /* with a key: cancel the jobs that have it, and start when they have ended */
	/*
	 * With a key: join a completed job too, and keep the job as vixc_handle does. An earlier
	 * job with the key and `once` that did not complete can then not be retried. If another job
	 * with the key completes before this one starts, this one is cancelled.
	 */
	bool once;
	bool hold;	 /* do not start until vixc_release; in a status, it is held now */
	uint32_t slots;	 /* of its queue; by default one */
	uint64_t memory; /* in bytes: reserved for a command, and the most that it may use */
	const struct vixc_need *needs;
	size_t need_count;
	const char *cron;	   /* instead of `every`: an expression of crontab(5) */
	const char *zone;	   /* for that, such as "Europe/Berlin"; by default the caller's */
	const uint64_t *after_any; /* like `after`, but these may end in any way */
	size_t after_any_count;
	const uint32_t *no_retry_on; /* exit codes */
	size_t no_retry_on_count;
};

/* A call has a handler, and a command has arguments. Lists of strings end with NULL. */
struct vixc_job {
	const char *handler;
	struct vixc_bytes payload; /* a call's argument, or a command's standard input */

	const char *const *arguments;
	const char *directory; /* by default the current one; may be relative to it */
	const char *const
		*environment;	      /* by default the caller's, unless jobs run as another user */
	const char *const *variables; /* NAME=VALUE, laid over the environment */
	/*
	 * For vixc_submit: three descriptors to be the command's standard input, output and error.
	 * A negative one, or a terminal as input, becomes /dev/null. By default output is captured.
	 */
	const int *descriptors;

	const struct vixc_options *options;

	/* With `descriptors`: at most 64 more, which the command gets under the same numbers. */
	const int *other_descriptors;
	size_t other_descriptor_count;
};

/* What became of it */

enum vixc_state {
	VIXC_STATE_NONE,
	VIXC_STATE_WAITING,
	VIXC_STATE_QUEUED,
	VIXC_STATE_RUNNING,
	VIXC_STATE_COMPLETED, /* this one and all after it are final */
	VIXC_STATE_FAILED,
	VIXC_STATE_TIMED_OUT,
	VIXC_STATE_CANCELLED,
	VIXC_STATE_SKIPPED,
	VIXC_STATE_INTERRUPTED,
};

enum vixc_verb {
	VIXC_VERB_NONE,
	VIXC_VERB_POST,
	VIXC_VERB_SUBMIT,
	VIXC_VERB_HANDLE,
};

/* One item of a resource, or an amount of one that has no items. */
struct vixc_holding {
	const char *resource;
	const char *item;
	uint64_t amount;
};

struct vixc_attempt {
	uint32_t number; /* from 1 */
	enum vixc_state state;
	int64_t started_at;
	int64_t finished_at;
	int exit_code; /* -1 unless the command exited */
	int signal;    /* that killed it */
	const char *error;
	const char *note;
	bool unconfirmed; /* some process may have survived */
	int64_t user_time;
	int64_t system_time;
	uint64_t peak_memory;
	uint64_t stored_bytes;
	uint64_t missing_bytes;
	const char *progress; /* the last that it reported, unless it completed */
	bool fatal;	      /* it failed in a way that is never retried */
	uint32_t process_id;  /* of a command, while it runs */
	const struct vixc_holding *holdings;
	size_t holding_count;
	uint64_t memory; /* of a running command, when it was last measured */
};

struct vixc_status {
	uint64_t id;
	enum vixc_state state;
	enum vixc_verb verb;
	const char *queue;
	const char *handler;	      /* "" for a command */
	const char *const *arguments; /* ends with NULL; empty for a call */
	const char *directory;
	struct vixc_options options;
	int64_t submitted_at;
	int64_t started_at; /* of the last attempt */
	int64_t finished_at;
	int64_t due_at;
	uint32_t attempt_count;
	const struct vixc_attempt
		*attempts; /* oldest first: from vixc_show all kept, else the last */
	size_t attempts_listed;
	const struct vixc_attempt *last_attempt; /* or NULL */
	const char *error;			 /* why it did not complete */
	const char *reason;			 /* why it is not running yet */
	bool logs_removed;
	const char *const *variables; /* their names alone; ends with NULL */
};

struct vixc_stream {
	struct vixc_bytes bytes;
	uint64_t missing; /* bytes not stored: before these in progress, in all in a last reply */
};

struct vixc_output {
	uint32_t attempt;
	struct vixc_stream out;
	struct vixc_stream err;
	int64_t time; /* in progress: by when the piece had been read from the command */
};

enum vixc_event_kind {
	VIXC_EVENT_NONE,
	VIXC_EVENT_STATE,   /* the job has entered that state */
	VIXC_EVENT_ATTEMPT, /* an attempt has ended, and the job goes on */
	VIXC_EVENT_PROGRESS,
	VIXC_EVENT_MISSED, /* of no job: events may have been lost here */
};

struct vixc_event {
	enum vixc_event_kind kind;
	int64_t time;
	uint64_t id;
	enum vixc_state state; /* the job's */
	const char *queue;
	const char *label;
	const char *key;
	uint32_t attempt;		  /* the number of the one that is running or ran last */
	const struct vixc_attempt *ended; /* that attempt, if it ends with this event; or NULL */
	const char *error;
	const char *progress;
	int64_t due_at;
	uint64_t missed; /* how many, selected or not; zero if that is unknown */
};

struct vixc_event_batch {
	const struct vixc_event *items;
	size_t count;
};

/* The daemon */

struct vixc_daemon {
	const char *software;
	const char *socket;
	uint32_t user_id; /* that jobs run as */
	uint32_t process_id;
	uint64_t store_id;
};

struct vixc_queue {
	const char *name;
	uint32_t slots; /* zero for no limit */
	bool paused;
	const char *const *launcher; /* ends with NULL */
	uint64_t waiting;
	uint64_t queued;
	uint64_t running;
	uint64_t slots_taken;
	int64_t start_interval; /* its rate: the least time from one start to the next */

	/* Jobs that have ended in it, since the daemon started. */
	uint64_t completed;
	uint64_t failed;
	uint64_t timed_out;
	uint64_t cancelled;
	uint64_t skipped;
	uint64_t interrupted;

	/* Rounds of its periodic jobs that have failed, timed out or been interrupted, since then.
	 */
	uint64_t failed_rounds;
};

struct vixc_worker {
	const char *name;
	uint64_t processes; /* as configured */
	uint64_t starting;
	uint64_t idle;
	uint64_t busy;
	uint64_t restarts; /* processes that ended, other than for idleness or a reload */
	uint64_t jobs;	   /* attempts that have ended */
	const char *error; /* why it cannot start */

	/* These two are empty in the metrics. */
	const char *const *command;
	struct vixc_bytes printed; /* the last 8 KiB, outside its jobs */
};

/* What all queues share. The first is "memory", in bytes. */
struct vixc_resource {
	const char *name;
	uint64_t total;
	uint64_t free;
	const char *const *items; /* both end with NULL; a shared item comes once for each share */
	const char *const *free_items;
	const char *variable;
};

struct vixc_handler {
	const char *name;
	const char *description;
	const char *plugin; /* "" for a built-in */
	bool on_loop;
	bool idempotent;
	bool pure_wait;
	const struct vixc_worker *worker; /* or NULL */
};

enum vixc_policy {
	VIXC_POLICY_DEFAULT,
	VIXC_POLICY_DRAIN,
	VIXC_POLICY_FINISH,
	VIXC_POLICY_DETACH,
	VIXC_POLICY_INTERRUPT,
};

enum vixc_phase {
	VIXC_PHASE_NONE,
	VIXC_PHASE_RUNNING,
	VIXC_PHASE_STOPPING,
	VIXC_PHASE_STOPPED,
};

struct vixc_histogram {
	size_t bucket_count;
	const int64_t *bounds;	/* the inclusive upper end of each bucket but the last */
	const uint64_t *counts; /* in each bucket alone */
	double total_seconds;
};

struct vixc_metrics {
	uint64_t worker_count;
	uint64_t idle_workers;
	uint64_t busy_workers;
	uint64_t waiting_tasks;
	uint64_t pending_tasks;
	uint64_t active_tasks;
	uint64_t submitted_tasks;
	uint64_t rejected_tasks;
	uint64_t completed_tasks;
	uint64_t failed_tasks;
	uint64_t timed_out_tasks;
	uint64_t cancelled_tasks;
	uint64_t skipped_tasks;
	uint64_t interrupted_tasks;
	struct vixc_histogram wait_time;
	struct vixc_histogram run_time;
	const struct vixc_queue *queues;
	size_t queue_count;
	enum vixc_phase phase;
	int64_t started_at;
	const char *storage_error;
	const struct vixc_worker *workers;
	size_t worker_total; /* of those; `worker_count` is that of the pool's threads */
	const struct vixc_resource *resources;
	size_t resource_count;
};

/* Replies */

struct vixc_tally {
	uint64_t count;			   /* of the jobs that were changed */
	const struct vixc_error *refusals; /* one for each id that was not */
	size_t refusal_count;
	uint64_t unchanged; /* jobs that were held, or released, already */
};

struct vixc_page {
	const struct vixc_status *jobs;
	size_t count;
	uint64_t cursor; /* for the next page; zero after the last */
};

struct vixc_queues {
	const struct vixc_queue *items;
	size_t count;
	const struct vixc_resource *resources;
	size_t resource_count;
};

struct vixc_handlers {
	const struct vixc_handler *items;
	size_t count;
};

/*
 * Each request below names, after "->", the members that are set when error.code is VIXC_OK.
 * An outcome is id, state and status, which only a completed call may lack. A job that fails is
 * an outcome, not an error.
 */
struct vixc_reply {
	struct vixc_error error;
	uint64_t id; /* after an error too, if the job is known to have been accepted */
	enum vixc_state state;
	bool existing;		   /* the id is that of an earlier job with the same key */
	struct vixc_bytes payload; /* followed by a NUL, as is the output in a last reply */
	const struct vixc_status *status;
	const struct vixc_output *output;
	const struct vixc_tally *tally;
	const struct vixc_page *page;
	const struct vixc_queues *queues;
	const struct vixc_handlers *handlers;
	const struct vixc_metrics *metrics;
	const struct vixc_daemon *daemon;
	bool differs; /* with `existing`: that job has other work or options */
	const char *const *needing_restart;    /* keys of the configuration; ended by NULL */
	const struct vixc_event_batch *events; /* only in progress */
};

void vixc_reply_free(struct vixc_reply *reply);

/* Clients */

struct vixc_config {
	const char *socket;   /* by default VIX_SOCKET, or else this user's */
	bool system;	      /* instead of either default, the system service's */
	int64_t patience;     /* with a daemon that restarts or does not read; by default 30 s */
	bool wait_for_daemon; /* hold requests that meet an absent or draining daemon, so long */
};

/* NULL only without memory. The first request connects, as does the first after a loss. */
struct vixc_client *vixc_open(const struct vixc_config *config);

/* Changes that setting, for the requests that follow. */
void vixc_set_wait_for_daemon(struct vixc_client *client, bool wait_for_daemon);

/* Ends every pending future with an error, and so cancels the jobs given to vixc_submit. */
void vixc_close(struct vixc_client *client);

/*
 * A request is written at once if no other is pending. Otherwise it may be buffered, until a few
 * kilobytes have gathered, a function here has to wait, or vixc_process or this one is called.
 */
void vixc_flush(struct vixc_client *client);

/* Writes, reads and runs callbacks. Waits, at most so long, if something is pending but not due. */
void vixc_process(struct vixc_client *client, int64_t timeout);

/* How many futures have not ended or not had their callback. */
size_t vixc_pending(const struct vixc_client *client);

/* Whether so much awaits the daemon that a new request would first wait, and run callbacks. */
bool vixc_busy(const struct vixc_client *client);

/*
 * For an event loop: a descriptor that is readable whenever vixc_process(client, 0) is due. It is
 * the client's, and stays the same across reconnections. -1, with errno, if it cannot be made.
 */
int vixc_descriptor(struct vixc_client *client);

/* Futures */

/*
 * A callback may make requests, but may not wait or close the client. With thousands of futures
 * pending, a request may run the callbacks of earlier ones.
 */
typedef void vixc_callback(void *context, const struct vixc_reply *reply);

/*
 * Waits for the reply. Past the timeout that is VIXC_ERROR_TIMED_OUT, or _OUTCOME_UNKNOWN for a
 * request that changes something.
 */
struct vixc_reply *vixc_await(struct vixc_future *future, int64_t timeout);

/* Has the reply shown to a callback, once, by a later call that waits, processes or closes. */
void vixc_then(struct vixc_future *future, vixc_callback *callback, void *context);

/* The request goes on, and its reply is dropped. */
void vixc_discard(struct vixc_future *future);

/* Whether the future has ended within the timeout, which may be 0. It stays the caller's. */
bool vixc_ready(struct vixc_future *future, int64_t timeout);

/*
 * Shows a callback what comes before the end: id and state of a job with `report`, and each piece
 * of `output`, which the last reply then lacks. Call it straight after the request.
 */
void vixc_on_progress(struct vixc_future *future, vixc_callback *callback, void *context);

/* Requests that make jobs */

/* -> id, existing, differs. After a lost connection they are resent, and take effect once. */
struct vixc_future *vixc_post(struct vixc_client *client, const struct vixc_job *job);
struct vixc_future *vixc_handle(struct vixc_client *client, const struct vixc_job *job);

/* -> an outcome; payload for a call; output for a command without descriptors */
struct vixc_future *vixc_submit(struct vixc_client *client, const struct vixc_job *job);

/*
 * Requests that wait. They ride out a restart of the daemon, as do post and handle with `report`.
 */

/* -> the outcome, with status, of the first of these to finish. A timeout of 0 is none. */
struct vixc_future *vixc_wait(struct vixc_client *client, const uint64_t *ids, size_t count,
			      int64_t timeout);

/* -> nothing, once nothing runs and nothing queued can start */
struct vixc_future *vixc_wait_idle(struct vixc_client *client, int64_t timeout);

/* -> an outcome and payload, of a call that was given to vixc_handle */
struct vixc_future *vixc_result(struct vixc_client *client, uint64_t id);

struct vixc_log_query {
	uint64_t id;
	uint32_t attempt; /* by default the last, and with `follow` all later ones too */
	bool follow;
	bool tail; /* begin with the last `lines` lines of each stream */
	uint64_t lines;
	bool direct; /* pieces of a long output may be read from its file: faster, but it blocks */
};

/* -> id, state, status, output */
struct vixc_future *vixc_logs(struct vixc_client *client, const struct vixc_log_query *query);

/* Selects the jobs that match all that is set. */
struct vixc_filter {
	unsigned states; /* a sum of 1u << state */
	const char *queue;
	const char *label; /* a final * matches any ending */

	/* For vixc_list alone, as is `brief`. */
	uint32_t limit;	 /* at most, and by default, 1000 */
	uint64_t cursor; /* only ids above this */
	bool latest;	 /* instead of paging: the jobs that finished last, the very last first */

	const char *key;
	int64_t since; /* a job's time is when it finished, or until then when it was submitted */
	int64_t before;
	const uint64_t *ids;
	size_t id_count;
	bool brief; /* of each job only id, state and finished_at */
};

/* Requests that change jobs. -> tally */

struct vixc_future *vixc_cancel(struct vixc_client *client, const uint64_t *ids, size_t count,
				bool force);
struct vixc_future *vixc_retry(struct vixc_client *client, const uint64_t *ids, size_t count);
struct vixc_future *vixc_retry_failed(struct vixc_client *client);
struct vixc_future *vixc_forget(struct vixc_client *client, const uint64_t *ids, size_t count);
struct vixc_future *vixc_forget_finished(struct vixc_client *client);

/* These refuse a filter that is empty, or has an empty text or list of ids. */
struct vixc_future *vixc_cancel_selected(struct vixc_client *client,
					 const struct vixc_filter *filter, bool force);
struct vixc_future *vixc_retry_selected(struct vixc_client *client,
					const struct vixc_filter *filter);
struct vixc_future *vixc_forget_selected(struct vixc_client *client,
					 const struct vixc_filter *filter);
struct vixc_future *vixc_hold(struct vixc_client *client, const struct vixc_filter *filter);
struct vixc_future *vixc_release(struct vixc_client *client, const struct vixc_filter *filter);

struct vixc_changes {
	/* What it sets replaces the job's own, but variables are added. It may be NULL. */
	const struct vixc_job *job;
	const char *const *unset; /* names of options, or "payload"; ends with NULL */
	bool first;		  /* to the front of its queue, until it has run */
	bool now;		  /* it is due; a periodic job has one more run */
	bool retry;		  /* for finished jobs, which then run again */
};

/* Changes jobs that are not running, each wholly or not at all. */
struct vixc_future *vixc_edit(struct vixc_client *client, const struct vixc_filter *filter,
			      const struct vixc_changes *changes);

/* Cancels what is queued, and what is waiting if asked, in one queue or with NULL in all. */
struct vixc_future *vixc_clear(struct vixc_client *client, const char *queue, bool waiting);

/* Requests that look */

/* -> page */
struct vixc_future *vixc_list(struct vixc_client *client, const struct vixc_filter *filter);

/*
 * -> events, as progress, for the selected jobs or with NULL for all. The first batch is empty, and
 * says that they have begun. It rides out restarts, and ends only with an error or when discarded.
 */
struct vixc_future *vixc_events(struct vixc_client *client, const struct vixc_filter *filter);

/* -> id, state, status; for an id of 0, of the newest job that is not a hook */
struct vixc_future *vixc_show(struct vixc_client *client, uint64_t id);

/* The reply's payload is the job's input. That of a completed post, or a submit, is not kept. */
struct vixc_future *vixc_get_payload(struct vixc_client *client, uint64_t id);

/* -> queues, handlers, metrics and daemon, in turn */
struct vixc_future *vixc_get_queues(struct vixc_client *client);
struct vixc_future *vixc_get_handlers(struct vixc_client *client);
struct vixc_future *vixc_get_metrics(struct vixc_client *client);
struct vixc_future *vixc_get_daemon(struct vixc_client *client);

/* Requests that change queues. -> queues */

/* Makes the queue if there is none. Zero slots are no limit. */
struct vixc_future *vixc_set_slots(struct vixc_client *client, const char *queue, uint32_t slots);

/* Likewise. Starts are at least `interval` apart: VIXC_SECOND / 5 is five a second, 0 no limit. */
struct vixc_future *vixc_set_rate(struct vixc_client *client, const char *queue, int64_t interval);

/* One queue, or with NULL all. */
struct vixc_future *vixc_set_paused(struct vixc_client *client, const char *queue, bool paused);

/* One that has no unfinished job, and is not configured. */
struct vixc_future *vixc_remove_queue(struct vixc_client *client, const char *queue);

/* Requests that change the daemon. -> nothing */

struct vixc_drain {
	enum vixc_policy policy;
	bool has_timeout;
	int64_t timeout; /* of the drain; VIXC_FOREVER for no bound */
	bool no_wait;	 /* end at once, not when the daemon has stopped or exited */
};

struct vixc_future *vixc_shutdown(struct vixc_client *client, const struct vixc_drain *drain);
struct vixc_future *vixc_stop(struct vixc_client *client, const struct vixc_drain *drain);
struct vixc_future *vixc_start(struct vixc_client *client);

/* -> needing_restart, once the changed workers and the named one, if any, have been replaced */
struct vixc_future *vixc_reload(struct vixc_client *client, const char *worker);

/* Names and exit codes */

/* Returned by value, so that `vixc_state_name(state).text` can be an argument of printf. */
struct vixc_name {
	char text[32];
};

struct vixc_name vixc_state_name(enum vixc_state state); /* "timed_out" */
struct vixc_name vixc_verb_name(enum vixc_verb verb);
struct vixc_name vixc_policy_name(enum vixc_policy policy);
struct vixc_name vixc_phase_name(enum vixc_phase phase);
struct vixc_name vixc_event_kind_name(enum vixc_event_kind kind);

/* Any letter case, and '-' for '_'. Zero for a name that is none of them. */
enum vixc_state vixc_state_parse(const char *name);
enum vixc_policy vixc_policy_parse(const char *name);

enum vixc_exit {
	VIXC_EXIT_CALL_FAILED = 1,
	VIXC_EXIT_OUTCOME_UNKNOWN = 119,
	VIXC_EXIT_WAIT_TIMED_OUT = 120,
	VIXC_EXIT_SKIPPED = 121,
	VIXC_EXIT_INTERRUPTED = 122,
	VIXC_EXIT_CANCELLED = 123,
	VIXC_EXIT_TIMED_OUT = 124,
	VIXC_EXIT_ERROR = 125,
	VIXC_EXIT_CANNOT_EXECUTE = 126,
	VIXC_EXIT_NOT_FOUND = 127,
	VIXC_EXIT_SIGNAL = 128, /* plus its number */
};

/* What vixctl exits with: the command's own code or one of the above; 0 for an unfinished job. */
int vixc_exit_code(const struct vixc_reply *reply);

#ifdef __cplusplus
}
#endif

#endif
