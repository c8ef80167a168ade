#include "tests/unit/jobs/model/requests.h"

#include <stdlib.h>

static LIST_HEAD(, request) unanswered;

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

struct request *request_new(struct fact *fact,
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

struct fact *some_job(void)
{
	const size_t back = world.count ? pick(pick(4) ? MIN(world.count, 8) : world.count) : 0;
	struct fact *fact = world.count ? &world.facts[world.count - 1 - back] : NULL;

	return fact && fact->accepted && !fact->absent ? fact : NULL;
}

struct fact *some_job_that_ends(void)
{
	struct fact *fact = some_job();

	return fact && !fact->period ? fact : NULL;
}

struct fact *fact_with_id(uint64_t id)
{
	FOR_EACH_FACT(fact)
		if (fact->id == id)
			return fact;
	return NULL;
}
