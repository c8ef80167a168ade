#include "client/vixctl/reply.h"
#include "client/vixctl/table.h"
#include "client/vixctl/verb.h"

enum {
	NAME,
	RUNS_ON,
	MARKS,
	PLUGIN,
	DESCRIPTION
};

static const struct column columns[] = {
	[NAME] = {.heading = "HANDLER"},
	[RUNS_ON] = {.heading = "ON"},
	[MARKS] = {.heading = "MARKS"},
	[PLUGIN] = {"PLUGIN", SCOLS_FL_WRAP, 0.2},
	[DESCRIPTION] = {"DESCRIPTION", SCOLS_FL_WRAP, 0.3},
};

static void fill_row(struct libscols_line *row, const struct vixc_handler *handler)
{
	row_set(row, NAME, "%s", handler->name);
	row_set(row, RUNS_ON, "%s", handler->on_loop ? "loop" : "pool");
	row_set(row, MARKS, "%s%s%s", handler->idempotent ? "idempotent" : "",
		handler->idempotent && handler->pure_wait ? "," : "",
		handler->pure_wait ? "wait" : "");
	row_set(row, PLUGIN, "%s", handler->plugin);
	row_set(row, DESCRIPTION, "%s", handler->description);
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	SCOPED_REPLY *reply = ask(vixc_get_handlers(client));

	if (reply->error.code != VIXC_OK)
		return report_error(reply);

	SCOPED_TABLE *table = table_new(columns, ARRAY_LENGTH(columns));

	for (size_t index = 0; index < reply->handlers->count; index++)
		fill_row(table_add_row(table), &reply->handlers->items[index]);
	table_print(table, stdout);
	return 0;
}

const struct verb verb_handlers = {
	.name = "handlers",
	.summary = "List the handlers that --call can name",
	.known_as = "plugins",
	.only_prints = true,
	.run = run,
};
