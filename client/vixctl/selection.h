/* The jobs that a command line selects, for the verbs that say `selects`. */
#ifndef VIXCTL_SELECTION_H
#define VIXCTL_SELECTION_H

#include "client/vixctl/verb.h"

/* What the options said, and the operands, for which `ids` is the target. */
extern struct selection {
	struct vixc_filter options;
	struct id_list ids;
} selection;

extern const struct verb_option selection_options[];

bool selection_has_options(void);
bool selection_is_empty(void);

/* Both together. It borrows the ids. */
struct vixc_filter *selection_filter(void);

/* The rest return exit codes. */

/* Shows each page of the selected jobs to the function, until that returns other than 0. */
int selection_list(struct vixc_client *client, bool brief,
		   int (*take)(void *context, const struct vixc_page *page), void *context);

/*
 * For a request that changes jobs. With options it prints their count, and fails if no job was
 * selected. `kind` says which the verb takes: "unfinished job".
 */
int selection_report(struct vixc_future *future, const char *kind);

int selection_refuse_empty(const char *verb);
int selection_refuse_unmatched(const char *kind);

#endif
