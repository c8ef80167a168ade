/* Requests that change jobs. */
#include <string.h>

#include "proto/bytes.h"
#include "tests/unit/jobs/model/requests.h"

static bool has_changed(const Vix__Reply *reply)
{
	return !error_of(reply) && reply->detail->tally->count > 0;
}

/* ---- Cancelling, retrying and forgetting ---- */

static void cancel_answered(struct request *request, const Vix__Reply *reply)
{
	if (has_changed(reply) && request->fact->revivals == 0)
		request->fact->cancelled = true;
}

static void send_cancel(struct fact *fact)
{
	Vix__Cancel message = VIX__CANCEL__INIT;

	fact->may_cancel = true;
	message.ids = &fact->id;
	message.n_ids = 1;
	jobs_cancel(&request_new(fact, cancel_answered)->ticket, &message);
}

void verb_cancel(void)
{
	struct fact *fact = some_job();

	if (fact)
		send_cancel(fact);
}

void verb_cancel_periodic(void)
{
	FOR_EACH_FACT(fact)
		if (fact->period && !fact->absent)
			send_cancel(fact);
}

void verb_clear(void)
{
	Vix__Clear message = VIX__CLEAR__INIT;
	const int queue = (int)pick(QUEUE_COUNT);

	message.queue = bytes_of_text(world.queues[queue].name);
	message.waiting = pick(2) == 0;
	FOR_EACH_FACT(fact)
		fact->may_cancel |= (fact->queue == queue || fact->changing) && !fact->running;
	jobs_clear(&request_new(NULL, NULL)->ticket, &message);
}

void verb_cancel_queued(void)
{
	Vix__Cancel message = VIX__CANCEL__INIT;
	Vix__Selection selection = VIX__SELECTION__INIT;
	const int queue = (int)pick(QUEUE_COUNT);

	selection.queue = bytes_of_text(world.queues[queue].name);
	selection.states = &(Vix__State){STATE(QUEUED)};
	selection.n_states = 1;
	message.selection = &selection;
	FOR_EACH_FACT(fact)
		fact->may_cancel |= fact->queue == queue && !fact->running;
	jobs_cancel(&request_new(NULL, NULL)->ticket, &message);
}

static void allow_revival(struct fact *fact)
{
	fact->revivals++;
	fact->revived = true;
	fact->cancelled = fact->held = false;
}

void verb_retry(void)
{
	Vix__Retry message = VIX__RETRY__INIT;
	uint64_t ids[2];

	message.ids = ids;
	message.failed = pick(6) == 0;
	for (size_t i = 0; !message.failed && i < ARRAY_LENGTH(ids); i++) {
		struct fact *fact = some_job();

		if (fact) {
			allow_revival(fact);
			ids[message.n_ids++] = fact->id;
		}
	}
	FOR_EACH_FACT(fact)
		if (message.failed)
			allow_revival(fact);
	jobs_retry(&request_new(NULL, NULL)->ticket, &message);
}

void verb_forget(void)
{
	struct fact *fact = some_job();
	Vix__Forget message = VIX__FORGET__INIT;

	if (!fact)
		return;
	fact->may_be_gone = true;
	message.ids = &fact->id;
	message.n_ids = 1;
	jobs_forget(&request_new(fact, NULL)->ticket, &message);
}

/* ---- Holds and edits ---- */

static struct placing placing_of(const struct fact *fact)
{
	return (struct placing){fact->queue, fact->priority, {fact->needs[0], fact->needs[1]}};
}

static void end_change(struct fact *fact, bool made)
{
	fact->changing = false;
	if (!made)
		return;
	fact->queue = fact->edited.queue;
	fact->priority = fact->edited.priority;
	memcpy(fact->needs, fact->edited.needs, sizeof(fact->needs));
}

static struct fact *begin_change(Vix__Selection *selection)
{
	struct fact *fact = some_job();

	if (!fact || fact->changing || fact->awaited)
		return NULL;
	fact->changing = true;
	fact->edited = placing_of(fact);
	*selection = (Vix__Selection)VIX__SELECTION__INIT;
	selection->ids = &fact->id;
	selection->n_ids = 1;
	return fact;
}

static void hold_answered(struct request *request, const Vix__Reply *reply)
{
	request->fact->held |= has_changed(reply) && request->fact->revivals == 0;
	end_change(request->fact, false);
}

static void release_answered(struct request *request, const Vix__Reply *reply)
{
	request->fact->may_be_held &= !has_changed(reply);
	end_change(request->fact, false);
}

void verb_hold_or_release(void)
{
	Vix__Selection selection;
	struct fact *fact = begin_change(&selection);

	if (!fact)
		return;

	const bool holds = pick(4) == 0 ? fact->may_be_held : !fact->may_be_held;

	fact->may_be_held |= holds;
	fact->held &= holds;
	jobs_hold(&request_new(fact, holds ? hold_answered : release_answered)->ticket, &selection,
		  holds);
}

static void edit_answered(struct request *request, const Vix__Reply *reply)
{
	REQUIRE(request->fact, !has_changed(reply) || !request->fact->running);
	if (has_changed(reply) && request->fact->ends_round)
		note_end_of_round(request->fact);
	end_change(request->fact, has_changed(reply));
}

/* It may name any job, so a cycle that is let through leaves jobs that never end. */
void verb_edit(void)
{
	ProtobufCBinaryData unset[] = {bytes_of_text("priority"), bytes_of_text("after")};
	Vix__Edit message = VIX__EDIT__INIT;
	Vix__Job job = VIX__JOB__INIT;
	Vix__Options options = VIX__OPTIONS__INIT;
	Vix__Selection selection;
	struct fact *fact = begin_change(&selection);

	if (!fact)
		return;
	fact->edited = (struct placing){
		(int)pick(QUEUE_COUNT), (int)pick(3) - 1, {pick(2) ? some_job_that_ends() : NULL}};
	fact->put_first |= message.first = pick(4) == 0;
	options.queue = bytes_of_text(world.queues[fact->edited.queue].name);
	options.priority = fact->edited.priority;
	options.n_after = fact->edited.needs[0] != NULL;
	fact->has_needed |= options.n_after > 0;
	fact->ends_round = !fact->by_calendar && fact->period && pick(2);
	options.every = fact->ends_round ? fact->period : 0;
	options.after = options.n_after ? &fact->edited.needs[0]->id : NULL;
	job.options = &options;
	message.selection = &selection;
	message.job = &job;
	message.unset = unset;
	message.n_unset = ARRAY_LENGTH(unset);
	jobs_edit(&request_new(fact, edit_answered)->ticket, &message);
}

static bool is_placed(const Vix__Options *options, struct placing placing)
{
	for (size_t i = 0; i < MOST_NEEDS; i++)
		if ((i < options->n_after ? options->after[i] : 0) !=
		    (placing.needs[i] ? placing.needs[i]->id : 0))
			return false;
	return options->priority == placing.priority &&
	       bytes_equal(options->queue, bytes_of_text(world.queues[placing.queue].name));
}

/* An edit that was left unanswered has been made whole, or not at all. */
void learn_of_changes(struct fact *fact, const Vix__Status *status)
{
	const Vix__Options *options = status->job->options;

	if (fact->changing)
		end_change(fact, is_placed(options, fact->edited));
	REQUIRE(fact, is_placed(options, placing_of(fact)));
	REQUIRE(fact,
		options->hold ? fact->may_be_held : !fact->held || state_is_final(status->state));
}
