#include "daemon/section.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/plugin_settings.h"
#include "daemon/resource_keys.h"

/* clang-format off */
const struct section sections[] = {
	{"daemon", .keys = daemon_keys},
	{"queue", queue_keys, queue_name_check,
	 offsetof(struct config, jobs.queues), offsetof(struct config, jobs.queue_count),
	 sizeof(struct queue_settings),
	 .initial = &(const struct queue_settings){.slots = -1, .interval = -1}},
	{"resource", resource_keys, resource_name_check,
	 offsetof(struct config, jobs.resources), offsetof(struct config, jobs.resource_count),
	 sizeof(struct resource_settings), .initial = NULL},
	{"worker", worker_keys, worker_name_check,
	 offsetof(struct config, jobs.workers), offsetof(struct config, jobs.worker_count),
	 sizeof(struct worker_settings), .initial = NULL},
	{"plugin", (const struct key[]){{0}}, plugin_name_check,
	 offsetof(struct config, plugin_sections), offsetof(struct config, plugin_section_count),
	 sizeof(struct plugin_settings), .add = plugin_settings_add, .clear = plugin_settings_clear},
};
/* clang-format on */

const size_t section_count = ARRAY_LENGTH(sections);

static void **array_of(const struct section *section, struct config *config)
{
	return (void *)((char *)config + section->array);
}

static size_t *count_of(const struct section *section, struct config *config)
{
	return (void *)((char *)config + section->count);
}

void *section_fields(const struct section *section, struct config *config, size_t index)
{
	if (!section_is_named(section))
		return config;
	return (char *)*array_of(section, config) + index * section->size;
}

static char **name_of(const struct section *section, struct config *config, size_t index)
{
	return section_fields(section, config, index);
}

static bool add(const struct section *section, struct config *config, const char *name,
		struct problem *problem)
{
	const size_t index = *count_of(section, config);

	if (!section->check_name(name, strlen(name), problem))
		return false;
	if (index == MAX_SECTIONS)
		return problem_set(problem, "there are more than %d %ss", MAX_SECTIONS,
				   section->name);

	void *longer = reallocarray(*array_of(section, config), index + 1, section->size);

	if (!longer)
		return problem_no_memory(problem);
	*array_of(section, config) = longer;
	++*count_of(section, config);

	void *fields = memset(section_fields(section, config, index), 0, section->size);

	if (section->initial)
		memcpy(fields, section->initial, section->size);
	if (!(*name_of(section, config, index) = strdup(name)))
		return problem_no_memory(problem);
	return keys_set_presets(section->keys, fields, problem);
}

bool section_open(const struct section *section, struct config *config, const char *name,
		  size_t *index, struct problem *problem)
{
	*index = 0;
	if (!section_is_named(section))
		return true;
	for (; *index < *count_of(section, config); ++*index)
		if (strcmp(*name_of(section, config, *index), name) == 0)
			return true;
	return add(section, config, name, problem);
}

void section_clear(const struct section *section, struct config *config)
{
	if (!section_is_named(section)) {
		keys_clear(section->keys, config);
		return;
	}
	for (size_t i = 0; i < *count_of(section, config); i++) {
		keys_clear(section->keys, section_fields(section, config, i));
		if (section->clear)
			section->clear(section_fields(section, config, i));
		free(*name_of(section, config, i));
	}
	free(*array_of(section, config));
}
