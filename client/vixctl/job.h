/* The job that a command line describes, for the verbs that start jobs. */
#ifndef VIXCTL_JOB_H
#define VIXCTL_JOB_H

#include "client/vixctl/verb.h"

#define JOB_USAGE                                  \
	"[OPTION]... [--] COMMAND [ARGUMENT]...\n" \
	"[OPTION]... --shell TEXT\n"               \
	"[OPTION]... --call NAME [PAYLOAD]"

/* What the job options said. */
extern struct job_request {
	struct vixc_options options;
	const char *shell_text;
	const char *handler;
	const char *directory;
	struct text_list variables;
	struct id_list after;
	struct id_list after_any;
	struct code_list fatal_codes;
	struct optional_count retries;
	bool reads_input;
	bool dry_run;
	bool shares_descriptors; /* set by the verb: the command gets ours */
	bool only_changes; /* set by the verb: the job is there already, and may keep its work */
	char *input;
} job_request;

extern const struct verb_option job_options[];

/* For the options of a verb that queues jobs. */
#define DRY_RUN_OPTION                                                                      \
	{                                                                                   \
		"dry-run", 0, NULL, &job_request.dry_run, "only print what would be queued" \
	}

/* Whether the options so far leave the work to be named by a command. */
bool job_takes_command(void);

/* The job borrows from job_request and from the words, which are those after the options. */
bool job_build(struct vixc_job *job, char **words, struct problem *problem);

/* One line for --dry-run, which for a command is one that bash can run. It may be buffered. */
bool job_print(const struct vixc_job *job, struct problem *problem);

/* Gives the job to vixc_post or vixc_handle and prints its id. Returns an exit code. */
int job_enqueue(struct vixc_client *client, char **words,
		struct vixc_future *request(struct vixc_client *, const struct vixc_job *));

#endif
