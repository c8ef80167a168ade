#include <string.h>

#include "client/vixctl/job.h"
#include "client/vixctl/options.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"

static struct id_list jobs;
static struct text_list unset;
static struct vixc_changes changes;

static const char *name_in_protocol(const char *option)
{
	static const char *const names[][2] = {
		{"stdin", "payload"},
		{"need", "needs"},
		{"after-any", "after_any"},
		{"no-retry-on", "no_retry_on"},
	};

	for (size_t index = 0; index < ARRAY_LENGTH(names); index++)
		if (strcmp(option, names[index][0]) == 0)
			return names[index][1];
	return option;
}

/* In a request these values would mean "as it is", so they are said in another way. */
static void unset_defaults(const struct vixc_job *job)
{
	const struct vixc_options *options = job->options;

	for (size_t index = 0; index < unset.count; index++)
		unset.items[index] = name_in_protocol(unset.items[index]);
	if (options_were_given("priority") && options->priority == VIXC_PRIORITY_NORMAL)
		text_list_add(&unset, "priority");
	if (options_were_given("retries") && options->retries == 0)
		text_list_add(&unset, "retries");
	if (options->label && !*options->label)
		text_list_add(&unset, "label");
	if (job_request.reads_input && job->payload.size == 0)
		text_list_add(&unset, "payload");
}

static int run(struct vixc_client *client, char **words)
{
	const struct vixc_filter filter = {.ids = jobs.ids, .id_count = jobs.count};
	struct problem problem;
	struct vixc_job job;

	if (jobs.count == 0)
		return fail(
			"give the ids of the jobs to edit first, as in 'vixctl edit 7 --first'");
	job_request.only_changes = true;
	if (!job_build(&job, words, &problem))
		return fail("%s", problem.text);
	unset_defaults(&job);

	struct vixc_changes request = changes;

	request.job = &job;
	request.unset = unset.items;
	return report_tally(vixc_edit(client, &filter, &request), false);
}

const struct verb verb_edit = {
	.name = "edit",
	.usage = "ID... [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
		 "ID... [OPTION]... --shell TEXT\n"
		 "ID... [OPTION]... --call NAME [PAYLOAD]",
	.summary = "Change jobs that are not running; they keep their ids",
	.example = "vixctl edit 7 --retry --timeout 1h -- make -k check",
	.known_as = "change modify update move switch urgent",
	.options =
		(const struct verb_option[]){
			{"first", 0, NULL, &changes.first, "put it at the front of its queue"},
			{"now", 0, NULL, &changes.now,
			 "make it due; if periodic, run it once more"},
			{"retry", 0, NULL, &changes.retry,
			 "change a finished job, and run it again"},
			{"unset", 0, &value_option_names, &unset,
			 "take a job option off: after, key..."},
			{0},
		},
	.operand = &value_ids,
	.operand_target = &jobs,
	.starts_jobs = true,
	.run = run,
};
