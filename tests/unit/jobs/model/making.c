/* Requests that make jobs, with options chosen at random. */
#include "proto/bytes.h"
#include "tests/unit/jobs/model/requests.h"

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
	options->once = fact->once = !options->replace && pick(4) == 0;
	FOR_EACH_FACT(other)
		if (other != fact && fact->once && other->once && other->key == key)
			other->may_be_superseded = fact->may_be_superseded = true;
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

void verb_post(void)
{
	give_job(NULL);
}

void verb_post_from_job(void)
{
	FOR_EACH_FACT(waiter) {
		if (waiter->running && !uses_pool(waiter) && pick(2)) {
			give_job(waiter);
			return;
		}
	}
}
