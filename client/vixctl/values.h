/* The kinds of value that options and operands take: how each is named, read and completed. */
#ifndef VIXCTL_VALUES_H
#define VIXCTL_VALUES_H

#include <vix/client.h>

#include "base/problem.h"
#include "proto/limits.h"

#define STATE_BIT(state) (1u << (state))

enum {
	UNFINISHED_STATES = STATE_BIT(VIXC_STATE_COMPLETED) - STATE_BIT(VIXC_STATE_WAITING),
	FINAL_STATES = STATE_BIT(VIXC_STATE_INTERRUPTED + 1) - STATE_BIT(VIXC_STATE_COMPLETED),
};

enum completion {
	COMPLETE_NOTHING,
	COMPLETE_CHOICES,
	COMPLETE_FILES,
	COMPLETE_DIRECTORIES,
	COMPLETE_VERBS,
	COMPLETE_QUEUES,
	COMPLETE_RESOURCES,
	COMPLETE_HANDLERS,
	COMPLETE_JOBS,
};

struct value_type {
	const char *placeholder;
	bool (*parse)(const char *text, void *target, struct problem *problem);
	enum completion completion;
	struct vixc_name (*choice)(int index); /* each word that it takes in turn, then "" */
	unsigned job_states;		       /* of the jobs worth offering */

	/* For a value that may hold spaces: whether the text is one. */
	bool (*recognises)(const char *text);
};

struct id_list {
	uint64_t *ids;
	size_t count, capacity;
};

void id_list_add(struct id_list *list, uint64_t id);
void id_list_sort(struct id_list *list);

/* What `list --ids` prints when no job matches. No verb takes it. */
#define NO_IDS "none"

struct text_list {
	const char **items; /* NULL, or ends with NULL */
	size_t count;
};

void text_list_add(struct text_list *list, const char *text);

/* Exit codes, each once. */
struct code_list {
	uint32_t codes[MAX_EXIT_CODE];
	size_t count;
};

/* For a number that may be zero. */
struct optional_count {
	bool given;
	uint64_t value;
};

/* By the type of their targets. Lists and sets are added to. */
extern const struct value_type value_text, value_file, value_directory; /* const char * */
extern const struct value_type value_nonempty_text;			/* const char * */
extern const struct value_type value_verb, value_queue, value_handler;	/* const char * */
extern const struct value_type value_variable, value_option_names;	/* struct text_list */
extern const struct value_type value_ids, value_unfinished_ids, value_final_ids; /* id_list */
extern const struct value_type value_count;    /* struct optional_count, at most UINT32_MAX */
extern const struct value_type value_duration; /* int64_t; never zero, which means "not given" */
extern const struct value_type value_period;   /* int64_t; the same, but "0" is refused */
extern const struct value_type value_time, value_past_time; /* int64_t */
extern const struct value_type value_priority;		    /* enum vixc_priority */
extern const struct value_type value_states;		    /* unsigned, a sum of STATE_BIT */
extern const struct value_type value_codes;		    /* struct code_list */
extern const struct value_type value_policy;		    /* enum vixc_policy */
extern const struct value_type value_drain_bound;	    /* struct vixc_drain */

const char *priority_name(enum vixc_priority priority);

#endif
