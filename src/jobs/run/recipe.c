#include "jobs/run/recipe.h"

#include "proto/bytes.h"

static ProtobufCBinaryData *describe_list(char *const *list, size_t *count, struct arena *arena)
{
	while (list && list[*count])
		++*count;

	ProtobufCBinaryData *items = arena_zeroed(arena, *count, sizeof(*items));

	for (size_t i = 0; list && items && i < *count; i++)
		items[i] = bytes_of_text(list[i]);
	return items;
}

struct recipe *recipe_new(const struct worker_settings *settings)
{
	Vix__Command command = VIX__COMMAND__INIT;
	SCRATCH(arena);

	command.arguments = describe_list(settings->command, &command.n_arguments, &arena);
	command.variables = describe_list(settings->environment.list, &command.n_variables, &arena);
	command.directory = bytes_of_text(settings->directory);

	struct recipe *recipe =
		arena.exhausted ? NULL
				: malloc(sizeof(*recipe) + vix__command__get_packed_size(&command));

	if (recipe) {
		recipe->limits = settings->limits;
		recipe->command_size = vix__command__pack(&command, recipe->command);
	}
	return recipe;
}

static bool same_needs(const struct worker_needs *one, const struct worker_needs *other)
{
	for (size_t i = 0; i < MAX_NEEDS; i++)
		if (one->list[i].amount != other->list[i].amount ||
		    strcmp(one->list[i].resource, other->list[i].resource) != 0)
			return false;
	return true;
}

static bool same_limits(const struct worker_limits *one, const struct worker_limits *other)
{
	return one->processes == other->processes && one->idempotent == other->idempotent &&
	       one->max_jobs == other->max_jobs && one->max_memory == other->max_memory &&
	       one->start_timeout == other->start_timeout &&
	       one->idle_timeout == other->idle_timeout && same_needs(&one->needs, &other->needs);
}

bool recipe_equals(const struct recipe *one, const struct recipe *other)
{
	return same_limits(&one->limits, &other->limits) &&
	       bytes_equal(bytes_of(one->command, one->command_size),
			   bytes_of(other->command, other->command_size));
}

Vix__Command *recipe_command(const struct recipe *recipe, struct arena *arena)
{
	return vix__command__unpack(&arena->allocator, recipe->command_size, recipe->command);
}
