/*
 * keeper_run gives an order to the keeper that was idle last, or to a new one. The keeper reports
 * how the attempt ended and keeps that until keeper_release, which makes it idle again; the release
 * and the next order usually share a write. A keeper that stays idle is dismissed.
 *
 * If an order cannot be handed over, keeper_run fails and nothing has run. All that goes wrong
 * later ends in an event: see keeper.c for a keeper that hangs, absent.c for one that dies, and
 * adoption.c for what an earlier daemon left.
 */
#include "keeper/daemon/keepers.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "keeper/daemon/internal.h"
#include "proto/bytes.h"
#include "proto/descriptors.h"

#define IDLE_LIMIT (3 * SECOND)
#define THREAD_PATIENCE (5 * SECOND)
#define EXIT_PATIENCE (500 * MILLISECOND)

DEFINE_CLEANUP(struct keepers *, keepers_free)

static void on_idle_timer(struct vix_timer *timer);

static void start_idle_timer(struct keepers *keepers)
{
	const struct keeper *oldest = TAILQ_FIRST(&keepers->idle);

	if (!oldest || keepers->idle_timer_running)
		return;

	int64_t delay = MAX(oldest->idle_since + IDLE_LIMIT - clock_monotonic(), 0);

	keepers->idle_timer_running = vix_timer_start(keepers->context, &keepers->idle_timer, delay,
						      on_idle_timer, NULL) == VIX_OK;
}

static void on_idle_timer(struct vix_timer *timer)
{
	struct keepers *keepers = CONTAINER_OF(timer, struct keepers, idle_timer);
	int64_t limit = clock_monotonic() - IDLE_LIMIT;
	struct keeper *oldest;

	while ((oldest = TAILQ_FIRST(&keepers->idle)) && oldest->idle_since <= limit)
		keeper_dismiss(oldest);
	keepers->idle_timer_running = false;
	start_idle_timer(keepers);
}

static void enter_idle(struct keeper *keeper)
{
	keeper->idle_since = clock_monotonic();
	keeper_enqueue(keeper, &keeper->keepers->idle);
	start_idle_timer(keeper->keepers);
}

struct keepers *keepers_new(struct vix_context *context, const char *state_directory,
			    const char *socket_path, const struct keeper_events *events,
			    struct problem *problem)
{
	CLEANUP(keepers_free_scoped) struct keepers *keepers = malloc(sizeof(*keepers));

	if (keepers)
		*keepers = (struct keepers){
			.context = context,
			.events = *events,
			.socket_path = strdup(socket_path),
			.directory.descriptor = -1,
			.idle = TAILQ_HEAD_INITIALIZER(keepers->idle),
			.budget.waiting = TAILQ_HEAD_INITIALIZER(keepers->budget.waiting),
			.budget.connected = TAILQ_HEAD_INITIALIZER(keepers->budget.connected),
		};
	if (!keepers || !keepers->socket_path)
		problem_no_memory(problem);
	else if (!(keepers->thread = io_thread_new(context)))
		problem_system(problem, "cannot start a thread for the keepers");
	else if (adoption_begin(keepers, state_directory, problem))
		return TAKE(keepers);
	return NULL;
}

/* So that the only keepers that outlast the daemon are those with a job. */
static void await_exit(pid_t child, int64_t deadline)
{
	const struct timespec pause = clock_timespec(200 * MICROSECOND);

	while (waitpid(child, NULL, WNOHANG) == 0 && clock_monotonic() < deadline)
		nanosleep(&pause, NULL);
}

/* A keeper that has only just been spawned still gets its order. */
static void leave_loop(struct keepers *keepers, bool thread_stopped)
{
	struct keeper *keeper;

	LIST_FOREACH(keeper, &keepers->all, in_all) {
		keeper->hosting.events = NULL;
		if (keeper_is_host(keeper) && keeper->state == KEEPER_STARTING)
			channel_discard(keeper->channel);
		if (thread_stopped && keeper->state == KEEPER_STARTING &&
		    keeper->contact.socket >= 0) {
			keeper->name = keeper->contact.name;
			keeper_connect(keeper);
		}
		channel_close(TAKE(keeper->channel));
		vix_timer_cancel(&keeper->timer);
	}
	vix_timer_cancel(&keepers->idle_timer);
	vix_timer_cancel(&keepers->budget.timer);
	vix_timer_cancel(&keepers->sweep.timer);
	vix_deferred_cancel(&keepers->adoption.settle);
}

static void free_keepers(struct keepers *keepers)
{
	const int64_t deadline = clock_monotonic() + EXIT_PATIENCE;

	for (struct keeper *keeper = LIST_FIRST(&keepers->all), *next; keeper; keeper = next) {
		next = LIST_NEXT(keeper, in_all);
		if (!keeper->adopted && !keeper_is_assigned(keeper) &&
		    (keeper->state == KEEPER_CONNECTED || keeper->state == KEEPER_ABSENT)) {
			await_exit(keeper->name.pid, deadline);
			directory_remove(&keepers->directory, keeper->name);
		}
		keeper_free(keeper);
	}
}

static void free_assignments(struct assignment *first)
{
	for (struct assignment *next; first; first = next) {
		next = LIST_NEXT(first, in_list);
		assignment_free(first);
	}
}

void keepers_free(struct keepers *keepers)
{
	if (!keepers)
		return;

	const bool stopped = io_thread_stop(keepers->thread, clock_after(THREAD_PATIENCE));

	leave_loop(keepers, stopped);
	survivors_forget(keepers, stopped);
	if (!stopped)
		return; /* the hung task may still use any of it */
	free_keepers(keepers);
	free_assignments(LIST_FIRST(&keepers->assignments));
	free_assignments(LIST_FIRST(&keepers->adoption.unclaimed));
	directory_close(&keepers->directory);
	free(keepers->socket_path);
	free(keepers);
}

struct assignment *keeper_adopt(struct keepers *keepers, uint64_t id, uint32_t attempt, void *owner)
{
	struct assignment *assignment = assignment_new(keepers, id, attempt, owner);

	if (assignment)
		LIST_INSERT_HEAD(&keepers->adoption.unclaimed, assignment, in_list);
	return assignment;
}

/* A file and not a pipe, so that nobody has to feed it, and the keeper stays small. */
static int open_input(ProtobufCBinaryData payload)
{
	CLEANUP(close_scoped) int file = memfd_create("stdin", MFD_CLOEXEC);

	if (file < 0 || !io_write_all(file, payload.data, payload.len) ||
	    lseek(file, 0, SEEK_SET) < 0)
		return -1;
	return take_descriptor(&file);
}

/* The caller frees the message's array. */
static bool describe_launcher(Keeper__Order *message, char *const *launcher)
{
	while (launcher && launcher[message->n_launcher])
		message->n_launcher++;
	if (message->n_launcher == 0)
		return true;
	message->launcher = calloc(message->n_launcher, sizeof(*message->launcher));
	for (size_t i = 0; message->launcher && i < message->n_launcher; i++)
		message->launcher[i] = bytes_of_text(launcher[i]);
	return message->launcher;
}

static int64_t timeout_of(const struct keeper_order *order)
{
	return order->job->options ? order->job->options->timeout : 0;
}

static bool send_order(struct keeper *keeper, const struct keeper_order *order,
		       const int *descriptors, uint32_t descriptor_count)
{
	Keeper__Request request = KEEPER__REQUEST__INIT;
	Keeper__Order message = KEEPER__ORDER__INIT;

	message.id = order->id;
	message.attempt = order->attempt;
	message.command = order->job->command;
	message.socket = bytes_of_text(keeper->keepers->socket_path);
	message.descriptors = descriptor_count;
	message.timeout = timeout_of(order);
	message.max_memory = order->job->options ? order->job->options->memory : 0;
	message.kill_grace = order->kill_grace;
	message.max_log = order->max_log;
	message.attached = order->attached;
	message.repeats = order->repeats;
	message.retries = order->retries;
	request.kind_case = KEEPER__REQUEST__KIND_ORDER;
	request.order = &message;

	bool sent = describe_launcher(&message, order->launcher) &&
		    channel_send_with(keeper->channel, &request, descriptors, descriptor_count);

	free(message.launcher);
	return sent;
}

static bool hand_over(struct keeper *keeper, const struct keeper_order *order)
{
	if (order->descriptors)
		return send_order(keeper, order, order->descriptors,
				  (uint32_t)command_descriptor_count(order->job->command));
	if (order->job->payload.len == 0)
		return send_order(keeper, order, NULL, 0);

	CLEANUP(close_scoped) int input = open_input(order->job->payload);

	return input >= 0 && send_order(keeper, order, &input, 1);
}

/* It stays in the idle list until it has its order. */
static struct keeper *find_idle(struct keepers *keepers, struct problem *problem)
{
	struct keeper *keeper = TAILQ_LAST(&keepers->idle, keeper_queue);

	if (keeper)
		return keeper;
	if ((keeper = keeper_start(keepers)))
		enter_idle(keeper);
	else
		problem_system(problem, "cannot start a keeper");
	return keeper;
}

struct assignment *keeper_run(struct keepers *keepers, const struct keeper_order *order,
			      void *owner, struct problem *problem)
{
	struct keeper *keeper = find_idle(keepers, problem);

	if (!keeper)
		return NULL;

	struct assignment *assignment = assignment_new(keepers, order->id, order->attempt, owner);

	if (!assignment || !hand_over(keeper, order)) {
		problem_system(problem, "cannot hand the command to its keeper");
		free(assignment);
		return NULL;
	}
	keeper_enqueue(keeper, NULL);
	keeper_assign(keeper, assignment, timeout_of(order), order->kill_grace);
	assignment->may_lack_record = order->attached;
	return assignment;
}

void keeper_end(struct assignment *assignment, Vix__State state, bool force)
{
	if (assignment->end_state != VIX__STATE__STATE_CANCELLED)
		assignment->end_state = state;
	assignment->force |= force;
	if (assignment->keeper && assignment->keeper->assignment == assignment) {
		keeper_send_end(assignment->keeper);
		budget_hurry(assignment->keeper);
	}
}

void keeper_watch_output(struct assignment *assignment)
{
	if (assignment->watching)
		return;
	assignment->watching = true;
	if (assignment->keeper && assignment->keeper->assignment == assignment)
		keeper_send_watch(assignment->keeper);
}

bool keeper_can_suspend(const struct assignment *assignment)
{
	return !assignment->cannot_suspend && !assignment->end_state && !assignment->decided;
}

void keeper_suspend(struct assignment *assignment, bool suspended)
{
	struct keeper *keeper = assignment->keeper;
	const int64_t now = clock_monotonic();

	if (assignment->suspended == suspended)
		return;
	assignment->suspended = suspended;
	if (suspended)
		assignment->suspended_at = now;
	else
		assignment->timeout_at =
			clock_add(assignment->timeout_at, now - assignment->suspended_at);
	if (!keeper)
		return;
	/* An absent keeper owes an answer for other reasons. */
	if (keeper->channel && suspended)
		keeper->give_up_at = FOREVER;
	else if (keeper->channel)
		keeper_expect_timeout(keeper);
	keeper_send_suspend(keeper);
	budget_hurry(keeper);
}

uint32_t keeper_process_id(const struct assignment *assignment)
{
	return assignment->process_id;
}

pid_t keeper_own_process_id(const struct assignment *assignment)
{
	return assignment->keeper ? assignment->keeper->name.pid : 0;
}

const char *keeper_remark(const struct assignment *assignment)
{
	return assignment->remark;
}

void keeper_describe_usage(const struct assignment *assignment, Vix__Attempt *attempt)
{
	attempt->user_time = assignment->usage.user_time;
	attempt->system_time = assignment->usage.system_time;
	attempt->memory = assignment->usage.memory;
	attempt->peak_memory = assignment->usage.peak_memory;
}

void keeper_release(struct assignment *assignment)
{
	struct keepers *keepers = assignment->keepers;

	if (assignment->keeper && keeper_is_host(assignment->keeper))
		hosting_release(assignment->keeper, assignment);
	else if (assignment->keeper && keeper_unassign(assignment->keeper))
		enter_idle(assignment->keeper);
	if (assignment->needs_origin) {
		keepers->adoption.needing_origin--;
		adoption_settle_soon(keepers);
	}
	assignment_free(assignment);
}
