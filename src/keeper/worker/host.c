/*
 * A call is named in the keeper's record before the worker gets it, so that a later daemon can tell
 * which had begun. That write is the only access to a file for a call that prints nothing.
 *
 * A call ends with the worker's answer, or else with the worker. It then has its outcome only once
 * the whole tree has gone, as a command does, so that no retry runs beside what is left of it.
 * If none of the call had been read by then, it never began, and goes back to the daemon.
 */
#include "keeper/worker/host.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "keeper/process/footprint.h"
#include "keeper/worker/last_words.h"
#include "output/output.h"
#include "proto/bytes.h"

#define STATE(name) VIX__STATE__STATE_##name
#define EXIT_TIME (2 * SECOND) /* once its descriptor is closed, before SIGTERM */
#define READER_CHECK_INTERVAL SECOND
#define LONGEST_MEASURE_INTERVAL (100 * MILLISECOND)

enum {
	MEASURE_SHARE = 50, /* measuring memory takes one part in so many of the time */
	LAST_READS = 64,    /* more than a socket holds */
};

static void set_limit(struct host *host, int64_t limit)
{
	host->limit = limit;
	host->limit_at = limit > 0 ? clock_after(limit) : FOREVER;
}

static bool is_connected(const struct host *host)
{
	return host->phase == HOST_STARTING || host->phase == HOST_SERVING;
}

/* ---- Ending the worker ---- */

static void hang_up(struct host *host, enum host_phase phase)
{
	close_scoped(&host->socket);
	feed_stop(&host->feed);
	host->phase = phase;
	set_limit(host, phase == HOST_EXITING ? EXIT_TIME : 0);
}

/* The state is that of its call. It is unspecified if only the worker's descendants are left. */
static void end_worker(struct host *host, Vix__State state, bool force)
{
	host->imposed = state;
	execution_end(host->execution, STATE(INTERRUPTED), force);
	hang_up(host, HOST_ENDING);
}

static void blame(struct host *host, const struct message *message, const char *fault)
{
	message_blame(message, fault, &host->cause);
	end_worker(host, STATE(FAILED), false);
}

void host_retire(struct host *host)
{
	host->retiring = true;
	if (host->phase == HOST_STARTING)
		end_worker(host, STATE(INTERRUPTED), false);
	else if (host->phase == HOST_SERVING && !host->busy)
		hang_up(host, HOST_EXITING);
}

/* When a machine goes down, the SIGTERM that interrupts a keeper may reach its worker first. */
static bool has_died(const struct host *host, Vix__State state)
{
	const struct tree *tree = &host->execution->tree;

	return tree->leader_reaped && !(state == STATE(INTERRUPTED) && WIFSIGNALED(tree->status) &&
					WTERMSIG(tree->status) == SIGTERM);
}

/* Only a cancel replaces an earlier reason: the other states may let the job run again. */
void host_end_call(struct host *host, Vix__State state, bool force, const char *reason)
{
	if (!host->busy)
		return;
	if (state == STATE(CANCELLED) || (!host->imposed && !has_died(host, state))) {
		problem_set(&host->cause, "%s", reason);
		host->imposed = state;
	}
	end_worker(host, host->imposed, force);
}

static void meet_limit(struct host *host)
{
	const struct unit_text limit = duration_format(host->limit);

	if (host->phase == HOST_STARTING)
		problem_set(&host->cause,
			    "the worker did not send 'ready' on descriptor 3 within its "
			    "start-timeout of %s",
			    limit.text);
	else if (host->phase == HOST_SERVING)
		problem_set(&host->cause, "it ran past its timeout of %s", limit.text);
	else
		problem_set(&host->cause, "the worker closed descriptor 3; see vix-worker(7)");
	end_worker(host, host->phase == HOST_SERVING ? STATE(TIMED_OUT) : STATE(FAILED), false);
}

/* ---- Outcomes ---- */

static void send_outcome(struct host *host, Keeper__Outcome *outcome)
{
	Keeper__Report report = KEEPER__REPORT__INIT;

	report.kind_case = KEEPER__REPORT__KIND_OUTCOME;
	report.outcome = outcome;
	link_send(host->link, &report);
}

static void send_refusal(struct host *host, uint64_t id, uint32_t attempt)
{
	Keeper__Outcome refusal = KEEPER__OUTCOME__INIT;

	refusal.id = id;
	refusal.attempt = attempt;
	refusal.retiring = true;
	send_outcome(host, &refusal);
}

static bool record_call(struct host *host, uint64_t id, uint32_t attempt)
{
	Keeper__Record *record = &host->execution->record;

	record->id = id;
	record->attempt = attempt;
	return record_write(host->execution->shared->record_file, record);
}

/* If the record cannot be written, a later daemon errs on the safe side: the call had begun. */
static void unrecord_call(struct host *host)
{
	ledger_cancel(&host->ledger);
	record_call(host, 0, 0);
}

/* What was printed since the call was handed over is the worker's own after all. */
static void give_call_back(struct host *host)
{
	const Keeper__Record call = host->execution->record;

	output_remove(host->execution->shared->state_directory, call.id, call.attempt);
	tail_append(&host->news.printed, host->call_output.bytes, host->call_output.size);
	unrecord_call(host);
	send_refusal(host, call.id, call.attempt);
	host->busy = host->news.progress_unsent = false;
}

static void conclude_call(struct host *host, Vix__Attempt *result, ProtobufCBinaryData returned)
{
	Keeper__Outcome outcome = KEEPER__OUTCOME__INIT;

	result->number = host->execution->record.attempt;
	result->started_at = host->started_at;
	result->finished_at = MAX(clock_wall(), host->started_at);
	if (result->state != STATE(COMPLETED))
		result->progress = bytes_of(host->news.progress, host->news.progress_size);
	outcome.id = host->execution->record.id;
	outcome.attempt = result->number;
	outcome.result = result;
	outcome.returned = returned;
	outcome.retiring = host->retiring || host->phase != HOST_SERVING;
	send_outcome(host, &outcome);
	/* If the daemon lacks this outcome too, the record still says that the call began. */
	if (!ledger_close(&host->ledger, &outcome))
		_exit(EXIT_FAILURE);
	host->busy = host->news.progress_unsent = false;
	host->news.progress_size = 0;
}

static bool has_outgrown_limit(struct host *host)
{
	const int64_t start = host->max_memory ? clock_monotonic() : 0;

	if (!host->max_memory || start < host->measure_at)
		return false;

	const bool exceeds = footprint_exceeds(host->max_memory);

	host->measure_at =
		start + MIN((clock_monotonic() - start) * MEASURE_SHARE, LONGEST_MEASURE_INTERVAL);
	return exceeds;
}

static void take_answer(struct host *host, const struct message *answer)
{
	struct execution *execution = host->execution;
	const bool ok = answer->kind == MESSAGE_OK;
	const enum intake intake = feed_intake(&host->feed);
	Vix__Attempt result = VIX__ATTEMPT__INIT;

	if (intake == INTAKE_NONE) { /* so it is no answer to this call */
		blame(host, answer, "before it had read its job");
		return;
	}
	capture_divert(&execution->capture, &host->news.printed);
	execution_count_output(execution, &result);
	result.state = ok ? STATE(COMPLETED) : STATE(FAILED);
	result.fatal = answer->kind == MESSAGE_FATAL;
	if (!ok)
		result.error =
			bytes_of(answer->body, MIN(answer->body_size, (size_t)MAX_MESSAGE_SIZE));
	/* One that has not read its payload would take the rest for its next job. */
	host->retiring |=
		intake == INTAKE_PART || --host->calls_left == 0 || has_outgrown_limit(host);
	conclude_call(host, &result, bytes_of(answer->body, ok ? answer->body_size : 0));
	set_limit(host, 0);
	if (host->retiring)
		host_retire(host);
}

static void explain_death(struct host *host, bool call_unread)
{
	const struct execution *execution = host->execution;
	const int status = execution->tree.status;
	const char *when = host->was_ready ? "" : " before it was ready";

	if (host->busy)
		when = call_unread ? " before it had read its job" : " before it had answered";
	if (execution->shared->report->step != LAUNCH_SUCCEEDED)
		launch_explain(execution->shared->report, &host->cause);
	else if (WIFEXITED(status))
		problem_set(&host->cause, "the worker exited with code %d%s", WEXITSTATUS(status),
			    when);
	else
		problem_set(&host->cause, "the worker was killed by signal %d (%s)%s",
			    WTERMSIG(status), strsignal(WTERMSIG(status)), when);
}

/* The figures of the execution are those of all its calls together, so they are left out. */
static void fail_call(struct host *host)
{
	Vix__Attempt result = host->execution->result;

	result.state = host->imposed ?: STATE(FAILED);
	result.error = bytes_of_text(host->cause.text);
	result.user_time = result.system_time = 0;
	result.peak_memory = 0;
	if (host->imposed)
		result.ending_case = VIX__ATTEMPT__ENDING__NOT_SET;
	conclude_call(host, &result, bytes_of(NULL, 0));
}

/* Leaves the cause in the execution's result, which is reported next. */
static void conclude_worker(struct host *host)
{
	hang_up(host, HOST_OVER);
	if (host->execution->phase != EXECUTION_ENDED)
		return;

	const bool call_unread = host->busy && !host->execution->result.unconfirmed &&
				 feed_intake(&host->feed) == INTAKE_NONE;

	if (!host->imposed)
		explain_death(host, call_unread);
	if (call_unread && (!host->imposed || host->imposed == STATE(FAILED)))
		give_call_back(host);
	if (host->busy) {
		fail_call(host);
	} else if (!host->was_ready || call_unread) {
		const struct last_words words = last_words_of(&host->news.printed);

		if (words.text[0])
			problem_advise(&host->cause, "it printed: %s", words.text);
	}
	news_flush(&host->news, host->link);
	host->execution->result.error = bytes_of_text(host->cause.text);
}

/* ---- What the worker sends ---- */

static void take_ready(struct host *host)
{
	Keeper__Report report = KEEPER__REPORT__INIT;

	host->phase = HOST_SERVING;
	host->was_ready = true;
	set_limit(host, 0);
	capture_divert(&host->execution->capture, &host->news.printed);
	news_flush(&host->news, host->link);
	report.kind_case = KEEPER__REPORT__KIND_READY;
	report.ready = (uint32_t)host->execution->tree.leader;
	link_send(host->link, &report);
}

static void take_message(struct host *host, const struct message *message)
{
	if (message->kind == MESSAGE_INVALID)
		end_worker(host, STATE(FAILED), false);
	else if (message->kind == MESSAGE_READY && host->was_ready)
		blame(host, message, "a second time");
	else if (message->kind == MESSAGE_READY)
		take_ready(host);
	else if (!host->busy)
		blame(host, message, host->was_ready ? "while it had no job" : "before 'ready'");
	else if (message->kind == MESSAGE_PROGRESS)
		news_set_progress(&host->news, message->body, message->body_size);
	else if (parser_held(&host->parser) > 0) /* so the result would be cut short */
		blame(host, message, "and then more bytes than that");
	else
		take_answer(host, message);
}

/* Returns whether there may be more to read. */
static bool read_worker(struct host *host)
{
	size_t room;
	void *space = parser_space(&host->parser, &room);

	if (!space) {
		problem_set(&host->cause, "there was no memory for the worker's answer");
		end_worker(host, STATE(FAILED), false);
		return false;
	}

	const ssize_t size = recv(host->socket, space, room, MSG_DONTWAIT);

	if (size == 0 || (size < 0 && errno != EAGAIN))
		hang_up(host, HOST_EXITING);
	parser_commit(&host->parser, (size_t)MAX(size, 0));
	for (struct message message;
	     is_connected(host) &&
	     (message = parser_next(&host->parser, &host->cause)).kind != MESSAGE_INCOMPLETE;)
		take_message(host, &message);
	return size > 0 && is_connected(host);
}

struct pollfd host_poll(const struct host *host)
{
	return (struct pollfd){.fd = is_connected(host) ? host->socket : -1,
			       .events = host->feed.rest ? POLLIN | POLLOUT : POLLIN};
}

/* An idle worker is left alone: if it has closed its descriptor, the next call finds that out. */
static int64_t next_check(const struct host *host)
{
	const bool owes_message =
		host->phase == HOST_STARTING || (host->phase == HOST_SERVING && host->busy);

	return owes_message && host->feed.far_end >= 0 ? host->check_at : FOREVER;
}

static void check_reader(struct host *host)
{
	if (next_check(host) == FOREVER || clock_monotonic() < host->check_at)
		return;
	host->check_at = clock_after(READER_CHECK_INTERVAL);
	feed_check_reader(&host->feed, host->socket, host->execution->tree.leader);
}

int64_t host_next_time(const struct host *host)
{
	if (!host_is_used(host))
		return FOREVER;

	const int64_t due = MIN(host->limit_at, next_check(host));

	return MIN(due, news_next_time(&host->news, host->link));
}

void host_advance(struct host *host, short events)
{
	const bool exited = host->execution->tree.leader_reaped;

	if (!host_is_used(host) || host->phase == HOST_OVER)
		return;
	if (host->feed.rest && (events & POLLOUT))
		feed_continue(&host->feed, host->socket);
	if (is_connected(host) && (exited || (events & ~POLLOUT)))
		for (int reads = 1; read_worker(host) && exited && reads < LAST_READS; reads++)
			continue;
	if (exited && host->phase != HOST_ENDING)
		end_worker(host, STATE(UNSPECIFIED), false);
	else if (host->limit_at != FOREVER && clock_monotonic() >= host->limit_at)
		meet_limit(host);
	check_reader(host);
	if (execution_is_active(host->execution))
		news_send(&host->news, host->link);
	else
		conclude_worker(host);
}

/* ---- What the daemon sends ---- */

void host_start(struct host *host, const struct execution_shared *shared,
		const Keeper__Order *order, struct arena *arena)
{
	int ends[2] = {-1, -1};

	ledger_init(&host->ledger, order->hire->worker_id);
	host->phase = HOST_STARTING;
	host->calls_left = order->hire->max_jobs;
	host->max_memory = order->hire->max_memory;
	set_limit(host, order->hire->start_timeout);
	socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
	host->socket = ends[0];
	host->feed.far_end = ends[1];
	host->check_at = clock_after(READER_CHECK_INTERVAL);
	execution_start_worker(host->execution, shared, order,
			       &(struct worker_fittings){.socket = ends[1],
							 .number = WORKER_DESCRIPTOR,
							 .hosting = &host->ledger.names,
							 .printed = &host->news.printed},
			       arena);
}

static bool hand_over(struct host *host, const Keeper__Call *call)
{
	if (host->phase != HOST_SERVING || host->busy ||
	    !ledger_open(&host->ledger, call->id, call->attempt))
		return false;
	host->started_at = clock_wall();
	if (record_call(host, call->id, call->attempt) &&
	    feed_begin(&host->feed, host->socket, call))
		return true;
	unrecord_call(host);
	return false;
}

void host_call(struct host *host, const Keeper__Call *call)
{
	struct execution *execution = host->execution;

	if (!hand_over(host, call)) {
		send_refusal(host, call->id, call->attempt);
		host_retire(host);
		return;
	}
	host->busy = true;
	host->attached = call->attached;
	host->check_at = clock_after(READER_CHECK_INTERVAL);
	host->call_output.size = 0;
	execution->note[0] = '\0';
	execution->kill_grace = MAX(call->kill_grace, 0);
	set_limit(host, call->timeout);
	capture_aim(&execution->capture,
		    (struct output_name){execution->shared->state_directory, call->id,
					 call->attempt, 0},
		    call->max_log, &host->call_output);
}

void host_repeat(struct host *host)
{
	for (size_t i = 0; i < host->ledger.ended.n_outcomes; i++)
		send_outcome(host, host->ledger.outcomes[i]);
	host->news.progress_unsent = host->news.progress_size > 0;
}
