/*
 * The keeper process. It is born with a listening socket on which its daemon's connection already
 * waits. It says hello, takes an order, runs it, reports the result, holds that until it is
 * released, and waits for the next order, until it is dismissed.
 *
 * It serves one connection at a time, to its very end, and only then accepts the next. So an order
 * that a dead daemon left unread has been carried out before the next daemon gets its hello, and a
 * hello that names no job proves that there is none.
 *
 * Without a daemon, an idle keeper exits. A busy one goes on, unless its job is attached; it then
 * syncs the result to its slot and exits, or stays for as long as the disk refuses that.
 * SIGTERM interrupts the job and leads to the same exit.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "keeper/daemon/keepers.h"
#include "keeper/process/link.h"
#include "keeper/process/run.h"
#include "proto/bytes.h"

#define SAVE_INTERVAL (5 * SECOND)

enum {
	POLL_DAEMON,
	POLL_SIGNALS,
	POLL_OUTPUT,
	POLL_COUNT = POLL_OUTPUT + OUTPUT_STREAM_COUNT,

	/*
	 * A child's peak memory starts from its parent's, so a keeper that has grown is replaced.
	 */
	LARGE_ORDER_SIZE = 256 << 10,
};

struct self {
	struct process_name name;
	pid_t daemon; /* that started it */
	int directory;
	int signals;
	struct workplace workplace;
	struct arena arena;
	struct link link;
	struct run run;

	bool reported; /* the outcome has gone out on this connection */
	bool watched;
	uint64_t announced; /* how far the logs were visible at the last report of output */
	bool spent;
	bool leaving;
	bool forsaken; /* the connection was lost while an attached job ran */
};

static void report_hello(struct self *self)
{
	Keeper__Report report = KEEPER__REPORT__INIT;
	Keeper__Hello hello = KEEPER__HELLO__INIT;

	hello.version = KEEPER_VERSION;
	if (self->run.phase != RUN_IDLE) {
		hello.id = self->run.slot.id;
		hello.attempt = self->run.slot.attempt;
		hello.kill_grace = self->run.kill_grace;
	}
	report.kind_case = KEEPER__REPORT__KIND_HELLO;
	report.hello = &hello;
	link_send(&self->link, &report);
}

static void report_unstarted(struct self *self, const struct problem *cause)
{
	Keeper__Report report = KEEPER__REPORT__INIT;

	report.kind_case = KEEPER__REPORT__KIND_UNSTARTED;
	report.unstarted = bytes_of_text(cause->text);
	link_send(&self->link, &report);
	self->run.phase = RUN_IDLE;
}

/* A process that was left alone is still this keeper's child, and must not pass for a new job's. */
static void report_ended(struct self *self)
{
	Keeper__Report report = KEEPER__REPORT__INIT;
	Keeper__Ended ended = KEEPER__ENDED__INIT;
	const struct run *run = &self->run;

	self->spent |= !run->family.gone || run->result.missing_bytes > 0;
	ended.result = &self->run.result;
	ended.spent = self->spent || self->leaving;
	report.kind_case = KEEPER__REPORT__KIND_ENDED;
	report.ended = &ended;
	link_send(&self->link, &report);
	self->reported = true;
}

static void report_output(struct self *self)
{
	Keeper__Report report = KEEPER__REPORT__INIT;
	Vix__Empty empty = VIX__EMPTY__INIT;
	uint64_t visible = capture_totals(&self->run.capture).visible;

	if (visible == self->announced)
		return;
	report.kind_case = KEEPER__REPORT__KIND_OUTPUT;
	report.output = &empty;
	link_send(&self->link, &report);
	self->announced = visible;
	self->watched = false;
}

static void report_news(struct self *self)
{
	if (self->run.phase == RUN_UNSTARTED)
		report_unstarted(self, &self->run.error);
	else if (self->run.phase == RUN_ENDED && !self->reported)
		report_ended(self);
	else if (run_is_active(&self->run) && self->watched)
		report_output(self);
}

static void forget_reports(struct self *self)
{
	self->reported = self->watched = false;
	self->announced = 0;
}

static bool can_start(struct self *self, const Keeper__Order *order, struct problem *problem)
{
	int *slot_file = &self->workplace.slot_file;

	if (self->leaving || self->spent)
		return problem_set(problem, "the keeper was about to exit");
	if (order->descriptors != self->link.descriptor_count)
		return problem_set(problem, "the keeper ran out of descriptors");
	if (*slot_file < 0)
		*slot_file = openat(self->directory, slot_name(self->name, SLOT_SUFFIX).text,
				    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return *slot_file >= 0 || problem_system(problem, "cannot create the keeper's slot");
}

static void take_order(struct self *self, const Keeper__Order *order)
{
	struct problem problem;

	forget_reports(self);
	if (can_start(self, order, &problem))
		run_start(&self->run, &self->workplace, order, self->link.descriptors,
			  &self->arena);
	else
		report_unstarted(self, &problem);
	link_close_descriptors(&self->link);
	self->spent |= self->arena.spent > LARGE_ORDER_SIZE;
}

static Vix__State ending_state(const Keeper__End *end)
{
	return end->state == VIX__STATE__STATE_CANCELLED ? end->state
							 : VIX__STATE__STATE_INTERRUPTED;
}

/* False for a request that is out of turn. One of an unknown kind is from a newer daemon. */
static bool obey(struct self *self, const Keeper__Request *request)
{
	switch (request->kind_case) {
	case KEEPER__REQUEST__KIND_ORDER:
		if (self->run.phase != RUN_IDLE)
			return false;
		take_order(self, request->order);
		return true;
	case KEEPER__REQUEST__KIND_END:
		run_end(&self->run, ending_state(request->end), request->end->force);
		return true;
	case KEEPER__REQUEST__KIND_WATCH:
		self->watched = true;
		return true;
	case KEEPER__REQUEST__KIND_RELEASE:
	case KEEPER__REQUEST__KIND_DISMISS:
		if (run_is_active(&self->run))
			return false;
		self->run.phase = RUN_IDLE;
		self->leaving |= request->kind_case == KEEPER__REQUEST__KIND_DISMISS;
		return true;
	default:
		return true;
	}
}

static bool obey_all(struct self *self)
{
	for (Keeper__Request *request; link_next(&self->link, &self->arena, &request);) {
		if (!request)
			return true;
		if (!obey(self, request))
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
	struct run *run = &self->run;
	bool was_imposed = run->imposed;

	run_end(run, VIX__STATE__STATE_INTERRUPTED, false);
	if (run_is_active(run) && run->imposed && !was_imposed)
		problem_set(&run->error, "%s", reason);
}

static bool accept_daemon(struct self *self)
{
	if (!link_accept(&self->link, KEEPER_LISTENER))
		return false;
	forget_reports(self);
	report_hello(self);
	report_news(self);
	return true;
}

static void serve_daemon(struct self *self)
{
	if (self->link.socket < 0) {
		accept_daemon(self);
	} else if (!link_receive(&self->link) || !obey_all(self)) {
		link_close(&self->link);
		self->forsaken |= self->run.attached && run_is_active(&self->run);
		if (self->run.attached)
			interrupt(self, "the daemon went away while the command ran");
	}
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
			interrupt(self, "the command's keeper was told to terminate");
		}
	}
	return child_changed;
}

static int64_t next_time(const struct self *self)
{
	if (run_is_active(&self->run))
		return run_next_time(&self->run);
	if (self->link.socket < 0 || self->leaving)
		return clock_monotonic() + SAVE_INTERVAL;
	return FOREVER;
}

static void turn(struct self *self)
{
	int daemon = self->link.socket >= 0 ? self->link.socket : KEEPER_LISTENER;
	struct pollfd polls[POLL_COUNT] = {
		[POLL_DAEMON] = {.fd = daemon, .events = POLLIN},
		[POLL_SIGNALS] = {.fd = self->signals, .events = POLLIN},
	};
	bool active = run_is_active(&self->run);
	int64_t until = next_time(self);
	struct timespec timeout = clock_timespec(MAX(until - clock_monotonic(), 0));

	if (active)
		capture_prepare_poll(&self->run.capture, &polls[POLL_OUTPUT]);
	ppoll(polls, active ? POLL_COUNT : POLL_OUTPUT, until == FOREVER ? NULL : &timeout, NULL);

	bool child_changed = polls[POLL_SIGNALS].revents && take_signals(self);

	if (run_is_active(&self->run))
		run_advance(&self->run, &polls[POLL_OUTPUT], child_changed);
	report_news(self);
	if (polls[POLL_DAEMON].revents)
		serve_daemon(self);
}

/* A connection that still waits is not worth an answer: its daemon will read the slot instead. */
static bool may_exit(struct self *self)
{
	struct run *run = &self->run;

	if (run_is_active(run) || (self->link.socket >= 0 && !self->leaving))
		return false;
	if (run->phase == RUN_IDLE || (run->attached && self->link.socket < 0)) {
		slot_remove(self->directory, self->name);
		return true;
	}
	return run_save(run) && slot_sync(self->directory, self->workplace.slot_file);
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
	struct workplace *workplace = &self->workplace;
	struct process process;

	arena_init(&self->arena, KEEPER_UNPACK_BUDGET);
	self->link.socket = -1;
	self->signals = open_signals();
	if (self->signals < 0 || fcntl(KEEPER_LISTENER, F_SETFD, FD_CLOEXEC) < 0 ||
	    !process_read(getpid(), &process) || chdir(state_directory) < 0)
		return false;
	self->name = process.name;
	self->daemon = process.parent;
	self->directory = open(SLOT_DIRECTORY, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	workplace->state_directory = state_directory;
	workplace->slot_file = -1;
	workplace->report = mmap(NULL, sizeof(*workplace->report), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	umask(077);
	return self->directory >= 0 && workplace->report != MAP_FAILED &&
	       boot_id_read(&workplace->boot) && prctl(PR_SET_NAME, KEEPER_PROGRAM_NAME) == 0 &&
	       prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

int keeper_main(int argc, char **argv)
{
	static struct self self;

	if (argc != 2 || !set_up(&self, argv[1]) || !accept_daemon(&self)) {
		fputs(KEEPER_PROGRAM_NAME ": only vixd can start a keeper\n", stderr);
		return EXIT_FAILURE;
	}
	while (!may_exit(&self))
		turn(&self);
	/* No daemon has a record of that job, and the next may have swept its logs too soon. */
	if (self.forsaken && getppid() != self.daemon)
		output_remove(argv[1], self.run.slot.id, 0);
	return EXIT_SUCCESS;
}
