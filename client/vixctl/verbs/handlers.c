#include <string.h>

#include "base/text.h"
#include "client/vixctl/json.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/table.h"
#include "client/vixctl/verb.h"
#include "client/vixctl/workers.h"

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

static const char *name;
static bool as_json;

static void fill_row(struct libscols_line *row, const struct vixc_handler *handler)
{
	row_set(row, NAME, "%s", handler->name);
	row_set(row, RUNS_ON, "%s",
		handler->worker	   ? "worker"
		: handler->on_loop ? "loop"
				   : "pool");
	row_set(row, MARKS, "%s%s%s", handler->idempotent ? "idempotent" : "",
		handler->idempotent && handler->pure_wait ? "," : "",
		handler->pure_wait ? "wait" : "");
	row_set(row, PLUGIN, "%s", handler->plugin);
	row_set(row, DESCRIPTION, "%s", handler->description);
}

static void print_object(const struct vixc_handler *handler)
{
	json_t *object = json_object();

	json_set(object, "name", json_text(handler->name));
	json_set(object, "description", json_text(handler->description));
	json_set(object, "plugin", json_text(handler->plugin));
	json_set(object, "on_loop", json_boolean(handler->on_loop));
	json_set(object, "idempotent", json_boolean(handler->idempotent));
	json_set(object, "pure_wait", json_boolean(handler->pure_wait));
	json_set(object, "worker", handler->worker ? json_worker(handler->worker) : json_null());
	json_print_line(object);
}

static void print_tables(const struct vixc_handler *handlers, size_t count)
{
	SCOPED_TABLE *table = table_new(columns, ARRAY_LENGTH(columns));
	CLEANUP(free_scoped)
	struct vixc_worker *workers = must(calloc(count + 1, sizeof(*workers)));
	size_t worker_count = 0;

	for (size_t index = 0; index < count; index++) {
		fill_row(table_add_row(table), &handlers[index]);
		if (handlers[index].worker)
			workers[worker_count++] = *handlers[index].worker;
	}
	table_print(table, stdout);
	workers_print(workers, worker_count);
}

static void print_handlers(const struct vixc_handler *handlers, size_t count)
{
	for (size_t index = 0; as_json && index < count; index++)
		print_object(&handlers[index]);
	if (!as_json)
		print_tables(handlers, count);
}

static void print_printed(struct vixc_bytes printed)
{
	const char *end = (const char *)printed.data + printed.size;

	if (printed.size > 0)
		puts("\nWhat it last printed outside its jobs:");
	for (const char *line = printed.data, *newline; line < end; line = newline + 1) {
		newline = memchr(line, '\n', (size_t)(end - line)) ?: end;
		text_print_escaped(stdout, line, (size_t)(newline - line));
		putchar('\n');
	}
}

static int print_named(const struct vixc_handlers *handlers)
{
	for (size_t index = 0; index < handlers->count; index++) {
		const struct vixc_handler *handler = &handlers->items[index];

		if (strcmp(handler->name, name) != 0)
			continue;
		print_handlers(handler, 1);
		if (handler->worker && !as_json)
			print_printed(handler->worker->printed);
		return 0;
	}
	return fail("there is no handler '%.80s'; 'vixctl handlers' lists them", name);
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	SCOPED_REPLY *reply = ask(vixc_get_handlers(client));

	if (reply->error.code != VIXC_OK)
		return report_error(reply);
	if (name)
		return print_named(reply->handlers);
	print_handlers(reply->handlers->items, reply->handlers->count);
	return 0;
}

const struct verb verb_handlers = {
	.name = "handlers",
	.usage = "[--json] [NAME]",
	.summary = "List the handlers that --call can name, or show one and its output",
	.known_as = "plugins workers",
	.options =
		(const struct verb_option[]){
			{"json", 'j', NULL, &as_json, "an object a line"},
			{0},
		},
	.operand = &value_handler,
	.operand_target = &name,
	.one_operand = true,
	.only_prints = true,
	.run = run,
};
