#include "client/vixctl/resources.h"

#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/json.h"
#include "client/vixctl/output.h"
#include "client/vixctl/table.h"
#include "proto/limits.h"
#include "proto/names.h"

/* ---- Options ---- */

static bool parse_need(const char *text, void *target, struct problem *problem)
{
	struct vixc_options *options = target;
	const size_t length = strcspn(text, "=");
	uint64_t count = 1;

	if (length == 0 || strchr(text, ','))
		return problem_set(problem,
				   "'%.80s' is not one resource; write NAME or NAME=COUNT, and "
				   "repeat the option for more",
				   text);
	if (text[length] && !count_parse(text + length + 1, 1, UINT32_MAX, &count, problem))
		return false;

	struct vixc_need *needs =
		must(reallocarray((void *)options->needs, options->need_count + 1, sizeof(*needs)));

	needs[options->need_count++] =
		(struct vixc_need){must(strndup(text, length)), (uint32_t)count};
	options->needs = needs;
	return true;
}

static bool parse_slots(const char *text, void *target, struct problem *problem)
{
	uint64_t count;

	if (!count_parse(text, 1, MAX_SLOTS, &count, problem))
		return false;
	*(uint32_t *)target = (uint32_t)count;
	return true;
}

/* Other queues take a bare number as megabytes, and here it would kill the job at once. */
static bool parse_memory(const char *text, void *target, struct problem *problem)
{
	return size_parse(text, target, problem) &&
	       (*(uint64_t *)target >= 1 << 20 ||
		problem_set(problem,
			    "'%.80s' is less than a program needs; write it like 500M or 4G",
			    text));
}

const struct value_type value_need = {"NAME[=N]", parse_need, .completion = COMPLETE_RESOURCES};
const struct value_type value_slots = {"N", .parse = parse_slots};
const struct value_type value_memory = {"SIZE", .parse = parse_memory};

/* ---- A job's ---- */

static bool is_memory(const char *name)
{
	return strcmp(name, MEMORY_RESOURCE) == 0;
}

char *describe_needs(const struct vixc_options *options)
{
	struct string_builder builder;
	FILE *stream = string_begin(&builder);

	for (size_t index = 0; index < options->need_count; index++)
		fprintf(stream, "%s%s=%" PRIu32, index > 0 ? " " : "",
			options->needs[index].resource, options->needs[index].count);
	return string_end(&builder);
}

char *describe_items(const struct vixc_attempt *attempt)
{
	struct string_builder builder;
	FILE *stream = string_begin(&builder);
	const char *last = "";

	for (size_t index = 0; attempt && index < attempt->holding_count; index++) {
		const struct vixc_holding *holding = &attempt->holdings[index];

		if (!*holding->item)
			continue;
		if (strcmp(holding->resource, last) == 0)
			fprintf(stream, ",%s", holding->item);
		else
			fprintf(stream, "%s%s=%s", *last ? " " : "", holding->resource,
				holding->item);
		last = holding->resource;
	}
	return string_end(&builder);
}

/* ---- The daemon's ---- */

enum {
	NAME,
	TOTAL,
	FREE,
	FREE_ITEMS
};

static const struct column columns[] = {
	[NAME] = {.heading = "RESOURCE"},
	[TOTAL] = {"TOTAL", .flags = SCOLS_FL_RIGHT},
	[FREE] = {"FREE", .flags = SCOLS_FL_RIGHT},
	[FREE_ITEMS] = {"FREE ITEMS", .flags = SCOLS_FL_TRUNC},
};

static void set_amount(struct libscols_line *row, size_t column, const char *name, uint64_t amount)
{
	if (is_memory(name))
		row_set(row, column, "%s", size_format(amount).text);
	else
		row_set(row, column, "%" PRIu64, amount);
}

void resources_print(const struct vixc_resource *resources, size_t count)
{
	if (count == 0 || (count == 1 && resources->free == resources->total))
		return;

	SCOPED_TABLE *table = table_new(columns, ARRAY_LENGTH(columns));

	for (const struct vixc_resource *each = resources; each < resources + count; each++) {
		struct libscols_line *row = table_add_row(table);
		CLEANUP(free_scoped) char *items = describe_words(each->free_items);

		row_set(row, NAME, "%s", each->name);
		set_amount(row, TOTAL, each->name, each->total);
		set_amount(row, FREE, each->name, each->free);
		row_set(row, FREE_ITEMS, "%s", items);
	}
	putchar('\n');
	table_print(table, stdout);
}

static json_t *json_texts(const char *const *texts)
{
	json_t *array = json_array();

	for (; *texts; texts++)
		json_append(array, json_text(*texts));
	return array;
}

json_t *json_resources(const struct vixc_resource *resources, size_t count)
{
	json_t *array = json_array();

	for (const struct vixc_resource *each = resources; each < resources + count; each++)
		json_append(array,
			    json_pack("{so sI sI so so so}", "name", json_text(each->name), "total",
				      (json_int_t)each->total, "free", (json_int_t)each->free,
				      "items", json_texts(each->items), "free_items",
				      json_texts(each->free_items), "variable",
				      json_text(each->variable)));
	return array;
}
