#include <stdlib.h>

#include "base/cleanup.h"
#include "proto/names.h"
#include "tests/system/crash/load.h"

/* What the daemon has on record for a job, found by its label. */
struct record {
	uint64_t id;
	enum vixc_state state;
	int exit_code;
	uint32_t attempt_count;
	bool blamed;
	int edited_options; /* of the two */
};

struct evidence {
	int number;
	const struct account *account;
	const struct plan *plan;
	const struct ledger_entry *entry;
	const struct record *record;
	enum vixc_state state;	/* the daemon's word: on record, or else as told */
	enum vixc_state needed; /* the same, of the job that it depends on */
};

DEFINE_CLEANUP(struct vixc_reply *, vixc_reply_free)
DEFINE_CLEANUP(struct vixc_client *, vixc_close)

static void require(const struct evidence *job, bool holds, const char *otherwise)
{
	if (holds)
		return;
	ck_abort_msg("%s: entry %d, id %ju, %s of work %d with %d retries; told %s, on record %s; "
		     "%d starts, %d failures, %d successes",
		     otherwise, job->number, (uintmax_t)(job->account->id ?: job->record->id),
		     vixc_verb_name(job->plan->verb).text, job->plan->work, job->plan->retries,
		     vixc_state_name(job->account->told).text,
		     vixc_state_name(job->record->state).text, job->entry->starts,
		     job->entry->failures, job->entry->successes);
}

/* ---- Reading the daemon's records ---- */

static void note_record(struct record *records, const struct vixc_status *status)
{
	const long number = strtol(status->options.label, NULL, 10);

	/* The history of calls does without a description when memory is short. */
	if (*status->handler && !*status->options.label)
		return;
	if (strcmp(status->queue, HOOK_QUEUE) == 0)
		return;
	if (number < 1 || number > load.count)
		ck_abort_msg("job %ju was never asked for", (uintmax_t)status->id);
	if (records[number].id)
		ck_abort_msg("one request became jobs %ju and %ju", (uintmax_t)records[number].id,
			     (uintmax_t)status->id);
	records[number] = (struct record){
		.id = status->id,
		.state = status->state,
		.attempt_count = status->attempt_count,
		.exit_code = status->last_attempt ? status->last_attempt->exit_code : -1,
		.edited_options = (status->options.priority == EDITED_PRIORITY) +
				  (status->options.timeout == EDITED_TIMEOUT),
		.blamed = strstr(status->error, "went down") && status->state == VIXC_STATE_FAILED,
	};
}

/* Returns false if some job has yet to finish. */
static bool read_records(struct vixc_client *client, struct record *records)
{
	struct vixc_filter filter = {0};
	bool finished = true;

	memset(records, 0, ((size_t)load.count + 1) * sizeof(*records));
	do {
		CLEANUP(vixc_reply_free_scoped)
		struct vixc_reply *reply = vixc_await(vixc_list(client, &filter), PATIENCE);

		ck_assert_msg(!reply->error.code, "%s", reply->error.message);
		for (size_t i = 0; i < reply->page->count; i++) {
			note_record(records, &reply->page->jobs[i]);
			finished &= reply->page->jobs[i].state >= VIXC_STATE_COMPLETED;
		}
		filter.cursor = reply->page->cursor;
	} while (filter.cursor);
	return finished;
}

/* ---- The promises ---- */

static bool is_durable(const struct evidence *job)
{
	return job->plan->verb != VIXC_VERB_SUBMIT;
}

static bool is_repeatable(const struct evidence *job)
{
	return is_durable(job) && (job->plan->retries > 0 || job->plan->work == IDEMPOTENT_CALL);
}

static int retries_for_failures(const struct plan *plan)
{
	return plan->fatal ? 0 : plan->retries;
}

/* Killing its keeper costs a command a retry, unless the daemon went down meanwhile. */
static int retries_granted(const struct evidence *job)
{
	const int retries = retries_for_failures(job->plan);
	const bool may_have_paid = job->plan->work == COMMAND && job->plan->script.kills_keeper;

	return retries - (may_have_paid && retries > 0 && job->state == VIXC_STATE_FAILED &&
			  job->entry->failures == retries);
}

/* A completed `post` call is remembered only in memory, so its entry speaks for it. */
static enum vixc_state state_of(const struct record *records, int number)
{
	const struct account *account = &load.accounts[number];

	if (records[number].state || account->told)
		return records[number].state ?: account->told;
	if (account->plan.verb == VIXC_VERB_POST && account->plan.work != COMMAND &&
	    load.ledger[number].successes > 0)
		return VIXC_STATE_COMPLETED;
	return VIXC_STATE_NONE;
}

static void check_existence(const struct evidence *job)
{
	const struct account *account = job->account;
	const bool in_memory = job->plan->verb == VIXC_VERB_POST && job->plan->work != COMMAND &&
			       job->state == VIXC_STATE_COMPLETED;
	const uint64_t id = account->id ?: job->record->id;

	if (account->answer == REFUSED)
		require(job, !job->record->id && job->entry->starts == 0, "a refused job exists");
	if (is_durable(job) && (account->answer == ACCEPTED || job->entry->starts > 0))
		require(job, job->record->id || in_memory, "a job was lost");
	if (account->answer == ACCEPTED)
		require(job, account->told || in_memory, "a waiter found no record");
	require(job, !account->told || account->told == job->state, "an outcome has changed");
	require(job, !job->record->id || job->record->id == id, "a job changed its id");
	require(job, !job->entry->id || !id || job->entry->id == id, "a job ran under another id");
}

static void check_starts(const struct evidence *job)
{
	const struct ledger_entry *entry = job->entry;
	const struct account *account = job->account;

	require(job, !entry->overlapped, "two attempts overlapped");
	require(job, !entry->shared, "two commands had one item, or one slot number");
	require(job, !entry->premature, "a job started before its dependency had succeeded");
	require(job, !entry->overtaken, "a job that follows this one started before it had ended");
	if (job->plan->period == BY_CALENDAR)
		require(job,
			entry->successes <= account->change_sent &&
				entry->starts <= account->change_sent *
							 (retries_for_failures(job->plan) + 1),
			"a job ran out of its time");
	require(job, is_repeatable(job) || job->plan->period || entry->starts <= 1,
		"a job started twice");
	/* One attempt may have been on its way when the cancel came. */
	if (account->cancel_acknowledged)
		require(job, entry->starts <= account->starts_at_cancel + 1, "a cancel was lost");
	if (job->plan->script.needs && job->needed != VIXC_STATE_COMPLETED)
		require(job, entry->starts == 0,
			"a job ran though its dependency did not complete");
}

static bool outlives_daemon(const struct plan *plan)
{
	return plan->work == COMMAND || plan->work == WORKER_CALL;
}

/* No crash of the daemon may cost a durable command, or a worker's job, an attempt or a byte. */
static void check_command(const struct evidence *job)
{
	const struct script *script = &job->plan->script;
	const int attempts = MIN(script->failures, retries_granted(job)) + 1 + script->kills_keeper;
	const int code = job->state == VIXC_STATE_COMPLETED ? 0 : FAILURE_CODE;

	require(job, job->entry->starts == attempts, "a command ran too often, or too seldom");
	require(job,
		!job->record->id || job->plan->work != COMMAND || job->record->exit_code == code,
		"an exit code is wrong");
	require(job, !job->account->garbled, "output was lost or repeated");
}

static bool state_is_true(const struct evidence *job)
{
	const struct plan *plan = job->plan;

	if (plan->period && job->state && job->state != VIXC_STATE_CANCELLED &&
	    job->state != VIXC_STATE_SKIPPED)
		return false;
	switch (job->state) {
	case VIXC_STATE_NONE:
		return job->account->answer != ACCEPTED;
	case VIXC_STATE_COMPLETED:
		return job->entry->successes > 0;
	case VIXC_STATE_FAILED:
		if (job->record->blamed)
			return is_repeatable(job) && !outlives_daemon(plan);
		return job->entry->failures > retries_granted(job) && job->entry->successes == 0;
	case VIXC_STATE_CANCELLED:
		return job->account->cancel_sent || !is_durable(job);
	case VIXC_STATE_SKIPPED:
		return plan->script.needs && job->needed != VIXC_STATE_COMPLETED;
	case VIXC_STATE_INTERRUPTED:
		return !is_repeatable(job) &&
		       (!is_durable(job) || !outlives_daemon(plan) || plan->script.kills_keeper);
	default:
		return false;
	}
}

/*
 * The cancel may overtake the outcome of the last attempt. So may an earlier one that reached the
 * keeper but not the disk before a crash, and then ended only its round.
 */
static void check_hooks_of_rounds(const struct evidence *job)
{
	const struct ledger_entry *entry = job->entry;
	const uint64_t last = attempt_bit(job->record->attempt_count);
	const int longest_round = retries_for_failures(job->plan) + 1;
	const int cancellations = entry->on_finish.cancellations;
	const int overtaken = MAX(cancellations, 1);

	require(job,
		entry->on_finish.completions >= entry->successes - overtaken &&
			entry->on_failure.count >= (entry->failures - overtaken) / longest_round &&
			(job->record->attempt_count == 0 ||
			 (entry->on_finish.attempts & last) == last),
		"the hook of a round was lost");
	require(job,
		entry->on_finish.completions <= entry->successes &&
			entry->on_failure.count <= entry->failures,
		"a hook fired for no round");
}

/* A crash may take the ending of a `submit` job, and its hooks with it. */
static void check_hooks(const struct evidence *job)
{
	const struct ledger_entry *entry = job->entry;
	const bool has_run = job->record->attempt_count > 0;
	const bool is_bad = job->state == VIXC_STATE_FAILED || job->state == VIXC_STATE_INTERRUPTED;

	require(job, !entry->on_failure.doubled && !entry->on_finish.doubled, "a hook fired twice");
	if (job->plan->period)
		check_hooks_of_rounds(job);
	else if (is_durable(job) || job->record->id)
		require(job,
			entry->on_failure.count == (has_run && is_bad) &&
				entry->on_finish.count == (has_run && job->plan->work == COMMAND),
			"a hook was lost, or fired for no ending");
}

static void check_job(const struct record *records, int number, struct audit *audit)
{
	const struct account *account = &load.accounts[number];
	const struct evidence job = {
		.number = number,
		.account = account,
		.plan = &account->plan,
		.entry = &load.ledger[number],
		.record = &records[number],
		.state = state_of(records, number),
		.needed = state_of(records, account->plan.script.needs),
	};

	check_existence(&job);
	check_starts(&job);
	require(&job, job.record->edited_options != 1, "an edit was half made");
	require(&job, !account->edit_acknowledged || !job.record->id || job.record->edited_options,
		"an edit was lost");
	require(&job, state_is_true(&job), "a final state is wrong");
	require(&job, !account->announced || !job.state || account->announced == job.state,
		"an event told of another ending");
	if (load.has_hooks)
		check_hooks(&job);
	if (outlives_daemon(job.plan) &&
	    (job.state == VIXC_STATE_COMPLETED || job.state == VIXC_STATE_FAILED))
		check_command(&job);
	audit->accepted += account->answer == ACCEPTED;
	audit->refused += account->answer == REFUSED;
	audit->unknown += account->answer == UNKNOWN;
	audit->unknown_durable += account->answer == UNKNOWN && is_durable(&job);
	audit->accepted_from_shell += account->answer == ACCEPTED && job.plan->from_shell;
	audit->hooks += job.entry->on_failure.count + job.entry->on_finish.count;
	audit->announced += account->announced != VIXC_STATE_NONE;
	audit->blamed += job.record->blamed;
	audit->states[job.state]++;
}

static int compare_ids(const void *left, const void *right)
{
	const uint64_t first = ((const struct record *)left)->id;
	const uint64_t second = ((const struct record *)right)->id;

	return (first > second) - (first < second);
}

/* It spoils the records. */
static void check_ids(struct record *records)
{
	for (int number = 1; number <= load.count; number++)
		if (!records[number].id)
			records[number].id = load.accounts[number].id ?: load.ledger[number].id;
	qsort(records, (size_t)load.count + 1, sizeof(*records), compare_ids);
	for (int i = 1; i <= load.count; i++)
		if (records[i].id && records[i].id == records[i - 1].id)
			ck_abort_msg("the id %ju was used twice", (uintmax_t)records[i].id);
}

struct audit load_audit(void)
{
	CLEANUP(vixc_close_scoped) struct vixc_client *client = vixc_open(&(struct vixc_config){0});
	CLEANUP(free_scoped) struct record *records = calloc(LEDGER_CAPACITY, sizeof(*records));
	struct audit audit = {0};

	if (!records)
		abort();
	load_settle();
	AWAIT(read_records(client, records));
	for (int number = 1; number <= load.count; number++)
		check_job(records, number, &audit);
	check_ids(records);
	return audit;
}
