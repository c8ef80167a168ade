/* [plugin NAME] sections. Their keys are known only once the plugin is loaded. */
#ifndef DAEMON_PLUGIN_SETTINGS_H
#define DAEMON_PLUGIN_SETTINGS_H

#include <vix/plugin.h>

#include "daemon/keys.h"

/* For `sections`. */
bool plugin_name_check(const void *name, size_t size, struct problem *problem);
bool plugin_settings_add(void *fields, const char *key, const char *value, struct problem *problem);
void plugin_settings_clear(void *fields);

/* Sets the variables that the plugin in this file declares, from each section of its name. */
bool plugin_settings_apply(const struct config *config, const char *path,
			   const struct vix_setting *declared, struct problem *problem);

/* Refuses a section that names no plugin. */
bool plugin_settings_are_claimed(const struct config *config, struct problem *problem);

bool plugin_settings_equal(const struct config *one, const struct config *other);

#endif
