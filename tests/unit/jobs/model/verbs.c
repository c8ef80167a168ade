/* Requests about queues and the daemon, and the choice among all requests. */
#include "proto/bytes.h"
#include "tests/unit/jobs/model/requests.h"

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
		{verb_post, 40},   {verb_post_from_job, 12},
		{verb_wait, 8},	   {verb_cancel, 6},
		{verb_retry, 10},  {verb_forget, 2},
		{verb_clear, 1},   {pause_or_resume, 3},
		{choose_slots, 2}, {stop, 1},
		{start, 8},	   {verb_hold_or_release, 8},
		{verb_edit, 10},   {verb_cancel_queued, 1},
		{renew_worker, 2},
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
