/*
 * A keeper that is starting or connected: the requests that it is sent, and its reports.
 *
 * A job can stop its keeper, and only a parent would hear of that, so every keeper gets SIGCONT
 * each second. One that owes an answer for too long is killed, which ends every wait for it: it may
 * be stuck on a hung file system, or behind a command that is stuck in exec.
 */
#include <errno.h>
#include <signal.h>

#include "base/cleanup.h"
#include "keeper/daemon/internal.h"
#include "log/log.h"
#include "proto/bytes.h"

/* After the grace: the keeper's own bound, and time to report. */
#define END_PATIENCE (KILL_BOUND + 2 * SECOND)

void keeper_enqueue(struct keeper *keeper, struct keeper_queue *queue)
{
	if (keeper->queue)
		TAILQ_REMOVE(keeper->queue, keeper, in_queue);
	keeper->queue = queue;
	if (queue)
		TAILQ_INSERT_TAIL(queue, keeper, in_queue);
}

/* ---- Keepers that do not answer ---- */

void keeper_expect(struct keeper *keeper, int64_t within)
{
	keeper->give_up_at = MIN(keeper->give_up_at, clock_after(within));
	keeper_tick(keeper);
}

void keeper_expect_timeout(struct keeper *keeper)
{
	const struct assignment *assignment = keeper->assignment;

	if (assignment->timeout_at != FOREVER)
		keeper_expect(keeper, clock_add(MAX(assignment->timeout_at - clock_monotonic(), 0),
						clock_add(PATIENCE, assignment->kill_grace)));
}

void keeper_assign(struct keeper *keeper, struct assignment *assignment, int64_t timeout,
		   int64_t kill_grace)
{
	LIST_INSERT_HEAD(&keeper->keepers->assignments, assignment, in_list);
	keeper->assignment = assignment;
	assignment->keeper = keeper;
	assignment->kill_grace = kill_grace;
	if (timeout > 0)
		assignment->timeout_at = clock_after(timeout);
	keeper_expect_timeout(keeper);
}

void keeper_kill(struct keeper *keeper)
{
	struct assignment *assignment = keeper->assignment;

	log_warning("keeper %d does not answer: killing it", keeper->name.pid);
	process_signal(keeper->name, SIGKILL);
	keeper->killed = true;
	if (assignment && !assignment->end_state && !assignment->suspended &&
	    clock_monotonic() >= assignment->timeout_at)
		assignment->end_state = VIX__STATE__STATE_TIMED_OUT;
}

/* It must be overdue twice: the daemon may have been stopped, with the answer waiting unread. */
bool keeper_wake(struct keeper *keeper)
{
	const bool was_overdue = keeper->overdue;

	keeper->overdue = clock_monotonic() >= keeper->give_up_at;
	if (was_overdue && keeper->overdue)
		keeper_kill(keeper);
	else if (keeper->visible)
		kill(keeper->name.pid, SIGCONT);
	return !keeper->killed;
}

/* The order has not left the channel, so the job need not wait for a spawn that may hang. */
static void withdraw_order(struct keeper *keeper)
{
	struct assignment *assignment = TAKE(keeper->assignment);

	channel_discard(keeper->channel);
	keeper_dismiss(keeper);
	assignment->keeper = NULL;
	assignment_withdraw(assignment);
}

static void on_tick(struct vix_timer *timer);

/* All keepers' ticks fall together, so that they cost the daemon one wake-up. */
static void await_tick(struct keeper *keeper)
{
	keeper->resting = false;
	vix_timer_start(keeper->keepers->context, &keeper->timer,
			WAKE_INTERVAL - clock_monotonic() % WAKE_INTERVAL, on_tick, NULL);
}

void keeper_tick(struct keeper *keeper)
{
	if (keeper->resting)
		await_tick(keeper);
}

/* An idle worker must not wake the daemon each second for ever. */
static void on_tick(struct vix_timer *timer)
{
	struct keeper *keeper = CONTAINER_OF(timer, struct keeper, timer);

	channel_flush(keeper->channel);
	keeper->resting = keeper->hosting.serving && !keeper_is_assigned(keeper) &&
			  keeper->give_up_at == FOREVER;
	if (keeper->resting)
		return;
	await_tick(keeper);
	if (keeper->state == KEEPER_CONNECTED && !keeper_wake(keeper))
		keeper_disconnect(keeper);
	else if (keeper->state == KEEPER_STARTING && keeper->assignment &&
		 keeper->assignment->end_state)
		withdraw_order(keeper);
}

/* ---- Requests ---- */

void keeper_send_plain(struct keeper *keeper, Keeper__Request__KindCase kind)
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
	keeper_expect(keeper, clock_add(END_PATIENCE, force ? 0 : grace));
}

void keeper_send_end(struct keeper *keeper)
{
	const struct assignment *assignment = keeper->assignment;

	if (keeper->channel && assignment->end_state && !assignment->decided)
		send_end(keeper, assignment->end_state, assignment->force, assignment->kill_grace);
}

void keeper_send_watch(struct keeper *keeper)
{
	if (keeper->channel && keeper->assignment->watching && !keeper->assignment->decided)
		keeper_send_plain(keeper, KEEPER__REQUEST__KIND_WATCH);
}

void keeper_send_suspend(struct keeper *keeper)
{
	Keeper__Request request = KEEPER__REQUEST__INIT;

	request.kind_case = KEEPER__REQUEST__KIND_SUSPEND;
	request.suspend = keeper->assignment->suspended;
	if (keeper->channel && !keeper->assignment->decided)
		channel_send(keeper->channel, &request);
}

void keeper_dismiss(struct keeper *keeper)
{
	keeper_enqueue(keeper, NULL);
	keeper->retiring = true;
	keeper_send_plain(keeper, KEEPER__REQUEST__KIND_DISMISS);
	keeper_expect(keeper, PATIENCE);
}

bool keeper_unassign(struct keeper *keeper)
{
	keeper->assignment = NULL;
	if (keeper->channel && !keeper->retiring) {
		keeper_send_plain(keeper, KEEPER__REQUEST__KIND_RELEASE);
		return true;
	}
	if (keeper->channel)
		keeper_dismiss(keeper);
	else if (keeper->state == KEEPER_DEAD)
		keeper_remove(keeper);
	return false;
}

/* ---- Reports ---- */

/* SIGTERM means the same to every version, and the record is read once the keeper has exited. */
static void refuse_version(struct keeper *keeper, uint32_t version)
{
	log_warning("keeper %d speaks version %u, not %d: interrupting its job", keeper->name.pid,
		    version, KEEPER_VERSION);
	process_signal(keeper->name, SIGTERM);
}

/* A release may have reached the disk and not the keeper, so that is always sent. */
static void resume(struct keeper *keeper, const Keeper__Hello *hello, int64_t grace)
{
	struct assignment *assignment = keeper->assignment;

	assignment->may_lack_record = true;
	assignment->kill_grace = grace;
	assignment->cannot_suspend = !hello->can_suspend;
	if (hello->can_suspend && !hello->hosting)
		keeper_send_suspend(keeper);
	keeper_send_end(keeper);
	keeper_send_watch(keeper);
	budget_note_connected(keeper);
}

static void on_hello(struct keeper *keeper, const Keeper__Hello *hello)
{
	int64_t grace = MAX(hello->kill_grace, 0);

	keeper->greeted = true;
	if (keeper->fresh)
		return; /* it has not read its order yet */
	if (hello->version != KEEPER_VERSION) {
		refuse_version(keeper, hello->version);
		return;
	}
	keeper->give_up_at = FOREVER;
	adoption_claim(keeper, hello->id, hello->attempt, hello->hosting);
	if (assignment_is(keeper->assignment, hello->id, hello->attempt) ||
	    hosting_names(hello->hosting, keeper->assignment))
		resume(keeper, hello, grace);
	else if (keeper->assignment)
		assignment_return(keeper->assignment, "the order did not reach its keeper");
	else if (hello->id || hello->hosting)
		send_end(keeper, VIX__STATE__STATE_INTERRUPTED, false, grace);
	else
		keeper_dismiss(keeper);
}

static void on_ended(struct keeper *keeper, const Keeper__Ended *ended)
{
	keeper->give_up_at = FOREVER;
	keeper->retiring |= ended->retiring;
	if (!keeper->assignment)
		keeper_dismiss(keeper);
	else if (result_is_final(ended->result))
		assignment_end(keeper->assignment, ended->result);
	else
		assignment_lose(keeper->assignment, 0,
				"the command's keeper gave no result, so it may still be running",
				true);
}

static void on_unstarted(struct keeper *keeper, ProtobufCBinaryData cause)
{
	struct problem problem;

	keeper->give_up_at = FOREVER;
	keeper->retiring = true;
	problem_set(&problem, "%.*s", BYTES_FORMAT(cause));
	if (keeper->assignment)
		assignment_return(keeper->assignment, problem.text);
	else
		keeper_dismiss(keeper);
}

static void on_output(struct assignment *assignment)
{
	if (!assignment || !assignment->watching || assignment->decided)
		return;
	assignment->watching = false;
	assignment->events->output(assignment->owner);
}

static void on_remark(struct assignment *assignment, ProtobufCBinaryData remark)
{
	if (!assignment || assignment->decided)
		return;
	free(assignment->remark);
	assignment->remark = remark.len > 0 ? bytes_duplicate(remark) : NULL;
}

static void on_usage(struct assignment *assignment, const Keeper__Usage *usage)
{
	if (assignment) {
		assignment->usage = *usage;
		assignment->usage.base = (ProtobufCMessage){0};
	}
}

static void on_report(void *owner, const Keeper__Report *report)
{
	struct keeper *keeper = owner;

	if (report->kind_case == KEEPER__REPORT__KIND_HELLO)
		on_hello(keeper, report->hello);
	else if (keeper->silent || (keeper_is_host(keeper) && hosting_take_report(keeper, report)))
		return;
	else if (report->kind_case == KEEPER__REPORT__KIND_ENDED)
		on_ended(keeper, report->ended);
	else if (report->kind_case == KEEPER__REPORT__KIND_UNSTARTED)
		on_unstarted(keeper, report->unstarted);
	else if (report->kind_case == KEEPER__REPORT__KIND_OUTPUT)
		on_output(keeper->assignment);
	else if (report->kind_case == KEEPER__REPORT__KIND_REMARK)
		on_remark(keeper->assignment, report->remark);
	else if (report->kind_case == KEEPER__REPORT__KIND_USAGE)
		on_usage(keeper->assignment, report->usage);
	else if (report->kind_case == KEEPER__REPORT__KIND_PROCESS_ID && keeper->assignment)
		keeper->assignment->process_id = keeper->visible ? report->process_id : 0;
}

/* ---- The connection ---- */

void keeper_disconnect(struct keeper *keeper)
{
	channel_close(TAKE(keeper->channel));
	keeper_enqueue(keeper, NULL);
	keeper->state = KEEPER_ABSENT;
	keeper->fresh = keeper->resting = keeper->hosting.serving = false;
	keeper->retiring = true;
	keeper_reach_after(keeper, RETRY_INTERVAL);
	hosting_part(keeper, "the worker's keeper was lost");
}

static void on_lost(void *owner)
{
	keeper_disconnect(owner);
}

static const struct channel_events channel_events = {.report = on_report, .lost = on_lost};

void keeper_connect(struct keeper *keeper)
{
	if (!keeper->channel)
		keeper->channel = channel_new(keeper->keepers->context, &channel_events, keeper);
	if (keeper->channel &&
	    channel_attach(keeper->channel, take_descriptor(&keeper->contact.socket))) {
		keeper->state = KEEPER_CONNECTED;
		await_tick(keeper);
	} else {
		close_scoped(&keeper->contact.socket);
		keeper_disconnect(keeper);
	}
}

static void spawn(struct io_task *task)
{
	struct keeper *keeper = CONTAINER_OF(task, struct keeper, task);

	contact_spawn(&keeper->contact, &keeper->keepers->directory);
}

static void on_spawned(struct io_task *task)
{
	struct keeper *keeper = CONTAINER_OF(task, struct keeper, task);
	struct assignment *assignment = keeper->assignment;
	struct problem problem;

	if (keeper->contact.socket >= 0) {
		keeper->name = keeper->contact.name;
		keeper_connect(keeper);
		return;
	}
	errno = keeper->contact.error;
	problem_system(&problem, "cannot start a keeper");
	budget_return(keeper);
	hosting_part(keeper, problem.text);
	keeper_free(keeper);
	if (assignment) {
		assignment->keeper = NULL;
		assignment_return(assignment, problem.text);
	}
}

struct keeper *keeper_new(struct keepers *keepers, struct process_name name)
{
	struct keeper *keeper = malloc(sizeof(*keeper));

	if (!keeper)
		return NULL;
	*keeper = (struct keeper){.keepers = keepers, .name = name, .give_up_at = FOREVER};
	TAILQ_INIT(&keeper->hosting.calls);
	contact_init(&keeper->contact, name);
	LIST_INSERT_HEAD(&keepers->all, keeper, in_all);
	return keeper;
}

struct keeper *keeper_start(struct keepers *keepers)
{
	struct keeper *keeper = keeper_new(keepers, (struct process_name){0});

	if (!keeper)
		return NULL;
	keeper->channel = channel_new(keepers->context, &channel_events, keeper);
	if (!keeper->channel || !budget_take(keeper)) {
		const int error = keeper->channel ? EMFILE : ENOMEM;

		keeper_free(keeper);
		errno = error;
		return NULL;
	}
	keeper->fresh = keeper->visible = true;
	await_tick(keeper);
	io_thread_submit(keepers->thread, &keeper->task, spawn, on_spawned);
	return keeper;
}

void keeper_free(struct keeper *keeper)
{
	keeper_enqueue(keeper, NULL);
	LIST_REMOVE(keeper, in_all);
	vix_timer_cancel(&keeper->timer);
	channel_close(keeper->channel);
	contact_release(&keeper->contact);
	free(keeper);
}
