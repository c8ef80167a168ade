#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jobs/requests/requests.h"
#include "proto/bytes.h"
#include "tests/unit/jobs/model/model.h"

struct request {
	struct ticket ticket;
	LIST_ENTRY(request) link;
	void (*answered)(struct request *request, const Vix__Reply *reply);
	struct fact *fact;
	struct fact *waiter;
	int queue;
	unsigned states;
	bool gone; /* its client */
};

static LIST_HEAD(, request) unanswered;

static const Vix__Error *error_of(const Vix__Reply *reply)
{
	return reply->detail ? reply->detail->error : NULL;
}

static void end_wait(struct request *request)
{
	request->waiter->waits--;
	request->waiter = request->fact->waiter = NULL;
}

static void take_reply(struct ticket *ticket, Vix__Reply *reply)
{
	struct request *request = CONTAINER_OF(ticket, struct request, ticket);

	if (request->answered && !request->gone && !world.dead)
		request->answered(request, reply);
	if (reply->detail && reply->detail->more)
		return;
	if (request->waiter)
		end_wait(request);
	if (!request->gone)
		LIST_REMOVE(request, link);
	free(request);
}

static void ignore_parking(struct ticket *ticket UNUSED)
{
}

static struct request *request_new(struct fact *fact,
				   void (*answered)(struct request *, const Vix__Reply *))
{
	struct request *request = calloc(1, sizeof(*request));

	request->ticket = (struct ticket){
		.service = jobs_service(world.jobs),
		.send = take_reply,
		.parked = ignore_parking,
		.received_at = clock_wall(),
	};
	request->fact = fact;
	request->answered = answered;
	LIST_INSERT_HEAD(&unanswered, request, link);
	return request;
}

size_t count_unanswered(void)
{
	const struct request *request;
	size_t count = 0;

	LIST_FOREACH(request, &unanswered, link)
		count++;
	return count;
}

void disown_waits(struct fact *waiter)
{
	struct request *request;

	LIST_FOREACH(request, &unanswered, link)
		if (request->waiter == waiter)
			end_wait(request);
}

void abandon_requests(void)
{
	struct request *request;

	while ((request = LIST_FIRST(&unanswered))) {
		LIST_REMOVE(request, link);
		request->gone = true;
		ticket_abandon(&request->ticket);
	}
}

/* Mostly a recent one. NULL if it has no id. */
static struct fact *some_job(void)
{
	const size_t back = world.count ? pick(pick(4) ? MIN(world.count, 8) : world.count) : 0;
	struct fact *fact = world.count ? &world.facts[world.count - 1 - back] : NULL;

	return fact && fact->accepted && !fact->absent ? fact : NULL;
}

static struct fact *some_job_that_ends(void)
{
	struct fact *fact = some_job();

	return fact && !fact->period ? fact : NULL;
}

/* ---- Making jobs ---- */

static struct fact *fact_with_id(uint64_t id)
{
	FOR_EACH_FACT(fact)
		if (fact->id == id)
			return fact;
	return NULL;
}

static void job_answered(struct request *request, const Vix__Reply *reply)
{
	struct fact *fact = request->fact;

	if (error_of(reply)) {
		REQUIRE(fact, fact->attempt == 0);
		fact->absent = true;
	} else if (reply->detail && reply->detail->existing) {
		const struct fact *joined = fact_with_id(reply->id);

		REQUIRE(fact, fact->key && (!joined || joined->key == fact->key));
		fact->absent = true;
	} else if (fact->accepted) {
		check_outcome(fact, reply->state);
	} else {
		REQUIRE(fact, !fact_with_id(reply->id) || fact->id == reply->id);
		fact->id = reply->id;
		fact->accepted = true;
	}
}

static void choose_times(struct fact *fact, Vix__Options *options)
{
	if (pick(8) == 0) {
		fact->delayed_until = clock_wall() + (options->delay = SECOND);
	} else if (world.periodic && fact->verb != VERB(SUBMIT) && pick(6) == 0) {
		fact->by_calendar = pick(2);
		fact->period = fact->by_calendar ? MINUTE : 20 * SECOND;
		options->every = fact->by_calendar ? 0 : fact->period;
		options->cron = bytes_of_text(fact->by_calendar ? "* * * * *" : NULL);
		options->zone = bytes_of_text(fact->by_calendar ? "UTC" : NULL);
	}
}

static void choose_retries(struct fact *fact, Vix__Options *options)
{
	static uint32_t codes[] = {FATAL_CODE};

	fact->retries = options->retries = pick(fact->period ? 2 : 5) == 0 ? 1 + pick(2) : 0;
	fact->has_fatal_code = fact->retries > 0 && fact->kind == COMMAND && pick(2);
	options->no_retry_on = codes;
	options->n_no_retry_on = fact->has_fatal_code;
}

static void set_key(struct fact *fact, Vix__Options *options, int key, bool replaces)
{
	static const char *const keys[KEY_COUNT + 1] = {NULL, "a", "b", "c"};

	fact->key = key;
	options->key = bytes_of_text(keys[key]);
	options->replace = replaces;
	FOR_EACH_FACT(older)
		older->may_cancel |= replaces && older->key == key;
}

static void choose_options(struct fact *fact, Vix__Options *options)
{
	for (size_t i = 0; i < MOST_NEEDS && pick(3) == 0; i++)
		if ((fact->needs[options->n_after] = some_job_that_ends()))
			options->n_after++;
	for (size_t i = 0; i < options->n_after; i++)
		options->after[i] = fact->needs[i]->id;
	if (pick(6) == 0 && (fact->follows = some_job_that_ends())) {
		options->after_any = &fact->follows->id;
		options->n_after_any = 1;
	}
	choose_times(fact, options);
	choose_retries(fact, options);
	options->hold = pick(12) == 0;
	fact->held = fact->may_be_held = options->hold;
	if (fact->verb == VERB(SUBMIT) || pick(4) > 0)
		return;

	const int key = 1 + (int)pick(KEY_COUNT);

	set_key(fact, options, key, pick(3) == 0);
	options->once = !options->replace && pick(4) == 0;
}

static void choose_demand(struct fact *fact, Vix__Options *options, Vix__Need *need)
{
	fact->slots = 1;
	if (!world.sharing || fact->kind != COMMAND)
		return;
	fact->slots = options->slots = pick(6) ? 1 : 2;
	fact->memory = options->memory = pick(3) ? 0 : 1 + pick(MEMORY);
	fact->gpus = need->count = pick(2) ? 0 : 1 + pick(GPUS);
	need->resource = bytes_of_text("gpu");
	options->n_needs = fact->gpus > 0;
}

/* What one job waits for may lack what another waiter holds, and then it waits for that one too. */
static void begin_wait(struct fact *waiter)
{
	waiter->waits++;
	waiter->has_waited = true;
	FOR_EACH_FACT(other)
		if (other != waiter && other->waits > 0 && other->queue == waiter->queue)
			(other->id > waiter->id ? other : waiter)->may_borrow = true;
}

/* The fact is the one after the last. */
static void send_job(struct fact *fact, Vix__Options options)
{
	const uint8_t place = (uint8_t)world.count++;
	struct fact *waiter = fact->waiter;
	ProtobufCBinaryData program = bytes_of_text("true");
	Vix__Command command = VIX__COMMAND__INIT;
	Vix__Job job = VIX__JOB__INIT;

	options.queue = bytes_of_text(world.queues[fact->queue].name);
	options.priority = fact->priority;
	options.label = job.payload = bytes_of(&place, 1);
	options.report = waiter || fact->verb == VERB(SUBMIT);
	command.arguments = &program;
	command.n_arguments = 1;
	job.command = fact->kind == COMMAND ? &command : NULL;
	job.handler = bytes_of_text(handler_names[fact->kind]);
	job.options = &options;

	struct request *request = request_new(fact, job_answered);

	fact->has_needed = options.n_after > 0;
	fact->given_at = request->ticket.received_at;
	if ((request->waiter = waiter)) {
		request->ticket.job_id = waiter->id;
		begin_wait(waiter);
	}
	jobs_accept(&request->ticket, fact->verb, &job, NULL);
}

struct fact *verb_handle(enum work_kind kind, int queue, int key)
{
	struct fact *fact = &world.facts[world.count];
	Vix__Options options = VIX__OPTIONS__INIT;

	*fact = (struct fact){.kind = kind, .verb = VERB(HANDLE), .queue = queue, .slots = 1};
	set_key(fact, &options, key, key > 0);
	send_job(fact, options);
	return fact;
}

/* A job that a running one waits for is plain, so that it cannot need its waiter. */
static void give_job(struct fact *waiter)
{
	if (world.count == MOST_JOBS)
		return;

	struct fact *fact = &world.facts[world.count];
	uint64_t after[MOST_NEEDS];
	Vix__Need need = VIX__NEED__INIT, *needs = &need;
	Vix__Options options = VIX__OPTIONS__INIT;

	*fact = (struct fact){
		.kind = pick(2) ? COMMAND : pick(WORK_KIND_COUNT),
		.verb = pick(6) ? (pick(2) ? VERB(POST) : VERB(HANDLE)) : VERB(SUBMIT),
		.queue = (int)pick(QUEUE_COUNT),
		.priority = pick(4) ? 0 : (int)pick(3) - 1,
		.awaited = waiter != NULL,
		.waiter = waiter,
	};
	options.after = after;
	if (!waiter)
		choose_options(fact, &options);
	options.needs = &needs;
	choose_demand(fact, &options, &need);
	send_job(fact, options);
}

static void post(void)
{
	give_job(NULL);
}

static void post_from_job(void)
{
	FOR_EACH_FACT(waiter) {
		if (waiter->running && !uses_pool(waiter) && pick(2)) {
			give_job(waiter);
			return;
		}
	}
}

/* ---- Changing jobs ---- */

static bool has_changed(const Vix__Reply *reply)
{
	return !error_of(reply) && reply->detail->tally->count > 0;
}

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

static void cancel(void)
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

static void clear(void)
{
	Vix__Clear message = VIX__CLEAR__INIT;
	const int queue = (int)pick(QUEUE_COUNT);

	message.queue = bytes_of_text(world.queues[queue].name);
	message.waiting = pick(2) == 0;
	FOR_EACH_FACT(fact)
		fact->may_cancel |= (fact->queue == queue || fact->changing) && !fact->running;
	jobs_clear(&request_new(NULL, NULL)->ticket, &message);
}

static void cancel_queued(void)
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

static void retry(void)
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

static void forget(void)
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

static void hold_or_release(void)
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
static void edit(void)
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
static void learn_of_changes(struct fact *fact, const Vix__Status *status)
{
	const Vix__Options *options = status->job->options;

	if (fact->changing)
		end_change(fact, is_placed(options, fact->edited));
	REQUIRE(fact, is_placed(options, placing_of(fact)));
	REQUIRE(fact,
		options->hold ? fact->may_be_held : !fact->held || state_is_final(status->state));
}

/* ---- Asking ---- */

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

static void wait_for_job(void)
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

/* ---- Queues and the daemon ---- */

static void queue_answered(struct request *request, const Vix__Reply *reply)
{
	struct queue_fact *queue = &world.queues[request->queue];

	REQUIRE(NULL, !error_of(reply));
	if (--queue->changes > 0)
		return;
	for (size_t i = 0; i < reply->detail->n_queues; i++) {
		if (bytes_equal(reply->detail->queues[i]->name, bytes_of_text(queue->name))) {
			queue->slots = reply->detail->queues[i]->slots;
			queue->paused = reply->detail->queues[i]->paused;
		}
	}
}

static void send_change(int queue, Vix__ChangeQueue *message)
{
	struct request *request = request_new(NULL, queue_answered);

	request->queue = queue;
	world.queues[queue].changes++;
	message->name = bytes_of_text(world.queues[queue].name);
	jobs_change_queue(&request->ticket, message);
}

static void set_paused(int queue, bool paused)
{
	Vix__ChangeQueue message = VIX__CHANGE_QUEUE__INIT;

	message.change_case = VIX__CHANGE_QUEUE__CHANGE_PAUSED;
	message.paused = paused;
	send_change(queue, &message);
}

static void pause_or_resume(void)
{
	set_paused((int)pick(QUEUE_COUNT), pick(3) == 0);
}

static void set_slots(int queue, uint32_t slots)
{
	Vix__ChangeQueue message = VIX__CHANGE_QUEUE__INIT;

	message.change_case = VIX__CHANGE_QUEUE__CHANGE_SLOTS;
	message.slots = slots;
	world.queues[queue].most_slots = MAX(world.queues[queue].most_slots, message.slots);
	send_change(queue, &message);
}

static void reload_answered(struct request *request UNUSED, const Vix__Reply *reply)
{
	REQUIRE(NULL, !error_of(reply));
}

static void renew_worker(void)
{
	Vix__Reload message = VIX__RELOAD__INIT;

	message.worker = bytes_of_text(handler_names[WORKER_CALL]);
	jobs_request_reload(&request_new(NULL, reload_answered)->ticket, &message);
}

static void choose_slots(void)
{
	const int queue = (int)pick(QUEUE_COUNT);

	set_slots(queue, 1 + pick(3));
}

static void start(void)
{
	world.stopping = false;
	jobs_start(&request_new(NULL, NULL)->ticket);
}

void note_stop(void)
{
	world.stopping = true;
	FOR_EACH_FACT(fact)
		fact->may_be_interrupted |= fact->verb == VERB(SUBMIT);
}

static void stop(void)
{
	Vix__Stop message = VIX__STOP__INIT;

	message.policy = some_policy();
	message.no_wait = pick(2) == 0;
	note_stop();
	jobs_stop(&request_new(NULL, NULL)->ticket, &message, false);
}

void verb_resume_all(void)
{
	Vix__Selection labelled = VIX__SELECTION__INIT;

	come_to_rest();
	FOR_EACH_FACT(fact)
		fact->held = false;
	labelled.label = bytes_of_text("*");
	jobs_hold(&request_new(NULL, NULL)->ticket, &labelled, false);
	start();
	for (int queue = 0; queue < QUEUE_COUNT; queue++) {
		set_paused(queue, false);
		if (world.sharing)
			set_slots(queue, 2);
	}
}

void verb_at_random(void)
{
	static const struct {
		void (*send)(void);
		unsigned weight;
	} verbs[] = {
		{post, 40},	   {post_from_job, 12}, {wait_for_job, 8}, {cancel, 6},
		{retry, 10},	   {forget, 2},		{clear, 1},	   {pause_or_resume, 3},
		{choose_slots, 2}, {stop, 1},		{start, 8},	   {hold_or_release, 8},
		{edit, 10},	   {cancel_queued, 1},	{renew_worker, 2},
	};
	uint64_t total = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(verbs); i++)
		total += verbs[i].weight;

	uint64_t chosen = pick(total);
	size_t i = 0;

	while (chosen >= verbs[i].weight)
		chosen -= verbs[i++].weight;
	world.calm = false;
	verbs[i].send();
}
