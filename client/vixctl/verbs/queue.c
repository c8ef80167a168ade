#include "client/vixctl/json.h"
#include "client/vixctl/output.h"
#include "client/vixctl/queues.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static const char *name;
static struct optional_count slots;
static bool removes, as_json;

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
		return 0;
	}

	const struct vixc_queue *queue = queues_find(queues->items, queues->count, name, &problem);

	if (!queue)
		return fail("%s; --slots makes a new one", problem.text);
	print_some(queue, 1);
	return 0;
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (removes && (!name || slots.given))
		return fail("--remove needs the name of a queue, and nothing else");
	if (as_json && (removes || slots.given))
		return fail("--json is for showing queues; leave it out of a change");
	if (removes)
		return report_request(vixc_remove_queue(client, name));
	if (slots.given && !name)
		return fail("--slots needs the name of a queue, as in 'vixctl queue default "
			    "--slots 4'");
	if (slots.given)
		return report_request(vixc_set_slots(client, name, (uint32_t)slots.value));

	SCOPED_REPLY *reply = ask(vixc_get_queues(client));

	return reply->error.code != VIXC_OK ? report_error(reply) : print_queues(reply->queues);
}

const struct verb verb_queue = {
	.name = "queue",
	.usage = "[--json] [NAME]\nNAME --slots N\nNAME --remove",
	.summary = "Show the queues, or make, change or remove one",
	.example = "vixctl queue downloads --slots 3",
	.known_as = "group slots",
	.options =
		(const struct verb_option[]){
			{"slots", 0, &value_count, &slots,
			 "run so many jobs at once; 0 is no limit"},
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
