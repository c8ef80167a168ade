/* glibc knows one zone at a time, and changing it is unsafe among threads, so GLib reads them. */
#include "base/zone.h"

#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/late.h"
#include "base/zone_name.h"

#define LIBRARY "libglib-2.0.so.0"
#define MAGIC "TZif"

/* GLib misreads the one zone whose standard time is in summer. Both hold since 1996. */
#define IRISH_FOOTER "\nIST-1GMT0,M10.5.0,M3.5.0/1\n"
#define IRISH_RULES "GMT0IST,M3.5.0/1,M10.5.0"

struct zone {
	GTimeZone *rules; /* NULL for UTC, and if the file could not be read */
	struct stat file;
	SLIST_ENTRY(zone) link;
	char name[MAX_ZONE_NAME_SIZE + 1];
};

static SLIST_HEAD(, zone) cache;

static struct {
	__typeof__(g_time_zone_new_identifier) *new_identifier;
	__typeof__(g_time_zone_find_interval) *find_interval;
	__typeof__(g_time_zone_get_offset) *get_offset;
	__typeof__(g_time_zone_unref) *unref;
} glib;

static bool load_library(struct problem *problem)
{
#define LOOK_UP(name) (glib.name = LATE_FIND(LIBRARY, g_time_zone_##name, problem))
	return glib.unref ||
	       (LOOK_UP(new_identifier) && LOOK_UP(find_interval) && LOOK_UP(get_offset) &&
		LOOK_UP(unref)) ||
	       problem_prefix(problem, "time zones need GLib 2.68");
}

/* No name leads out of the database's directory. */
static bool is_name(const char *name)
{
	const size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
					   "0123456789/_+-");

	return !name[length] && length > 0 && length <= MAX_ZONE_NAME_SIZE && name[0] != '/' &&
	       !strstr(name, "//");
}

/* NULL for a file of another kind, or one that was cut short: GLib would trust those. */
static GTimeZone *read_file(const char *path, const struct stat *file)
{
	CLEANUP(close_scoped) int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	char head[sizeof(MAGIC)] = "";
	char tail[sizeof(IRISH_FOOTER)] = "";
	const size_t length = sizeof(tail) - 1;

	if (descriptor < 0 || read(descriptor, head, sizeof(head) - 1) < 0 ||
	    pread(descriptor, tail, length, file->st_size - (off_t)length) < 0 ||
	    strcmp(head, MAGIC) != 0 || tail[length - 1] != '\n')
		return NULL;
	return glib.new_identifier(strcmp(tail, IRISH_FOOTER) == 0 ? IRISH_RULES : path);
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino &&
	       one->st_ctim.tv_sec == other->st_ctim.tv_sec &&
	       one->st_ctim.tv_nsec == other->st_ctim.tv_nsec;
}

static struct zone *obtain_entry(const char *name, struct problem *problem)
{
	struct zone *zone;

	SLIST_FOREACH(zone, &cache, link)
		if (strcmp(zone->name, name) == 0)
			return zone;
	if (!(zone = calloc(1, sizeof(*zone)))) {
		problem_no_memory(problem);
		return NULL;
	}
	snprintf(zone->name, sizeof(zone->name), "%s", name);
	SLIST_INSERT_HEAD(&cache, zone, link);
	return zone;
}

static bool read_rules(struct zone *zone, const char *path, const struct stat *file,
		       struct problem *problem)
{
	if (!load_library(problem))
		return false;
	if (zone->rules) /* first, or GLib would give the same again */
		glib.unref(zone->rules);
	zone->file = *file;
	zone->rules = read_file(path, file);
	return zone->rules ||
	       problem_set(problem,
			   "%s cannot be read as a time zone; name another, or install "
			   "tzdata again",
			   path);
}

const struct zone *zone_find(const char *name, struct problem *problem)
{
	static const struct zone utc;
	char path[PATH_MAX] = LOCAL_ZONE_FILE;
	struct stat file;

	if (strcasecmp(name, UTC_ZONE) == 0 || strcmp(name, "Etc/" UTC_ZONE) == 0)
		return &utc;
	if (strcmp(name, LOCAL_ZONE) != 0)
		snprintf(path, sizeof(path), "%s/%s", zone_directory(), name);
	if (!is_name(name) || stat(path, &file) < 0 || !S_ISREG(file.st_mode)) {
		problem_set(problem,
			    "there is no time zone '%.80s' in %s; name one like Europe/Berlin, or "
			    "install tzdata",
			    name, zone_directory());
		return NULL;
	}

	struct zone *zone = obtain_entry(name, problem);

	if (!zone || (zone->rules && is_same_file(&zone->file, &file)))
		return zone;
	return read_rules(zone, path, &file, problem) ? zone : NULL;
}

int32_t zone_offset(const struct zone *zone, int64_t seconds)
{
	if (!zone->rules)
		return 0;
	return glib.get_offset(zone->rules,
			       glib.find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, seconds));
}
