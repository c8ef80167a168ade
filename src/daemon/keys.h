/* The keys of the configuration. One table serves the file, the flags, --help and reloading. */
#ifndef DAEMON_KEYS_H
#define DAEMON_KEYS_H

#include "daemon/config.h"

/* A value on its way into a field. */
struct assignment {
	const char *text;
	const char *directory; /* which a relative path starts from */
	void *field;
};

struct key {
	const char *name;
	const char *argument;
	const char *help;
	const char *preset; /* the default as it would be typed, if it can be */
	bool (*parse)(const struct assignment *assignment, struct problem *problem);
	size_t offset; /* of the field */
	/* Set only for a key that takes a restart to change. It compares two fields. */
	bool (*same)(const void *one, const void *other);
	void (*clear)(void *field); /* set if the field owns memory */
	bool repeats;		    /* each use adds a value */
	bool is_words;		    /* it reads its own quotes and comments */
};

/* Each ends with a key that has no name. */
extern const struct key daemon_keys[]; /* fields of struct config */
extern const struct key queue_keys[];  /* fields of struct queue_settings */
extern const struct key worker_keys[]; /* fields of struct worker_settings */

/* For `clear`: of a string, and of strings that end with NULL. */
void key_clear_text(void *field);
void key_clear_list(void *field);

/* In any letter case, and with '_' for '-'. */
bool key_names_match(const char *one, const char *other);

/* NULL if there is none. */
const struct key *key_find(const struct key *keys, const char *name);

/* The name of the key that was probably meant, or NULL. */
const char *key_nearest(const struct key *keys, const char *name);

/* `target` is the struct that the key's table describes. */
bool key_set(const struct key *key, void *target, const char *text, const char *directory,
	     struct problem *problem);

bool keys_set_presets(const struct key *keys, void *target, struct problem *problem);
void keys_clear(const struct key *keys, void *target);

/* Whether the key has changed in a way that only a restart can follow. */
bool key_needs_restart(const struct key *key, const struct config *running,
		       const struct config *wanted);

#endif
