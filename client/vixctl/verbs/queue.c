#include "base/units.h"
#include "client/vixctl/json.h"
#include "client/vixctl/output.h"
#include "client/vixctl/queues.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/resources.h"
#include "client/vixctl/verb.h"
#include "proto/limits.h"

static const char *name;
static struct optional_count slots;
static int64_t interval = -1;
static bool removes, as_json;

static bool parse_rate(const char *text, void *target, struct problem *problem)
{
	return rate_parse(text, target, problem);
}

static const struct value_type value_rate = {"RATE", .parse = parse_rate};

static void print_some(const struct vixc_queue *queues, size_t count)
{
	for (size_t index = 0; as_json && index < count; index++)
		json_print_line(json_queue(&queues[index]));
	if (!as_json)
		queues_print(queues, count);
}

static int print_queues(const struct vixc_queues *queues)
{
	struct problem problem;

	if (!name) {
		print_some(queues->items, queues->count);
		if (!as_json)
			resources_print(queues->resources, queues->resource_count);
		return 0;
	}

	const struct vixc_queue *queue = queues_find(queues->items, queues->count, name, &problem);

	if (!queue)
		return fail("%s; --slots makes a new one", problem.text);
	print_some(queue, 1);
	return 0;
}

/* The rate comes first, so that new slots let no burst through. */
static int set_limits(struct vixc_client *client)
{
	if (!name)
		return fail("--%s needs the name of a queue, as in 'vixctl queue default --%s'",
			    slots.given ? "slots" : "rate", slots.given ? "slots 4" : "rate 5/s");
	if (interval >= 0 && slots.value > MAX_SLOTS)
		return fail("a queue has at most %d slots; give 0 for no limit", MAX_SLOTS);

	const int code = interval >= 0 ? report_request(vixc_set_rate(client, name, interval)) : 0;

	if (code != 0 || !slots.given)
		return code;
	return report_request(vixc_set_slots(client, name, (uint32_t)slots.value));
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	const bool sets_limits = slots.given || interval >= 0;

	if (removes && (!name || sets_limits))
		return fail("--remove needs the name of a queue, and nothing else");
	if (as_json && (removes || sets_limits))
		return fail("--json is for showing queues; leave it out of a change");
	if (removes)
		return report_request(vixc_remove_queue(client, name));
	if (sets_limits)
		return set_limits(client);

	SCOPED_REPLY *reply = ask(vixc_get_queues(client));

	return reply->error.code != VIXC_OK ? report_error(reply) : print_queues(reply->queues);
}

const struct verb verb_queue = {
	.name = "queue",
	.usage = "[--json] [NAME]\nNAME [--slots N] [--rate RATE]\nNAME --remove",
	.summary = "Show the queues, or make, change or remove one",
	.example = "vixctl queue downloads --slots 3",
	.known_as = "group slots",
	.options =
		(const struct verb_option[]){
			{"slots", 0, &value_count, &slots,
			 "run so many jobs at once; 0 is no limit"},
			{"rate", 0, &value_rate, &interval,
			 "space its starts: 5/s, 100/m, 1/2h or none"},
			{"remove", 0, NULL, &removes,
			 "remove it, if it is empty and not configured"},
			{"json", 'j', NULL, &as_json, "an object a line"},
			{0},
		},
	.operand = &value_queue,
	.operand_target = &name,
	.one_operand = true,
	.only_prints = true,
	.run = run,
};
