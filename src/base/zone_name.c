#include "base/zone_name.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DATABASE "zoneinfo/"

const char *zone_directory(void)
{
	const char *directory = secure_getenv("TZDIR");

	return directory && directory[0] == '/' ? directory : "/usr/share/zoneinfo";
}

/* NULL if the path does not lead into a tz database. */
static const char *name_in_path(const char *path)
{
	const char *database = strstr(path, DATABASE);

	return database ? database + strlen(DATABASE) : NULL;
}

/* The file is a link into the database, as localtime(5) asks; or a copy, as in containers. */
static const char *name_of_machine(char target[static PATH_MAX])
{
	const ssize_t length = readlink(LOCAL_ZONE_FILE, target, PATH_MAX - 1);

	target[MAX(length, 0)] = '\0';
	if (access(LOCAL_ZONE_FILE, F_OK) < 0 && errno == ENOENT)
		return UTC_ZONE;
	return name_in_path(target) ?: LOCAL_ZONE;
}

/* The forms are those of tzset(3). NULL if this one has no name. */
static const char *name_of_setting(const char *setting, char scratch[static PATH_MAX])
{
	setting += setting[0] == ':';
	if (!setting[0] || strcmp(setting, "UTC0") == 0)
		return UTC_ZONE;
	if (strcmp(setting, LOCAL_ZONE_FILE) == 0)
		return name_of_machine(scratch);
	if (setting[0] == '/')
		return name_in_path(setting);
	return strpbrk(setting, ",<:") ? NULL : setting;
}

bool zone_name_own(struct zone_name *name, struct problem *problem)
{
	char scratch[PATH_MAX];
	const char *setting = getenv("TZ");
	const char *text = name_of_setting(setting ?: LOCAL_ZONE_FILE, scratch);

	if (text && snprintf(name->text, sizeof(name->text), "%s", text) <= MAX_ZONE_NAME_SIZE)
		return true;
	return problem_set(problem,
			   "the time zone '%.80s' has no name in the tz database; give one, as in "
			   "--zone Europe/Berlin",
			   setting ?: text);
}
