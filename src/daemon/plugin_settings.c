#include "daemon/plugin_settings.h"

#include <limits.h>
#include <string.h>

#include "base/spelling.h"

enum {
	MAX_PLUGIN_KEYS = 1000
};

/* Reading */

bool plugin_name_check(const void *name, size_t size, struct problem *problem)
{
	return (size > 0 && size <= NAME_MAX && !memchr(name, '/', size)) ||
	       problem_set(problem,
			   "a plugin's name is that of its file, without the directory and '.so'");
}

static const char *value_of(const struct plugin_settings *settings, const char *key)
{
	for (size_t i = 0; i < settings->keys.count; i++)
		if (key_names_match(settings->keys.list[i], key))
			return settings->values.list[i];
	return NULL;
}

bool plugin_settings_add(void *fields, const char *key, const char *value, struct problem *problem)
{
	struct plugin_settings *settings = fields;

	if (value_of(settings, key))
		return problem_set(problem, "it is set twice; keep one");
	if (settings->keys.count == MAX_PLUGIN_KEYS)
		return problem_set(problem, "a plugin has at most %d keys", MAX_PLUGIN_KEYS);
	return words_add(&settings->values, value, problem) &&
	       words_add(&settings->keys, key, problem);
}

void plugin_settings_clear(void *fields)
{
	struct plugin_settings *settings = fields;

	words_clear(&settings->keys);
	words_clear(&settings->values);
}

/* Applying */

static bool is_for(const struct plugin_settings *settings, const char *path)
{
	const char *file = basename(path);
	const size_t length = strlen(settings->name);

	return strncmp(file, settings->name, length) == 0 &&
	       (!file[length] || strcmp(file + length, ".so") == 0);
}

static bool set(const struct vix_setting *declared, const char *key, const char *value,
		struct problem *problem)
{
	struct spelling spelling = {.typed = key};

	for (; declared && declared->key; declared++) {
		if (key_names_match(declared->key, key)) {
			*declared->value = value;
			return true;
		}
		spelling_consider(&spelling, declared->key);
	}
	problem_set(problem, "unknown key '%.80s'", key);
	return spelling.nearest ? problem_advise(problem, "did you mean '%s'?", spelling.nearest)
				: problem_advise(problem, "remove it, or see the plugin's manual");
}

bool plugin_settings_apply(const struct config *config, const char *path,
			   const struct vix_setting *declared, struct problem *problem)
{
	for (size_t section = 0; section < config->plugin_section_count; section++) {
		const struct plugin_settings *settings = &config->plugin_sections[section];

		for (size_t i = 0; i < settings->keys.count && is_for(settings, path); i++)
			if (!set(declared, settings->keys.list[i], settings->values.list[i],
				 problem))
				return problem_prefix(problem, "%s: [plugin %s]", config->file,
						      settings->name);
	}
	return true;
}

static bool is_claimed(const struct plugin_settings *settings, const struct words *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		if (is_for(settings, paths->list[i]))
			return true;
	return false;
}

bool plugin_settings_are_claimed(const struct config *config, struct problem *problem)
{
	for (size_t i = 0; i < config->plugin_section_count; i++) {
		const struct plugin_settings *settings = &config->plugin_sections[i];

		if (!is_claimed(settings, &config->plugins))
			return problem_set(problem,
					   "%s: [plugin %s] is for no plugin that is loaded; name "
					   "its file with 'plugin' under [daemon]",
					   config->file, settings->name);
	}
	return true;
}

bool plugin_settings_equal(const struct config *one, const struct config *other)
{
	bool equal = one->plugin_section_count == other->plugin_section_count;

	for (size_t i = 0; equal && i < one->plugin_section_count; i++) {
		const struct plugin_settings *first = &one->plugin_sections[i];
		const struct plugin_settings *second = &other->plugin_sections[i];

		equal = strcmp(first->name, second->name) == 0 &&
			words_equal(&first->keys, &second->keys) &&
			words_equal(&first->values, &second->values);
	}
	return equal;
}
