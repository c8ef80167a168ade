#include "client/vixctl/output.h"
#include "client/vixctl/queues.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

static const char *name;
static struct optional_count slots;

static int print_queues(const struct vixc_queues *queues)
{
	struct problem problem;

	if (!name) {
		queues_print(queues->items, queues->count);
		return 0;
	}

	const struct vixc_queue *queue = queues_find(queues->items, queues->count, name, &problem);

	if (!queue)
		return fail("%s; --slots makes a new one", problem.text);
	queues_print(queue, 1);
	return 0;
}

static int run(struct vixc_client *client, char **words UNUSED)
{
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
	.usage = "[NAME [--slots N]]",
	.summary = "Show the queues, or make or change one",
	.example = "vixctl queue downloads --slots 3",
	.known_as = "group slots",
	.options =
		(const struct verb_option[]){
			{"slots", 0, &value_count, &slots,
			 "run so many jobs at once; 0 is no limit"},
			{0},
		},
	.operand = &value_queue,
	.operand_target = &name,
	.one_operand = true,
	.only_prints = true,
	.run = run,
};
