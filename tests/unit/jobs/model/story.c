/* One reader of events, which is often late with its next request. */
#include "jobs/requests/requests.h"
#include "proto/bytes.h"
#include "tests/unit/jobs/model/model.h"

/* What the events of this daemon have said of a job. */
static struct story {
	Vix__State state;
	uint32_t attempt; /* the last that was said to run */
	bool attempt_over;
} stories[MOST_JOBS];

static struct ticket ticket;
static bool asking;
static bool stories_are_whole; /* there has been a rest since the recovery, which no reader sees */
static Vix__Events request;

static void check_running(const struct fact *fact, struct story *story, const Vix__Event *event)
{
	REQUIRE(fact, !story->state || story->state == STATE(QUEUED));
	REQUIRE(fact, event->attempt > story->attempt);
	REQUIRE(fact, event->attempt <= fact->attempt || fact->may_be_interrupted);
	story->attempt = event->attempt;
	story->attempt_over = false;
}

static void check_ended(const struct fact *fact, struct story *story, const Vix__Attempt *ended)
{
	REQUIRE(fact, story->state == STATE(RUNNING) || !story->state);
	REQUIRE(fact, !story->attempt_over && (ended->number == story->attempt || !story->state));
	story->attempt_over = true;
	if (ended->number != fact->attempt)
		return;
	REQUIRE(fact, !fact->running);
	REQUIRE(fact, ended->state == fact->outcome || fact->may_be_interrupted);
}

static void check_event(const Vix__Event *event)
{
	REQUIRE(NULL, event->kind != VIX__EVENT_KIND__EVENT_KIND_MISSED);
	if (bytes_equal(event->queue, bytes_of_text(HOOK_QUEUE)))
		return;
	REQUIRE(NULL, event->label.len == 1);

	const struct fact *fact = &world.facts[event->label.data[0]];
	struct story *story = &stories[event->label.data[0]];

	REQUIRE(fact, !fact->id || fact->id == event->id);
	if (event->ended)
		check_ended(fact, story, event->ended);
	if (event->kind == VIX__EVENT_KIND__EVENT_KIND_ATTEMPT) {
		/* A run is released once its outcome is on disk. */
		REQUIRE(fact, event->attempt != fact->attempt || !fact->run);
		return;
	}
	REQUIRE(fact, event->state != story->state);
	REQUIRE(fact, !state_is_final(story->state) || !state_is_final(event->state));
	if (event->state == STATE(RUNNING))
		check_running(fact, story, event);
	else if (story->state == STATE(RUNNING) && !story->attempt_over) /* it never began */
		REQUIRE(fact, story->attempt-- > fact->attempt);
	story->state = event->state;
}

static void take_batch(struct ticket *answered UNUSED, Vix__Reply *reply)
{
	const Vix__EventBatch *batch = reply->detail->events;

	asking = false;
	if (!batch || world.dead)
		return;
	for (size_t i = 0; i < batch->n_events; i++)
		check_event(batch->events[i]);
	request.stream = batch->stream;
	request.position = batch->position;
}

static void ignore_parking(struct ticket *parked UNUSED)
{
}

void story_read(void)
{
	if (asking)
		return;
	asking = true;
	ticket = (struct ticket){
		.service = jobs_service(world.jobs),
		.send = take_batch,
		.parked = ignore_parking,
	};
	jobs_read_events(&ticket, &request);
}

void story_begin(void)
{
	for (size_t i = 0; i < MOST_JOBS; i++)
		stories[i] = (struct story){0};
	stories_are_whole = false;
	vix__events__init(&request);
	jobs_add_event_reader(jobs_service(world.jobs));
	story_read();
}

void story_end(void)
{
	if (asking)
		ticket_abandon(&ticket);
	jobs_remove_event_reader(jobs_service(world.jobs));
}

/* Only the beginning of a call may be yet to tell, since that is polled for. */
void check_stories_at_rest(const Vix__State *before)
{
	while (!asking)
		story_read();
	FOR_EACH_FACT(fact) {
		const struct story *story = &stories[fact - world.facts];
		const Vix__State state = story->state ?: before[fact - world.facts];

		if (fact->at_rest && (story->state || stories_are_whole))
			REQUIRE(fact,
				state == fact->at_rest || (fact->running && fact->kind != COMMAND &&
							   state == STATE(QUEUED)));
	}
	stories_are_whole = true;
}
