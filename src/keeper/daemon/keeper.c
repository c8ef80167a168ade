/*
 *	CONNECTING <--lost-- CONNECTED
 *	   |   +--accepted-------^
 *	   +--refused--> DEAD --its record tells of a running job--> SWEEPING --> BURIED
 *	                  +-----------------------------------------------------^
 *
 * A lost connection proves nothing, so the daemon always connects again. Either the keeper answers
 * and its hello says what it holds, or it is dead and its record is final. Own and adopted keepers,
 * and those that exit because they are told to, all take this one way.
 *
 * A keeper that owes an answer and gives none may be stopped, so it gets SIGCONT; one that stays
 * silent is killed, which makes its record final too. So every wait ends.
 */
#include "keeper/daemon/internal.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "keeper/daemon/orphans.h"
#include "keeper/daemon/spawn.h"
#include "log/log.h"
#include "proto/bytes.h"

#define RETRY_INTERVAL (10 * MILLISECOND)
#define SWEEP_INTERVAL (50 * MILLISECOND)
#define WAKE_INTERVAL (500 * MILLISECOND)
#define PATIENCE (30 * SECOND)

enum {
	RECORD_BUDGET = 1 << 20 /* more than any record can take */
};

static void on_timer(struct vix_timer *timer);

/* This fails only once the context is shutting down, when the next daemon's turn has come. */
static void wake_after(struct keeper *keeper, int64_t delay)
{
	vix_timer_start(keeper->keepers->context, &keeper->timer, delay, on_timer, NULL);
}

void keeper_expect(struct keeper *keeper, int64_t due, int64_t grace)
{
	int64_t limit = clock_add(clock_add(clock_monotonic() + PATIENCE, due), grace);

	keeper->give_up_at = MIN(keeper->give_up_at, limit);
	wake_after(keeper, clock_add(due, WAKE_INTERVAL));
}

static void stop_expecting(struct keeper *keeper)
{
	keeper->give_up_at = FOREVER;
	vix_timer_cancel(&keeper->timer);
}

static void send_plain(struct keeper *keeper, Keeper__Request__KindCase kind)
{
	Keeper__Request request = KEEPER__REQUEST__INIT;
	Vix__Empty empty = VIX__EMPTY__INIT;

	request.kind_case = kind;
	request.watch = &empty; /* one member of a union stands for all that are empty */
	channel_send(keeper->channel, &request);
}

static void send_end(struct keeper *keeper, Vix__State state, bool force, int64_t grace)
{
	Keeper__Request request = KEEPER__REQUEST__INIT;
	Keeper__End end = KEEPER__END__INIT;

	end.state = state;
	end.force = force;
	request.kind_case = KEEPER__REQUEST__KIND_END;
	request.end = &end;
	channel_send(keeper->channel, &request);
	keeper_expect(keeper, 0, force ? 0 : grace);
}

void keeper_send_end(struct keeper *keeper)
{
	const struct assignment *assignment = keeper->assignment;

	if (keeper->state == KEEPER_CONNECTED && assignment->end_state && !assignment->reported)
		send_end(keeper, assignment->end_state, assignment->force, assignment->kill_grace);
}

void keeper_send_watch(struct keeper *keeper)
{
	if (keeper->state == KEEPER_CONNECTED && keeper->assignment->watching &&
	    !keeper->assignment->reported)
		send_plain(keeper, KEEPER__REQUEST__KIND_WATCH);
}

void keeper_dismiss(struct keeper *keeper)
{
	keeper_leave_idle(keeper);
	keeper->spent = true;
	send_plain(keeper, KEEPER__REQUEST__KIND_DISMISS);
	keeper_expect(keeper, 0, 0);
}

static void forget(struct keeper *keeper)
{
	keeper_files_remove(keeper->keepers->directory, keeper->name);
	keeper_free(keeper);
}

bool keeper_unassign(struct keeper *keeper)
{
	keeper->assignment = NULL;
	if (keeper->state == KEEPER_CONNECTED && !keeper->spent) {
		send_plain(keeper, KEEPER__REQUEST__KIND_RELEASE);
		return true;
	}
	if (keeper->state == KEEPER_CONNECTED)
		keeper_dismiss(keeper);
	else if (keeper->state == KEEPER_BURIED)
		forget(keeper);
	return false;
}

static bool holds(const struct keeper *keeper, uint64_t id, uint32_t attempt)
{
	return keeper->assignment && keeper->assignment->id == id &&
	       keeper->assignment->attempt == attempt;
}

/* SIGTERM means the same to every version, and the record is read once the keeper has exited. */
static void refuse_version(struct keeper *keeper, uint32_t version)
{
	log_warning("keeper %d speaks version %u, not %d: interrupting its job", keeper->name.pid,
		    version, KEEPER_VERSION);
	process_signal(keeper->name, SIGTERM);
}

static void on_hello(struct keeper *keeper, const Keeper__Hello *hello)
{
	int64_t grace = MAX(hello->kill_grace, 0);

	if (hello->version != KEEPER_VERSION) {
		refuse_version(keeper, hello->version);
		return;
	}
	stop_expecting(keeper);
	adoption_claim(keeper, hello->id, hello->attempt);
	if (holds(keeper, hello->id, hello->attempt)) {
		keeper->assignment->may_lack_record = true;
		keeper->assignment->kill_grace = grace;
		keeper_send_end(keeper);
		keeper_send_watch(keeper);
	} else if (keeper->assignment) {
		assignment_report_unstarted(keeper->assignment,
					    "the order did not reach its keeper");
	} else if (hello->id) {
		send_end(keeper, VIX__STATE__STATE_INTERRUPTED, false, grace);
	} else {
		keeper_dismiss(keeper);
	}
}

static void on_ended(struct keeper *keeper, const Keeper__Ended *ended)
{
	stop_expecting(keeper);
	keeper->spent |= ended->spent;
	if (!keeper->assignment)
		keeper_dismiss(keeper);
	else if (result_is_final(ended->result))
		assignment_report_ended(keeper->assignment, ended->result);
	else
		assignment_report_lost(keeper->assignment, 0, "the command's keeper gave no result",
				       true);
}

static void on_unstarted(struct keeper *keeper, ProtobufCBinaryData cause)
{
	struct problem problem;

	stop_expecting(keeper);
	keeper->spent = true;
	problem_set(&problem, "%.*s", BYTES_FORMAT(cause));
	if (keeper->assignment)
		assignment_report_unstarted(keeper->assignment, problem.text);
	else
		keeper_dismiss(keeper);
}

static void on_output(struct assignment *assignment)
{
	if (!assignment || !assignment->watching || assignment->reported)
		return;
	assignment->watching = false;
	assignment->keepers->events.output(assignment->owner);
}

static void on_report(void *owner, const Keeper__Report *report)
{
	struct keeper *keeper = owner;

	if (keeper->fresh)
		keeper->fresh = false;
	else if (report->kind_case == KEEPER__REPORT__KIND_HELLO)
		on_hello(keeper, report->hello);
	else if (keeper->silent)
		return;
	else if (report->kind_case == KEEPER__REPORT__KIND_ENDED)
		on_ended(keeper, report->ended);
	else if (report->kind_case == KEEPER__REPORT__KIND_UNSTARTED)
		on_unstarted(keeper, report->unstarted);
	else if (report->kind_case == KEEPER__REPORT__KIND_OUTPUT)
		on_output(keeper->assignment);
}

static void on_lost(void *owner)
{
	struct keeper *keeper = owner;

	/* A keeper says hello before it reads an order. */
	if (keeper->fresh && keeper->assignment)
		keeper->assignment->may_lack_record = false;
	channel_close(TAKE(keeper->channel));
	keeper_leave_idle(keeper);
	keeper->state = KEEPER_CONNECTING;
	keeper->fresh = false;
	keeper->spent = true;
	wake_after(keeper, RETRY_INTERVAL);
}

static bool attach(struct keeper *keeper, int socket)
{
	static const struct channel_events events = {.report = on_report, .lost = on_lost};

	keeper->channel = channel_open(keeper->keepers->context, socket, &events, keeper);
	if (keeper->channel)
		keeper->state = KEEPER_CONNECTED;
	return keeper->channel;
}

/* Returns the hold that is to be told, if there is one. Otherwise the keeper is gone. */
static struct assignment *bury(struct keeper *keeper)
{
	keeper->state = KEEPER_BURIED;
	if (keeper->assignment)
		return keeper->assignment;
	forget(keeper);
	return NULL;
}

static void sweep(struct keeper *keeper)
{
	bool gone = orphans_kill(keeper->record);

	if (!gone && clock_monotonic() < keeper->give_up_at) {
		wake_after(keeper, SWEEP_INTERVAL);
		return;
	}

	struct assignment *assignment = bury(keeper);

	if (assignment)
		assignment_report_lost(assignment, keeper->record->started_at,
				       "the command's keeper was killed", !gone);
}

static void start_sweeping(struct keeper *keeper)
{
	log_warning("keeper %d died while job %ju ran: ending the job's processes",
		    keeper->name.pid, (uintmax_t)keeper->record->id);
	keeper->state = KEEPER_SWEEPING;
	keeper->give_up_at = clock_monotonic() + KILL_BOUND;
	sweep(keeper);
}

static void report_remains(struct assignment *assignment, enum record_state state)
{
	const Keeper__Record *record = assignment->keeper->record;
	bool mentioned = record && holds(assignment->keeper, record->id, record->attempt);

	if (mentioned && record->result)
		assignment_report_ended(assignment, record->result);
	else if (mentioned)
		assignment_report_lost(assignment, record->started_at, REBOOT_CAUSE, false);
	else if (state == RECORD_DAMAGED || assignment->may_lack_record)
		assignment_report_lost(assignment, 0,
				       "the command's keeper died and left no record", true);
	else
		assignment_report_unstarted(assignment,
					    "the keeper exited before it took the command");
}

static bool left_orphans(const struct keeper *keeper)
{
	const Keeper__Record *record = keeper->record;

	return record && !record->result &&
	       bytes_equal(record->boot_id, bytes_of(keeper->keepers->boot.text, BOOT_ID_SIZE)) &&
	       (!keeper->assignment ||
		(holds(keeper, record->id, record->attempt) && !keeper->assignment->reported));
}

static void examine_remains(struct keeper *keeper)
{
	struct keepers *keepers = keeper->keepers;

	if (keeper->child && waitpid(keeper->name.pid, NULL, WNOHANG) == 0) {
		kill(keeper->name.pid, SIGKILL); /* in case its socket was merely removed */
		wake_after(keeper, RETRY_INTERVAL);
		return;
	}
	keeper->child = false;

	enum record_state state =
		record_read(keepers->directory, keeper->name, &keeper->arena, &keeper->record);
	const Keeper__Record *record = keeper->record;

	if (state == RECORD_UNREAD) {
		arena_release(&keeper->arena);
		wake_after(keeper, RETRY_INTERVAL);
		return;
	}
	if (state == RECORD_DAMAGED && keeper->silent)
		adoption_note_damage(keepers);
	adoption_claim(keeper, record ? record->id : 0, record ? record->attempt : 0);
	if (left_orphans(keeper)) {
		start_sweeping(keeper);
		return;
	}

	struct assignment *assignment = bury(keeper);

	if (assignment)
		report_remains(assignment, state);
}

static void reconnect(struct keeper *keeper)
{
	int socket = connect_keeper(keeper->keepers->directory, keeper->name);

	if (socket < 0 && (errno == ECONNREFUSED || errno == ENOENT)) {
		keeper->state = KEEPER_DEAD;
		examine_remains(keeper);
	} else if (socket >= 0 && attach(keeper, socket)) {
		keeper_expect(keeper, 0, 0);
	} else {
		wake_after(keeper, WAKE_INTERVAL);
	}
}

static void prod(struct keeper *keeper)
{
	bool hopeless = clock_monotonic() >= keeper->give_up_at;

	if (hopeless)
		log_warning("keeper %d does not answer: killing it", keeper->name.pid);
	process_signal(keeper->name, hopeless ? SIGKILL : SIGCONT);
	wake_after(keeper, hopeless ? PATIENCE : WAKE_INTERVAL);
}

static void on_timer(struct vix_timer *timer)
{
	struct keeper *keeper = CONTAINER_OF(timer, struct keeper, timer);

	if (keeper->state == KEEPER_CONNECTING)
		reconnect(keeper);
	else if (keeper->state == KEEPER_CONNECTED)
		prod(keeper);
	else if (keeper->state == KEEPER_DEAD)
		examine_remains(keeper);
	else
		sweep(keeper);
}

struct keeper *keeper_new(struct keepers *keepers, struct process_name name)
{
	struct keeper *keeper = malloc(sizeof(*keeper));

	if (!keeper)
		return NULL;
	*keeper = (struct keeper){.keepers = keepers, .name = name, .give_up_at = FOREVER};
	arena_init(&keeper->arena, RECORD_BUDGET);
	LIST_INSERT_HEAD(&keepers->keepers, keeper, in_all);
	return keeper;
}

void keeper_contact(struct keeper *keeper)
{
	wake_after(keeper, 0);
}

struct keeper *keeper_spawn(struct keepers *keepers, struct problem *problem)
{
	struct keeper *keeper = keeper_new(keepers, (struct process_name){0});
	int socket =
		keeper ? spawn_keeper(keepers->state_directory, keepers->directory, &keeper->name)
		       : -1;

	if (socket >= 0) {
		keeper->child = keeper->fresh = true;
		if (attach(keeper, socket))
			return keeper;
	}
	problem_system(problem, "cannot start a keeper");
	if (socket >= 0)
		on_lost(keeper);
	else if (keeper)
		keeper_free(keeper);
	return NULL;
}

void keeper_free(struct keeper *keeper)
{
	keeper_leave_idle(keeper);
	LIST_REMOVE(keeper, in_all);
	vix_timer_cancel(&keeper->timer);
	channel_close(keeper->channel);
	arena_release(&keeper->arena);
	free(keeper);
}
