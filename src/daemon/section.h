/* The kinds of section that a configuration has. A new kind is one entry of `sections`. */
#ifndef DAEMON_SECTION_H
#define DAEMON_SECTION_H

#include "daemon/keys.h"
#include "proto/limits.h"

enum {
	MAX_SECTIONS = MAX_QUEUES /* of one kind */
};

/*
 * The keys of a plain section, such as [daemon], are fields of struct config. A named one, such as
 * [queue NAME], is an element of an array there: a struct that begins with its `char *name`.
 */
struct section {
	const char *name;
	const struct key *keys; /* at most 64 */

	/* Only for a named one. */
	bool (*check_name)(const void *name, size_t size, struct problem *problem);
	size_t array, count; /* the offsets of a pointer and a size_t in struct config */
	size_t size;	     /* of an element */
	const void *initial; /* an element before its keys' presets; NULL for zeroes */

	/* Only for one that takes keys of any name, and keeps them for a later check. */
	bool (*add)(void *fields, const char *key, const char *value, struct problem *problem);
	void (*clear)(void *fields);
};

extern const struct section sections[];
extern const size_t section_count;

static inline bool section_is_named(const struct section *section)
{
	return section->check_name != NULL;
}

/* Finds the index of the section with this name, and adds it if it is new. A plain one has 0. */
bool section_open(const struct section *section, struct config *config, const char *name,
		  size_t *index, struct problem *problem);

/* The struct that the keys describe. It moves when a section is added. */
void *section_fields(const struct section *section, struct config *config, size_t index);

/* Frees what the sections of this kind own. */
void section_clear(const struct section *section, struct config *config);

#endif
