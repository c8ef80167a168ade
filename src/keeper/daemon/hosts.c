/*
 * A host's `assignment` is its latest call, which keeper.c and absent.c treat as they would a
 * command. The earlier ones have ended, but a daemon that adopts them has yet to hear how.
 */
#include "keeper/daemon/hosts.h"

#include "base/cleanup.h"
#include "keeper/daemon/internal.h"
#include "proto/bytes.h"

enum {
	MOST_HELD_BYTES = 16 << 20 /* of results, past which a worker gets no other call */
};

/* ---- The worker ---- */

struct keeper *keeper_hire(struct keepers *keepers, const Keeper__Order *order,
			   const struct worker_events *events, void *owner, struct problem *problem)
{
	struct keeper *keeper = keeper_start(keepers);
	Keeper__Request request = KEEPER__REQUEST__INIT;
	Keeper__Order message = *order;

	if (!keeper) {
		problem_system(problem, "cannot start a keeper");
		return NULL;
	}
	keeper->hosting.worker_id = order->hire->worker_id;
	keeper->hosting.events = events;
	keeper->hosting.owner = owner;
	keeper->hosting.kill_grace = order->kill_grace;
	keeper_expect(keeper, clock_add(clock_add(PATIENCE, order->hire->start_timeout),
					order->kill_grace));
	message.socket = bytes_of_text(keepers->socket_path);
	request.kind_case = KEEPER__REQUEST__KIND_ORDER;
	request.order = &message;
	channel_send(keeper->channel, &request);
	return keeper;
}

void keeper_retire(struct keeper *keeper)
{
	keeper->retiring = true;
	keeper_send_plain(keeper, KEEPER__REQUEST__KIND_RETIRE);
	if (!keeper->assignment || keeper->assignment->decided)
		keeper_expect(keeper, clock_add(PATIENCE, keeper->hosting.kill_grace));
}

void hosting_part(struct keeper *keeper, const char *cause)
{
	const struct worker_events *events = TAKE(keeper->hosting.events);

	if (events)
		events->gone(keeper->hosting.owner, cause);
}

static void dismiss_if_done(struct keeper *keeper)
{
	if (keeper->channel && keeper->hosting.over && TAILQ_EMPTY(&keeper->hosting.calls))
		keeper_dismiss(keeper);
}

static void on_worker_ended(struct keeper *keeper, ProtobufCBinaryData cause)
{
	struct problem problem;

	problem_set(&problem, "%.*s", BYTES_FORMAT(cause));
	keeper->give_up_at = FOREVER;
	keeper->retiring = keeper->hosting.over = true;
	dismiss_if_done(keeper);
	hosting_part(keeper, problem.text);
}

/* ---- Calls ---- */

static void add_call(struct keeper *keeper, struct assignment *call)
{
	TAILQ_INSERT_TAIL(&keeper->hosting.calls, call, among_calls);
	keeper->hosting.call_count++;
	call->keeper = keeper;
}

static void set_events(struct assignment *call, const struct call_events *events)
{
	call->events = &events->attempt;
	call->call_events = events;
}

bool keeper_has_room(const struct keeper *keeper)
{
	return keeper->hosting.call_count < MAX_HELD_CALLS &&
	       keeper->hosting.held_bytes < MOST_HELD_BYTES;
}

struct assignment *keeper_call(struct keeper *keeper, const Keeper__Call *call,
			       const struct call_events *events, void *owner)
{
	struct assignment *assignment =
		assignment_new(keeper->keepers, call->id, call->attempt, owner);
	Keeper__Request request = KEEPER__REQUEST__INIT;

	request.kind_case = KEEPER__REQUEST__KIND_CALL;
	request.call = (Keeper__Call *)call;
	if (!assignment || !channel_send_with(keeper->channel, &request, NULL, 0)) {
		free(assignment);
		return NULL;
	}
	set_events(assignment, events);
	add_call(keeper, assignment);
	keeper_assign(keeper, assignment, call->timeout, call->kill_grace);
	keeper_tick(keeper);
	return assignment;
}

struct assignment *keeper_adopt_call(struct keepers *keepers, uint64_t id, uint32_t attempt,
				     const struct call_events *events, void *owner)
{
	struct assignment *call = keeper_adopt(keepers, id, attempt, owner);

	if (call)
		set_events(call, events);
	return call;
}

void hosting_claim(struct keeper *keeper, const Keeper__Hosting *hosting)
{
	keeper->hosting.worker_id = hosting->worker_id;
	for (size_t i = 0; i < MIN(hosting->n_ids, hosting->n_attempts); i++) {
		struct assignment *call =
			adoption_take(keeper->keepers, hosting->ids[i], hosting->attempts[i]);

		if (!call)
			continue;
		add_call(keeper, call);
		call->may_lack_record = true;
		keeper->assignment = call;
	}
	if (keeper->assignment && keeper->assignment->call_events)
		keeper->assignment->call_events->claimed(keeper->assignment->owner,
							 hosting->worker_id);
}

/* The release waits for the next write, or the next tick: the keeper need not wake for it. */
static void send_release(struct keeper *keeper, const struct assignment *call)
{
	Keeper__Request request = KEEPER__REQUEST__INIT;
	Keeper__Call name = KEEPER__CALL__INIT;

	name.id = call->id;
	name.attempt = call->attempt;
	request.kind_case = KEEPER__REQUEST__KIND_RELEASE_CALL;
	request.release_call = &name;
	channel_send_later(keeper->channel, &request);
	keeper_tick(keeper);
}

void hosting_release(struct keeper *keeper, struct assignment *call)
{
	TAILQ_REMOVE(&keeper->hosting.calls, call, among_calls);
	keeper->hosting.call_count--;
	keeper->hosting.held_bytes -= call->returned_size;
	if (keeper->assignment == call)
		keeper->assignment = NULL;
	if (keeper->channel)
		send_release(keeper, call);
	else if (keeper->state == KEEPER_DEAD && !keeper_is_assigned(keeper))
		keeper_remove(keeper);
	dismiss_if_done(keeper);
}

static void take_outcome(struct assignment *call, const Keeper__Outcome *outcome)
{
	if (!outcome->result) {
		assignment_return(call, "the worker was about to exit");
		return;
	}
	call->returned_size = outcome->returned.len;
	call->keeper->hosting.held_bytes += call->returned_size;
	if (call->call_events && outcome->returned.len > 0)
		call->call_events->returned(call->owner, outcome->returned);
	assignment_end(call, outcome->result);
}

/* It is nearly always the last. */
static struct assignment *find_undecided(const struct keeper *keeper,
					 const Keeper__Outcome *outcome)
{
	struct assignment *call;

	TAILQ_FOREACH_REVERSE(call, &keeper->hosting.calls, call_list, among_calls)
		if (assignment_is(call, outcome->id, outcome->attempt) && !call->decided)
			break;
	return call;
}

static void on_outcome(struct keeper *keeper, const Keeper__Outcome *outcome)
{
	struct assignment *call = find_undecided(keeper, outcome);

	if (!call)
		return;
	if (call == keeper->assignment)
		keeper->give_up_at = FOREVER;
	if (outcome->retiring && keeper->hosting.events)
		keeper->hosting.events->spent(keeper->hosting.owner);
	take_outcome(call, outcome);
}

static void on_progress(const struct assignment *call, ProtobufCBinaryData text)
{
	if (call && !call->decided && call->call_events)
		call->call_events->progressed(call->owner, text);
}

static void on_ready(struct keeper *keeper, pid_t pid)
{
	if (keeper->retiring || !keeper->hosting.events)
		return;
	keeper->give_up_at = FOREVER;
	keeper->hosting.serving = true;
	keeper->hosting.events->ready(keeper->hosting.owner, pid);
}

bool hosting_take_report(struct keeper *keeper, const Keeper__Report *report)
{
	switch (report->kind_case) {
	case KEEPER__REPORT__KIND_OUTCOME:
		on_outcome(keeper, report->outcome);
		return true;
	case KEEPER__REPORT__KIND_PROGRESS:
		on_progress(keeper->assignment, report->progress);
		return true;
	case KEEPER__REPORT__KIND_READY:
		on_ready(keeper, (pid_t)report->ready);
		return true;
	case KEEPER__REPORT__KIND_PRINTED:
		if (keeper->hosting.events)
			keeper->hosting.events->printed(keeper->hosting.owner, report->printed);
		return true;
	case KEEPER__REPORT__KIND_ENDED:
		on_worker_ended(keeper, report->ended->result ? report->ended->result->error
							      : bytes_of(NULL, 0));
		return true;
	case KEEPER__REPORT__KIND_UNSTARTED:
		on_worker_ended(keeper, report->unstarted);
		return true;
	default:
		return false;
	}
}

/* ---- A host that has died ---- */

bool hosting_names(const Keeper__Hosting *hosting, const struct assignment *call)
{
	for (size_t i = 0; hosting && i < MIN(hosting->n_ids, hosting->n_attempts); i++)
		if (assignment_is(call, hosting->ids[i], hosting->attempts[i]))
			return true;
	return false;
}

void hosting_take_saved(struct keeper *keeper, const Keeper__Outcomes *saved)
{
	for (size_t i = 0; saved && i < saved->n_outcomes; i++) {
		struct assignment *call = find_undecided(keeper, saved->outcomes[i]);

		if (call && result_is_final(saved->outcomes[i]->result))
			take_outcome(call, saved->outcomes[i]);
	}
}

struct assignment *hosting_first_undecided(const struct keeper *keeper)
{
	struct assignment *call;

	TAILQ_FOREACH(call, &keeper->hosting.calls, among_calls)
		if (!call->decided)
			break;
	return call;
}
