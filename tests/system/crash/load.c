#include "tests/system/crash/load.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "proto/names.h"
#include "tests/system/crash/producer.h"

#define WORKER BUILD_DIRECTORY "/tests/system/crash/worker"
#define HOOK BUILD_DIRECTORY "/tests/system/crash/hook"
#define PERIOD (15 * MILLISECOND)

enum {
	CLIENT_COUNT = 4,
	PATIENT_CLIENT = 0, /* the one with wait_for_daemon */
};

struct load load;
static struct vixc_client *clients[CLIENT_COUNT];
static struct vixc_future *events;

void load_open(void)
{
	load.ledger = ledger_map();
	load.accounts = calloc(LEDGER_CAPACITY, sizeof(*load.accounts));
	ck_assert_ptr_nonnull(load.accounts);
	for (size_t i = 0; i < CLIENT_COUNT; i++)
		clients[i] =
			vixc_open(&(struct vixc_config){.wait_for_daemon = i == PATIENT_CLIENT});
}

const char *load_hooks(void)
{
	CLEANUP(free_scoped) char *home = getcwd(NULL, 0);

	load.has_hooks = true;
	return text("[daemon]\non-failure = cd '%s' && exec '" HOOK "' failure\n"
		    "[queue default]\non-finish = cd '%s' && exec '" HOOK "' finish\n",
		    home, home);
}

static void on_events(void *data UNUSED, const struct vixc_reply *reply)
{
	for (size_t i = 0; i < reply->events->count; i++) {
		const struct vixc_event *event = &reply->events->items[i];

		if (event->state < VIXC_STATE_COMPLETED || strcmp(event->queue, HOOK_QUEUE) == 0)
			continue;

		struct account *account = &load.accounts[strtol(event->label, NULL, 10)];

		if (account->announced)
			ck_abort_msg("the end of job %ju was told twice", (uintmax_t)event->id);
		account->announced = event->state;
	}
}

void load_read_events(void)
{
	events = vixc_events(clients[PATIENT_CLIENT], NULL);
	vixc_on_progress(events, on_events, NULL);
}

void load_close(void)
{
	if (events) {
		ck_assert_msg(!vixc_ready(events, 0), "the events have ended");
		vixc_discard(TAKE(events));
	}
	for (size_t i = 0; i < CLIENT_COUNT; i++)
		vixc_close(clients[i]);
	free(load.accounts);
}

/* ---- Waiting ---- */

static void await_outcome(struct account *account);

static bool is_whole_output(const struct vixc_output *output)
{
	return output && output->out.missing == 0 &&
	       strcmp(output->out.bytes.data, FIRST_LINE LAST_LINE) == 0;
}

static bool is_followed(const struct account *account)
{
	return (account->plan.work == COMMAND || account->plan.work == WORKER_CALL) &&
	       account->plan.retries == 0 && !account->plan.period && account->id % 2;
}

static bool has_result(const struct account *account)
{
	return account->plan.work == WORKER_CALL && account->plan.verb == VIXC_VERB_HANDLE &&
	       !is_followed(account);
}

static bool is_own_result(const struct account *account, const struct vixc_reply *reply)
{
	return reply->state != VIXC_STATE_COMPLETED ||
	       (reply->payload.size > 0 &&
		strtol(reply->payload.data, NULL, 10) == account - load.accounts);
}

static void on_outcome(void *data, const struct vixc_reply *reply)
{
	struct account *account = data;
	const enum vixc_code code = reply->error.code;

	load.replies++;
	if (code == VIXC_ERROR_NO_MEMORY) {
		await_outcome(account);
		return;
	}
	/* Whether a job may have left the record is for the audit to say. */
	ck_assert_msg(!code || code == VIXC_ERROR_NOT_ON_RECORD, "waiting for job %ju: %s",
		      (uintmax_t)account->id, reply->error.message);
	ck_assert_msg(code || reply->state >= VIXC_STATE_COMPLETED, "a wait ended too soon");
	account->told = code ? VIXC_STATE_NONE : reply->state;
	account->garbled = (is_followed(account) && !is_whole_output(reply->output)) ||
			   (has_result(account) && !is_own_result(account, reply));
	load.unsettled--;
}

static void await_outcome(struct account *account)
{
	const struct vixc_log_query query = {.id = account->id, .follow = true};

	vixc_then(is_followed(account)	? vixc_logs(account->client, &query)
		  : has_result(account) ? vixc_result(account->client, account->id)
					: vixc_wait(account->client, &account->id, 1, 0),
		  on_outcome, account);
}

/* ---- Requests ---- */

static enum answer answer_of(const struct vixc_reply *reply)
{
	switch (reply->error.code) {
	case VIXC_OK:
		return ACCEPTED;
	case VIXC_ERROR_OUTCOME_UNKNOWN:
		return UNKNOWN;
	default:
		return reply->id ? UNKNOWN : REFUSED;
	}
}

static void on_answer(void *data, const struct vixc_reply *reply)
{
	struct account *account = data;

	load.replies++;
	account->answer = answer_of(reply);
	account->id = reply->id;
	if (account->answer == ACCEPTED && account->plan.verb != VIXC_VERB_SUBMIT) {
		await_outcome(account);
		return;
	}
	if (account->answer == ACCEPTED) {
		account->told = reply->state;
		account->garbled = account->plan.work == COMMAND && !is_whole_output(reply->output);
	}
	load.unsettled--;
}

static struct vixc_future *request(const struct account *account, const char *number)
{
	static struct vixc_future *(*const verbs[])(struct vixc_client *,
						    const struct vixc_job *) = {
		[VIXC_VERB_POST] = vixc_post,
		[VIXC_VERB_SUBMIT] = vixc_submit,
		[VIXC_VERB_HANDLE] = vixc_handle,
	};
	static const char *const handlers[] = {
		[CALL] = "once",
		[IDEMPOTENT_CALL] = "again",
		[WORKER_CALL] = "warm",
		[FRAGILE_CALL] = "fragile",
	};
	const struct plan *plan = &account->plan;
	const struct vixc_options options = {
		.label = number,
		.needs = &(const struct vixc_need){"gpu", (uint32_t)plan->script.gpus},
		.need_count = plan->script.gpus > 0,
		.slots = plan->script.gpus > 1 ? 2 : 0,
		.memory = (uint64_t)plan->script.gpus << 30,
		.retries = (uint32_t)plan->retries,
		.backoff = plan->retries ? MILLISECOND : 0,
		.after = &load.accounts[plan->script.needs].id,
		.after_count = plan->script.needs != 0,
		.after_any = &load.accounts[plan->script.follows].id,
		.after_any_count = plan->script.follows != 0,
		.no_retry_on = &(const uint32_t){FAILURE_CODE},
		.no_retry_on_count = plan->fatal,
		.every = plan->period == BY_INTERVAL ? PERIOD : 0,
		.cron = plan->period == BY_CALENDAR ? "0 0 29 2 */7" : NULL,
	};
	const struct vixc_job command = {
		.arguments = (const char *[]){WORKER, number, NULL},
		.options = &options,
	};
	const struct vixc_job call = {
		.handler = handlers[plan->work],
		.payload = {number, strlen(number) + 1},
		.options = &options,
	};

	return verbs[plan->verb](account->client, plan->work == COMMAND ? &command : &call);
}

static void post_from_shell(struct account *account, int number)
{
	const struct plan *plan = &account->plan;
	const char *retries =
		plan->retries ? text("--retries %d --backoff 1ms", plan->retries) : "";
	const uint64_t needed = load.accounts[plan->script.needs].id;

	account->client = clients[PATIENT_CLIENT]; /* the id may come while there is no daemon */
	producer_post(number, text("--label %d %s %s -- " WORKER " %d", number, retries,
				   needed ? text("--after %ju", (uintmax_t)needed) : "", number));
}

static void take_answer_from_shell(void)
{
	const struct posting posting = producer_take_answer();
	struct vixc_reply reply = {.id = posting.id};

	if (posting.status == VIXC_EXIT_OUTCOME_UNKNOWN)
		reply.error.code = VIXC_ERROR_OUTCOME_UNKNOWN;
	else if (posting.status == VIXC_EXIT_ERROR)
		reply.error.code = VIXC_ERROR_REJECTED;
	else
		ck_assert_msg(posting.status == 0 && posting.id, "vixctl post exited with %d",
			      posting.status);
	on_answer(&load.accounts[posting.number], &reply);
}

static void retire(struct account *account);

static void on_retired(void *account, const struct vixc_reply *reply)
{
	if (reply->error.code)
		retire(account);
}

static void retire(struct account *account)
{
	account->cancel_sent = true;
	if (!account->told)
		vixc_then(vixc_cancel(clients[PATIENT_CLIENT], &account->id, 1, false), on_retired,
			  account);
}

static void retire_periodic_jobs(int last)
{
	for (; load.retired < last; load.retired++) {
		struct account *account = &load.accounts[load.retired + 1];

		if (account->plan.period && account->answer == UNANSWERED)
			return;
		if (account->plan.period && account->answer == ACCEPTED)
			retire(account);
	}
}

void load_offer(struct plan plan)
{
	const int number = ++load.count;
	char digits[16];

	if (number == LEDGER_CAPACITY)
		ck_abort_msg("the ledger is full");

	struct account *account = &load.accounts[number];

	*account = (struct account){.plan = plan, .client = clients[number % CLIENT_COUNT]};
	ledger_prepare(&load.ledger[number], plan.script);
	snprintf(digits, sizeof(digits), "%d", number);
	load.unsettled++;
	if (plan.from_shell)
		post_from_shell(account, number);
	else
		vixc_then(request(account, digits), on_answer, account);
}

static void on_cancelled(void *data, const struct vixc_reply *reply)
{
	struct account *account = data;

	load.replies++;
	account->cancel_acknowledged = !reply->error.code && reply->tally->count == 1;
	account->starts_at_cancel = load.ledger[account - load.accounts].starts;
}

void load_cancel(int number)
{
	struct account *account = &load.accounts[number];

	account->cancel_sent = true;
	vixc_then(vixc_cancel(clients[(number + 1) % CLIENT_COUNT], &account->id, 1, false),
		  on_cancelled, account);
}

static struct vixc_filter filter_of(const struct account *account)
{
	return (struct vixc_filter){.ids = &account->id, .id_count = 1};
}

static void on_edited(void *data, const struct vixc_reply *reply)
{
	load.replies++;
	((struct account *)data)->edit_acknowledged =
		!reply->error.code && reply->tally->count == 1;
}

static void release(struct account *account);

static void on_released(void *account, const struct vixc_reply *reply)
{
	load.replies++;
	if (reply->error.code)
		release(account);
}

static void release(struct account *account)
{
	const struct vixc_filter filter = filter_of(account);

	vixc_then(vixc_release(clients[PATIENT_CLIENT], &filter), on_released, account);
}

static void on_shown(void *account, const struct vixc_reply *reply)
{
	ck_assert_msg(reply->error.code || reply->state >= VIXC_STATE_COMPLETED ||
			      reply->status->options.hold,
		      "job %ju has lost its hold", (uintmax_t)reply->id);
	release(account);
}

static void on_held(void *data, const struct vixc_reply *reply)
{
	struct account *account = data;

	load.replies++;
	if (!reply->error.code && reply->tally->count == 1)
		vixc_then(vixc_show(clients[PATIENT_CLIENT], account->id), on_shown, account);
	else
		release(account);
}

void load_change(int number, bool by_edit)
{
	const struct vixc_options options = {.priority = EDITED_PRIORITY,
					     .timeout = EDITED_TIMEOUT};
	struct account *account = &load.accounts[number];
	const struct vixc_changes changes = {&(struct vixc_job){.options = &options}, .first = true,
					     .now = account->plan.period == BY_CALENDAR};
	const struct vixc_filter filter = filter_of(account);
	struct vixc_client *client = clients[(number + 1) % CLIENT_COUNT];

	account->change_sent = true;
	if (by_edit)
		vixc_then(vixc_edit(client, &filter, &changes), on_edited, account);
	else
		vixc_then(vixc_hold(client, &filter), on_held, account);
}

/* ---- The clients' loop ---- */

void load_step(int64_t timeout)
{
	const struct timespec limit = clock_timespec(MAX(timeout, 0));
	struct pollfd polls[CLIENT_COUNT + 1] = {
		[CLIENT_COUNT] = {producer_descriptor(), POLLIN, 0}};

	retire_periodic_jobs(load.count - RECENT_JOBS);
	for (size_t i = 0; i < CLIENT_COUNT; i++) {
		vixc_flush(clients[i]);
		polls[i] = (struct pollfd){.fd = vixc_descriptor(clients[i]), .events = POLLIN};
	}
	ppoll(polls, ARRAY_LENGTH(polls), &limit, NULL);
	if (polls[CLIENT_COUNT].revents)
		take_answer_from_shell();
	for (size_t i = 0; i < CLIENT_COUNT; i++)
		if (polls[i].revents)
			vixc_process(clients[i], 0);
}

static size_t pending(void)
{
	size_t count = producer_is_busy();

	for (size_t i = 0; i < CLIENT_COUNT; i++)
		count += vixc_pending(clients[i]);
	return count - (events != NULL);
}

void load_settle(void)
{
	const int64_t deadline = clock_monotonic() + PATIENCE;

	while (pending() > 0 && daemon_is_running() && clock_monotonic() < deadline) {
		retire_periodic_jobs(load.count);
		load_step(SECOND);
	}
	ck_assert_msg(daemon_is_running(), "the daemon died, with status %d", daemon_wait());
	if (pending() > 0)
		ck_abort_msg("%zu requests are left hanging: %.1000s", pending(),
			     run("vixctl list --state waiting --state queued --state running"));
}
