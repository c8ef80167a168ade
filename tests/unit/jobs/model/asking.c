/* Requests that change nothing, and what the model learns from their replies. */
#include "proto/bytes.h"
#include "tests/unit/jobs/model/requests.h"

static void wait_answered(struct request *request, const Vix__Reply *reply)
{
	if (error_of(reply))
		REQUIRE(request->fact, request->fact->may_be_gone);
	else
		check_outcome(request->fact, reply->state);
}

static void send_wait(struct fact *fact, void (*answered)(struct request *, const Vix__Reply *))
{
	Vix__Wait message = VIX__WAIT__INIT;

	message.ids = &fact->id;
	message.n_ids = 1;
	jobs_wait(&request_new(fact, answered)->ticket, &message);
}

void verb_wait(void)
{
	struct fact *fact = some_job();

	if (fact)
		send_wait(fact, wait_answered);
}

static void note_state(struct request *request, const Vix__Reply *reply)
{
	const Vix__Status *status = reply->detail ? reply->detail->status : NULL;

	request->fact->at_rest = reply->state;
	request->fact->attempts_at_rest = status ? status->attempt_count : 0;
}

void learn_state(struct fact *fact)
{
	Vix__Show message = VIX__SHOW__INIT;

	message.id = fact->id;
	jobs_show(&request_new(fact, note_state)->ticket, &message);
	come_to_rest();
	if (!fact->at_rest) {
		send_wait(fact, note_state);
		come_to_rest();
	}
}

static void note_ids(struct request *request UNUSED, const Vix__Reply *reply)
{
	const Vix__Page *page = reply->detail->page;

	REQUIRE(NULL, page->cursor == 0);
	for (size_t i = 0; i < page->n_jobs; i++) {
		if (bytes_equal(page->jobs[i]->queue, bytes_of_text(HOOK_QUEUE)))
			continue;

		struct fact *fact = &world.facts[page->jobs[i]->job->options->label.data[0]];

		REQUIRE(fact, !fact->id || fact->id == page->jobs[i]->id);
		REQUIRE(fact, !fact->absent || fact->verb == VERB(SUBMIT));
		fact->id = page->jobs[i]->id;
		learn_of_changes(fact, page->jobs[i]);
	}
}

static void list_unfinished(void (*answered)(struct request *, const Vix__Reply *), int queue,
			    unsigned states)
{
	Vix__State wanted[STATE(RUNNING)];
	Vix__List message = VIX__LIST__INIT;
	struct request *request = request_new(NULL, answered);

	for (Vix__State state = STATE(WAITING); state <= STATE(RUNNING); state++)
		if (states & 1U << state)
			wanted[message.n_states++] = state;
	message.states = wanted;
	message.queue = bytes_of_text(queue < 0 ? NULL : world.queues[queue].name);
	request->queue = queue;
	request->states = states;
	jobs_list(&request->ticket, &message);
}

static bool is_selected(const struct request *request, const struct fact *fact)
{
	return fact->queue == request->queue && request->states & 1U << fact->at_rest;
}

static void compare_list(struct request *request, const Vix__Reply *reply)
{
	const Vix__Page *page = reply->detail->page;
	size_t count = 0;

	FOR_EACH_FACT(fact)
		count += is_selected(request, fact);
	REQUIRE(NULL, page->n_jobs == count);
	for (size_t i = 0; i < page->n_jobs; i++)
		REQUIRE(NULL, is_selected(request, fact_with_id(page->jobs[i]->id)));
}

void check_some_selection(void)
{
	list_unfinished(compare_list, (int)pick(QUEUE_COUNT), STATE_BIT(WAITING) << pick(3));
}

static void note_queues(struct request *request UNUSED, const Vix__Reply *reply)
{
	for (size_t i = 0; i < reply->detail->n_queues; i++) {
		const Vix__Queue *told = reply->detail->queues[i];

		for (struct queue_fact *queue = world.queues; queue < world.queues + QUEUE_COUNT;
		     queue++) {
			if (!bytes_equal(told->name, bytes_of_text(queue->name)))
				continue;
			/* Only a change that a crash left unanswered may go either way. */
			REQUIRE(NULL, queue->changes > 0 || (queue->slots == told->slots &&
							     queue->paused == told->paused));
			queue->slots = told->slots;
			queue->paused = told->paused;
			queue->changes = 0;
		}
	}
}

/* What a crash left unanswered has happened or not, and the daemon says which. */
void learn_ids(void)
{
	jobs_list_queues(&request_new(NULL, note_queues)->ticket);
	list_unfinished(note_ids, -1, UNFINISHED_STATES); /* at once, before any begins */
	jobs_list(&request_new(NULL, note_ids)->ticket, &(Vix__List)VIX__LIST__INIT);
	come_to_rest();
	FOR_EACH_FACT(fact) {
		fact->accepted = fact->id != 0;
		fact->absent |= !fact->accepted;
	}
}
