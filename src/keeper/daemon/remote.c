/*
 *	CONNECTING <--lost-- CONNECTED
 *	   |   +--accepted-------^
 *	   +--refused--> DEAD --its slot tells of a running job--> SWEEPING --> BURIED
 *	                  +-----------------------------------------------------^
 *
 * A lost connection proves nothing, so the daemon always connects again. Either the keeper answers
 * and its hello says what it holds, or it is dead and its slot is final. Own and adopted keepers,
 * and those that exit because they are told to, all take this one way.
 *
 * A keeper that owes an answer and gives none may be stopped, so it gets SIGCONT; one that stays
 * silent is killed, which makes its slot final too. So every wait ends.
 */
#include "keeper/daemon/remote.h"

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
	SLOT_BUDGET = 1 << 20 /* more than any slot can take */
};

static void on_timer(struct vix_timer *timer);

/* This fails only once the context is shutting down, when the next daemon's turn has come. */
static void wake_after(struct remote *remote, int64_t delay)
{
	vix_timer_start(remote->keepers->context, &remote->timer, delay, on_timer, NULL);
}

void remote_expect(struct remote *remote, int64_t due, int64_t grace)
{
	int64_t limit = clock_add(clock_add(clock_monotonic() + PATIENCE, due), grace);

	remote->give_up_at = MIN(remote->give_up_at, limit);
	wake_after(remote, clock_add(due, WAKE_INTERVAL));
}

static void stop_expecting(struct remote *remote)
{
	remote->give_up_at = FOREVER;
	vix_timer_cancel(&remote->timer);
}

static void send_plain(struct remote *remote, Keeper__Request__KindCase kind)
{
	Keeper__Request request = KEEPER__REQUEST__INIT;
	Vix__Empty empty = VIX__EMPTY__INIT;

	request.kind_case = kind;
	request.watch = &empty; /* one member of a union stands for all that are empty */
	channel_send(remote->channel, &request);
}

static void send_end(struct remote *remote, Vix__State state, bool force, int64_t grace)
{
	Keeper__Request request = KEEPER__REQUEST__INIT;
	Keeper__End end = KEEPER__END__INIT;

	end.state = state;
	end.force = force;
	request.kind_case = KEEPER__REQUEST__KIND_END;
	request.end = &end;
	channel_send(remote->channel, &request);
	remote_expect(remote, 0, force ? 0 : grace);
}

void remote_send_end(struct remote *remote)
{
	const struct assignment *hold = remote->hold;

	if (remote->state == REMOTE_CONNECTED && hold->end_state && !hold->reported)
		send_end(remote, hold->end_state, hold->force, hold->kill_grace);
}

void remote_send_watch(struct remote *remote)
{
	if (remote->state == REMOTE_CONNECTED && remote->hold->watching && !remote->hold->reported)
		send_plain(remote, KEEPER__REQUEST__KIND_WATCH);
}

void remote_dismiss(struct remote *remote)
{
	remote_leave_idle(remote);
	remote->spent = true;
	send_plain(remote, KEEPER__REQUEST__KIND_DISMISS);
	remote_expect(remote, 0, 0);
}

static void forget(struct remote *remote)
{
	slot_remove(remote->keepers->directory, remote->name);
	remote_free(remote);
}

bool remote_release(struct remote *remote)
{
	remote->hold = NULL;
	if (remote->state == REMOTE_CONNECTED && !remote->spent) {
		send_plain(remote, KEEPER__REQUEST__KIND_RELEASE);
		return true;
	}
	if (remote->state == REMOTE_CONNECTED)
		remote_dismiss(remote);
	else if (remote->state == REMOTE_BURIED)
		forget(remote);
	return false;
}

static bool holds(const struct remote *remote, uint64_t id, uint32_t attempt)
{
	return remote->hold && remote->hold->id == id && remote->hold->attempt == attempt;
}

/* SIGTERM means the same to every version, and the slot is read once the keeper has exited. */
static void refuse_version(struct remote *remote, uint32_t version)
{
	log_warning("keeper %d speaks version %u, not %d: interrupting its job", remote->name.pid,
		    version, KEEPER_VERSION);
	process_signal(remote->name, SIGTERM);
}

static void on_hello(struct remote *remote, const Keeper__Hello *hello)
{
	int64_t grace = MAX(hello->kill_grace, 0);

	if (hello->version != KEEPER_VERSION) {
		refuse_version(remote, hello->version);
		return;
	}
	stop_expecting(remote);
	adoption_claim(remote, hello->id, hello->attempt);
	if (holds(remote, hello->id, hello->attempt)) {
		remote->hold->may_lack_slot = true;
		remote->hold->kill_grace = grace;
		remote_send_end(remote);
		remote_send_watch(remote);
	} else if (remote->hold) {
		hold_report_unstarted(remote->hold, "the order did not reach its keeper");
	} else if (hello->id) {
		send_end(remote, VIX__STATE__STATE_INTERRUPTED, false, grace);
	} else {
		remote_dismiss(remote);
	}
}

static void on_ended(struct remote *remote, const Keeper__Ended *ended)
{
	stop_expecting(remote);
	remote->spent |= ended->spent;
	if (!remote->hold)
		remote_dismiss(remote);
	else if (result_is_final(ended->result))
		hold_report_ended(remote->hold, ended->result);
	else
		hold_report_lost(remote->hold, 0, "the command's keeper gave no result", true);
}

static void on_unstarted(struct remote *remote, ProtobufCBinaryData cause)
{
	struct problem problem;

	stop_expecting(remote);
	remote->spent = true;
	problem_set(&problem, "%.*s", BYTES_FORMAT(cause));
	if (remote->hold)
		hold_report_unstarted(remote->hold, problem.text);
	else
		remote_dismiss(remote);
}

static void on_output(struct assignment *hold)
{
	if (!hold || !hold->watching || hold->reported)
		return;
	hold->watching = false;
	hold->keepers->events.output(hold->owner);
}

static void on_report(void *owner, const Keeper__Report *report)
{
	struct remote *remote = owner;

	if (remote->fresh)
		remote->fresh = false;
	else if (report->kind_case == KEEPER__REPORT__KIND_HELLO)
		on_hello(remote, report->hello);
	else if (remote->silent)
		return;
	else if (report->kind_case == KEEPER__REPORT__KIND_ENDED)
		on_ended(remote, report->ended);
	else if (report->kind_case == KEEPER__REPORT__KIND_UNSTARTED)
		on_unstarted(remote, report->unstarted);
	else if (report->kind_case == KEEPER__REPORT__KIND_OUTPUT)
		on_output(remote->hold);
}

static void on_lost(void *owner)
{
	struct remote *remote = owner;

	/* A keeper says hello before it reads an order. */
	if (remote->fresh && remote->hold)
		remote->hold->may_lack_slot = false;
	channel_close(TAKE(remote->channel));
	remote_leave_idle(remote);
	remote->state = REMOTE_CONNECTING;
	remote->fresh = false;
	remote->spent = true;
	wake_after(remote, RETRY_INTERVAL);
}

static bool attach(struct remote *remote, int socket)
{
	static const struct channel_events events = {.report = on_report, .lost = on_lost};

	remote->channel = channel_open(remote->keepers->context, socket, &events, remote);
	if (remote->channel)
		remote->state = REMOTE_CONNECTED;
	return remote->channel;
}

/* Returns the hold that is to be told, if there is one. Otherwise the remote is gone. */
static struct assignment *bury(struct remote *remote)
{
	remote->state = REMOTE_BURIED;
	if (remote->hold)
		return remote->hold;
	forget(remote);
	return NULL;
}

static void sweep(struct remote *remote)
{
	bool gone = orphans_kill(remote->slot);

	if (!gone && clock_monotonic() < remote->give_up_at) {
		wake_after(remote, SWEEP_INTERVAL);
		return;
	}

	struct assignment *hold = bury(remote);

	if (hold)
		hold_report_lost(hold, remote->slot->started_at, "the command's keeper was killed",
				 !gone);
}

static void start_sweeping(struct remote *remote)
{
	log_warning("keeper %d died while job %ju ran: ending the job's processes",
		    remote->name.pid, (uintmax_t)remote->slot->id);
	remote->state = REMOTE_SWEEPING;
	remote->give_up_at = clock_monotonic() + KILL_BOUND;
	sweep(remote);
}

static void report_remains(struct assignment *hold, enum slot_state state)
{
	const Keeper__Slot *slot = hold->remote->slot;
	bool mentioned = slot && holds(hold->remote, slot->id, slot->attempt);

	if (mentioned && slot->result)
		hold_report_ended(hold, slot->result);
	else if (mentioned)
		hold_report_lost(hold, slot->started_at, REBOOT_CAUSE, false);
	else if (state == SLOT_DAMAGED || hold->may_lack_slot)
		hold_report_lost(hold, 0, "the command's keeper died and left no record", true);
	else
		hold_report_unstarted(hold, "the keeper exited before it took the command");
}

static bool left_orphans(const struct remote *remote)
{
	const Keeper__Slot *slot = remote->slot;

	return slot && !slot->result &&
	       bytes_equal(slot->boot_id, bytes_of(remote->keepers->boot.text, BOOT_ID_SIZE)) &&
	       (!remote->hold ||
		(holds(remote, slot->id, slot->attempt) && !remote->hold->reported));
}

static void examine_remains(struct remote *remote)
{
	struct keepers *keepers = remote->keepers;

	if (remote->child && waitpid(remote->name.pid, NULL, WNOHANG) == 0) {
		kill(remote->name.pid, SIGKILL); /* in case its socket was merely removed */
		wake_after(remote, RETRY_INTERVAL);
		return;
	}
	remote->child = false;

	enum slot_state state =
		slot_read(keepers->directory, remote->name, &remote->arena, &remote->slot);
	const Keeper__Slot *slot = remote->slot;

	if (state == SLOT_UNREAD) {
		arena_release(&remote->arena);
		wake_after(remote, RETRY_INTERVAL);
		return;
	}
	if (state == SLOT_DAMAGED && remote->silent)
		adoption_note_damage(keepers);
	adoption_claim(remote, slot ? slot->id : 0, slot ? slot->attempt : 0);
	if (left_orphans(remote)) {
		start_sweeping(remote);
		return;
	}

	struct assignment *hold = bury(remote);

	if (hold)
		report_remains(hold, state);
}

static void reconnect(struct remote *remote)
{
	int socket = connect_keeper(remote->keepers->directory, remote->name);

	if (socket < 0 && (errno == ECONNREFUSED || errno == ENOENT)) {
		remote->state = REMOTE_DEAD;
		examine_remains(remote);
	} else if (socket >= 0 && attach(remote, socket)) {
		remote_expect(remote, 0, 0);
	} else {
		wake_after(remote, WAKE_INTERVAL);
	}
}

static void prod(struct remote *remote)
{
	bool hopeless = clock_monotonic() >= remote->give_up_at;

	if (hopeless)
		log_warning("keeper %d does not answer: killing it", remote->name.pid);
	process_signal(remote->name, hopeless ? SIGKILL : SIGCONT);
	wake_after(remote, hopeless ? PATIENCE : WAKE_INTERVAL);
}

static void on_timer(struct vix_timer *timer)
{
	struct remote *remote = CONTAINER_OF(timer, struct remote, timer);

	if (remote->state == REMOTE_CONNECTING)
		reconnect(remote);
	else if (remote->state == REMOTE_CONNECTED)
		prod(remote);
	else if (remote->state == REMOTE_DEAD)
		examine_remains(remote);
	else
		sweep(remote);
}

struct remote *remote_new(struct keepers *keepers, struct process_name name)
{
	struct remote *remote = malloc(sizeof(*remote));

	if (!remote)
		return NULL;
	*remote = (struct remote){.keepers = keepers, .name = name, .give_up_at = FOREVER};
	arena_init(&remote->arena, SLOT_BUDGET);
	LIST_INSERT_HEAD(&keepers->remotes, remote, in_all);
	return remote;
}

void remote_contact(struct remote *remote)
{
	wake_after(remote, 0);
}

struct remote *remote_spawn(struct keepers *keepers, struct problem *problem)
{
	struct remote *remote = remote_new(keepers, (struct process_name){0});
	int socket =
		remote ? spawn_keeper(keepers->state_directory, keepers->directory, &remote->name)
		       : -1;

	if (socket >= 0) {
		remote->child = remote->fresh = true;
		if (attach(remote, socket))
			return remote;
	}
	problem_system(problem, "cannot start a keeper");
	if (socket >= 0)
		on_lost(remote);
	else if (remote)
		remote_free(remote);
	return NULL;
}

void remote_free(struct remote *remote)
{
	remote_leave_idle(remote);
	LIST_REMOVE(remote, in_all);
	vix_timer_cancel(&remote->timer);
	channel_close(remote->channel);
	arena_release(&remote->arena);
	free(remote);
}
