/* Reads a command line into the targets that its verb's descriptor names. */
#ifndef VIXCTL_OPTIONS_H
#define VIXCTL_OPTIONS_H

#include "client/vixctl/verb.h"

/* What every verb takes. */
extern struct common_options {
	struct vixc_config config;
	bool help;
	bool version;
} common_options;

enum {
	MOST_OPTIONS = 64
};

/* A verb's own, then the job options, then the common ones. */
struct option_set {
	const struct verb_option *items[MOST_OPTIONS];
	size_t count;
};

struct option_set options_of(const struct verb *verb);

/* The index of the verb among the words after the program's name, or -1 if there is none. */
int options_find_verb(char *const *words);

/*
 * The words begin with the program's name and lack the verb. Those that are for the verb's `run`
 * are left at their start, followed by NULL.
 */
bool options_parse(const struct verb *verb, char **words, struct problem *problem);

/* After that: whether the option of that name was among the words. */
bool options_were_given(const char *name);

#endif
