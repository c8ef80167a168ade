/*
 * The keeper process. It starts with a listening socket on which its daemon's connection already
 * waits. It says hello, takes an order, runs it, reports the result, keeps that until it is
 * released, and waits for the next order, until it is dismissed.
 *
 * It serves one connection at a time, to its very end, and only then accepts the next. So an order
 * that a dead daemon left unread has been carried out before the next daemon gets its hello, and a
 * hello that names no job proves that there is none.
 *
 * Without a daemon, an idle keeper exits. A busy one goes on, unless its job is attached; it then
 * syncs the result to its record and exits, or stays for as long as the disk refuses that.
 * SIGTERM interrupts the job and leads to the same exit.
 *
 * An order may be for a worker, which is then the keeper's last: see worker/host.h.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/spin.h"
#include "keeper/daemon/keepers.h"
#include "keeper/process/execution.h"
#include "keeper/process/footprint.h"
#include "keeper/process/link.h"
#include "keeper/process/reporter.h"
#include "keeper/worker/host.h"

#define SAVE_INTERVAL (5 * SECOND)

enum {
	POLL_DAEMON,
	POLL_SIGNALS,
	POLL_WORKER,
	POLL_OUTPUT,
	POLL_COUNT = POLL_OUTPUT + OUTPUT_STREAM_COUNT,

	/* A child's peak memory starts from its parent's, so a grown keeper is replaced. */
	LARGE_ORDER_SIZE = 256 << 10,
};

struct self {
	struct process_name name;
	pid_t daemon; /* that started it */
	int directory;
	int signals;
	struct execution_shared shared;
	struct arena arena;
	struct link link;
	struct execution execution;
	struct reporter reporter;
	struct host host;
	struct spin spin;

	bool retiring;	   /* it takes no other order */
	bool leaving;	   /* it exits as soon as its result is safe */
	bool disconnected; /* the connection was lost while an attached job ran */
};

static void refuse_order(struct self *self, const struct problem *cause)
{
	reporter_send_unstarted(&self->reporter, cause);
	self->execution.phase = EXECUTION_IDLE;
}

/* A process that was left alone is still this keeper's child, and must not pass for a new job's. */
static void report_ended(struct self *self)
{
	self->retiring |= !self->execution.tree.gone || self->execution.result.missing_bytes > 0;
	reporter_send_ended(&self->reporter, self->retiring || self->leaving);
}

static void report_news(struct self *self)
{
	host_advance(&self->host, 0);
	if (self->execution.phase == EXECUTION_UNSTARTED)
		refuse_order(self, &self->execution.error);
	else if (self->execution.phase == EXECUTION_ENDED && !self->reporter.ended)
		report_ended(self);
	if (execution_is_active(&self->execution))
		reporter_send_changes(&self->reporter);
}

static bool can_start(struct self *self, const Keeper__Order *order, struct problem *problem)
{
	int *record_file = &self->shared.record_file;
	struct stat status;

	if (self->leaving || self->retiring)
		return problem_set(problem, "the keeper was about to exit");
	if (order->descriptors != self->link.descriptors.count)
		return problem_set(problem, "the keeper ran out of descriptors");
	if (*record_file < 0)
		*record_file =
			openat(self->directory, keeper_file_name(self->name, RECORD_SUFFIX).text,
			       O_WRONLY | O_CLOEXEC);
	if (*record_file < 0 || fstat(*record_file, &status) < 0)
		return problem_system(problem, "cannot open the keeper's record");
	return status.st_nlink > 0 || problem_set(problem, "the keeper's record has been removed");
}

static void take_order(struct self *self, const Keeper__Order *order)
{
	struct problem problem;

	reporter_reset(&self->reporter);
	if (!can_start(self, order, &problem))
		refuse_order(self, &problem);
	else if (order->hire)
		host_start(&self->host, &self->shared, order, &self->arena);
	else
		execution_start(&self->execution, &self->shared, order,
				self->link.descriptors.numbers, &self->arena);
	descriptor_set_close(&self->link.descriptors);
	self->retiring |= order->hire || self->arena.spent > LARGE_ORDER_SIZE;
}

static void take_end(struct self *self, const Keeper__End *end)
{
	const Vix__State state = end->state == VIX__STATE__STATE_CANCELLED
					 ? end->state
					 : VIX__STATE__STATE_INTERRUPTED;

	if (host_is_used(&self->host))
		host_end_call(&self->host, state, end->force, "");
	else
		execution_end(&self->execution, state, end->force);
}

/* False for a request that is out of turn. One of an unknown kind is from a newer daemon. */
static bool handle_request(struct self *self, const Keeper__Request *request)
{
	switch (request->kind_case) {
	case KEEPER__REQUEST__KIND_ORDER:
		if (self->execution.phase != EXECUTION_IDLE)
			return false;
		take_order(self, request->order);
		return true;
	case KEEPER__REQUEST__KIND_END:
		take_end(self, request->end);
		return true;
	case KEEPER__REQUEST__KIND_SUSPEND:
		execution_suspend(&self->execution, request->suspend);
		return true;
	case KEEPER__REQUEST__KIND_WATCH:
		self->reporter.watched = true;
		return true;
	case KEEPER__REQUEST__KIND_RELEASE:
	case KEEPER__REQUEST__KIND_DISMISS:
		if (execution_is_active(&self->execution))
			return false;
		self->execution.phase = EXECUTION_IDLE;
		self->leaving |= request->kind_case == KEEPER__REQUEST__KIND_DISMISS;
		return true;
	case KEEPER__REQUEST__KIND_CALL:
		reporter_reset_output(&self->reporter);
		host_call(&self->host, request->call);
		return true;
	case KEEPER__REQUEST__KIND_RELEASE_CALL:
		ledger_release(&self->host.ledger, request->release_call->id,
			       request->release_call->attempt);
		return true;
	case KEEPER__REQUEST__KIND_RETIRE:
		host_retire(&self->host);
		return true;
	default:
		return true;
	}
}

static bool handle_requests(struct self *self)
{
	for (Keeper__Request *request; link_next(&self->link, &self->arena, &request);) {
		if (!request)
			return true;
		if (!handle_request(self, request))
			break;
		arena_reset(&self->arena);
		report_news(self);
	}
	arena_reset(&self->arena);
	return false;
}

/* The reason is only for a job that this is the first to end. */
static void interrupt(struct self *self, const char *reason)
{
	struct execution *execution = &self->execution;
	bool was_imposed = execution->imposed;

	if (host_is_used(&self->host)) {
		host_end_call(&self->host, VIX__STATE__STATE_INTERRUPTED, false, reason);
		host_retire(&self->host);
		return;
	}
	execution_end(execution, VIX__STATE__STATE_INTERRUPTED, false);
	if (execution_is_active(execution) && execution->imposed && !was_imposed)
		problem_set(&execution->error, "%s", reason);
}

static bool accept_daemon(struct self *self)
{
	if (!link_accept(&self->link, KEEPER_LISTENER))
		return false;
	reporter_reset(&self->reporter);
	reporter_send_hello(&self->reporter);
	host_repeat(&self->host);
	report_news(self);
	return true;
}

static bool save_outcomes(const struct self *self)
{
	const Keeper__Outcomes *outcomes = &self->host.ledger.ended;

	return outcomes->n_outcomes == 0 || outcomes_write(self->shared.record_file, outcomes);
}

static void lose_daemon(struct self *self)
{
	const bool attached = self->execution.attached || (self->host.busy && self->host.attached);

	link_close(&self->link);
	self->disconnected |= attached && execution_is_active(&self->execution);
	if (attached)
		interrupt(self, "the daemon went away while the job ran");
	host_retire(&self->host);
	save_outcomes(self);
}

static void serve_daemon(struct self *self)
{
	if (self->link.socket < 0)
		accept_daemon(self);
	else if (!link_receive(&self->link) || !handle_requests(self))
		lose_daemon(self);
}

/* Returns whether a child has changed. */
static bool take_signals(struct self *self)
{
	struct signalfd_siginfo signals[3];
	ssize_t size = read(self->signals, signals, sizeof(signals));
	bool child_changed = false;

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(signals[0]); i++) {
		if (signals[i].ssi_signo == SIGCHLD) {
			child_changed = true;
		} else {
			self->leaving = true;
			interrupt(self, "the job's keeper was told to terminate");
		}
	}
	return child_changed;
}

static int64_t next_time(const struct self *self)
{
	if (host_is_used(&self->host) && execution_is_active(&self->execution))
		return MIN(execution_next_time(&self->execution), host_next_time(&self->host));
	if (execution_is_active(&self->execution))
		return MIN(execution_next_time(&self->execution), self->reporter.process_id_at);
	if (self->link.socket < 0 || self->leaving)
		return clock_monotonic() + SAVE_INTERVAL;
	return FOREVER;
}

static bool has_event(void *polls)
{
	return poll(polls, POLL_COUNT, 0) > 0;
}

static void turn(struct self *self)
{
	int daemon = self->link.socket >= 0 ? self->link.socket : KEEPER_LISTENER;
	struct pollfd polls[POLL_COUNT] = {
		[POLL_DAEMON] = {.fd = daemon, .events = POLLIN},
		[POLL_SIGNALS] = {.fd = self->signals, .events = POLLIN},
		[POLL_WORKER] = host_poll(&self->host),
	};
	bool active = execution_is_active(&self->execution);
	int64_t until = next_time(self);
	struct timespec timeout = clock_timespec(MAX(until - clock_monotonic(), 0));

	if (active)
		capture_prepare_poll(&self->execution.capture, &polls[POLL_OUTPUT]);
	/* A spin cuts the latency of a submitted call by a sixth. A backlog gains nothing. */
	if (!(active && self->host.attached && spin_until(&self->spin, has_event, polls)))
		ppoll(polls, active ? POLL_COUNT : POLL_OUTPUT, until == FOREVER ? NULL : &timeout,
		      NULL);

	bool child_changed = polls[POLL_SIGNALS].revents && take_signals(self);

	if (execution_is_active(&self->execution))
		execution_advance(&self->execution, &polls[POLL_OUTPUT], child_changed);
	host_advance(&self->host, polls[POLL_WORKER].revents);
	report_news(self);
	if (polls[POLL_DAEMON].revents)
		serve_daemon(self);
}

/* A connection that still waits is not worth an answer: its daemon will read the record instead. */
static bool may_exit(struct self *self)
{
	struct execution *execution = &self->execution;

	if (execution_is_active(execution) || (self->link.socket >= 0 && !self->leaving))
		return false;
	if (execution->phase == EXECUTION_IDLE || (execution->attached && self->link.socket < 0))
		return true;
	if (host_is_used(&self->host) && self->host.ledger.ended.n_outcomes == 0)
		return true;
	return execution_save(execution) && save_outcomes(self) &&
	       keeper_file_sync(self->directory, self->shared.record_file);
}

/* Every signal stays blocked, so that a job's or a terminal's stray one cannot end the keeper. */
static int open_signals(void)
{
	sigset_t signals;

	sigfillset(&signals);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool set_up(struct self *self, const char *state_directory)
{
	struct execution_shared *shared = &self->shared;
	struct process process;

	arena_init(&self->arena, KEEPER_UNPACK_BUDGET);
	self->link.socket = -1;
	self->reporter.execution = &self->execution;
	self->reporter.link = &self->link;
	self->host.execution = &self->execution;
	self->host.link = &self->link;
	self->signals = open_signals();
	if (self->signals < 0 || fcntl(KEEPER_LISTENER, F_SETFD, FD_CLOEXEC) < 0 ||
	    !process_read(getpid(), &process) || chdir(state_directory) < 0)
		return false;
	self->name = process.name;
	self->daemon = process.parent;
	self->directory = open(KEEPERS_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	shared->state_directory = state_directory;
	shared->record_file = -1;
	shared->report = mmap(NULL, sizeof(*shared->report), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	umask(077);
	return self->directory >= 0 && shared->report != MAP_FAILED &&
	       boot_id_read(&shared->boot) && prctl(PR_SET_NAME, KEEPER_PROGRAM_NAME) == 0 &&
	       prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

int keeper_main(int argc, char **argv)
{
	static struct self self;

	if (argc != 2 || !set_up(&self, argv[1]) || !accept_daemon(&self)) {
		fputs(KEEPER_PROGRAM_NAME ": only vixd can start a keeper\n", stderr);
		return EXIT_FAILURE;
	}
	footprint_shrink_own();
	while (!may_exit(&self))
		turn(&self);
	/* No daemon has a record of that job, and the next may have removed its output too soon. */
	if (self.disconnected && getppid() != self.daemon)
		output_remove(argv[1], self.execution.record.id, 0);
	return EXIT_SUCCESS;
}
