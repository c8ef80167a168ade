#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/descriptors.h"
#include "client/vixctl/job.h"
#include "client/vixctl/map/session.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "proto/limits.h"

enum {
	LONGEST_ARGUMENT = 128 * 1024 - 1, /* that Linux passes to a program */
};

DEFINE_CLEANUP(struct rows *, rows_close)
DEFINE_CLEANUP(struct pattern *, pattern_close)
DEFINE_CLEANUP(struct resume *, resume_close)

static struct session_settings settings;
static struct rows_settings input;
static struct optional_count group_size;
static const char *resume_name;

static bool check_options(struct problem *problem)
{
	const struct vixc_options *options = &job_request.options;

	if (job_request.reads_input)
		return problem_set(problem, "standard input holds the items; leave out --stdin");
	if ((options->every || options->cron) && !settings.no_wait)
		return problem_set(problem, "periodic jobs never end; add --no-wait");
	if (group_size.given && (group_size.value < 1 || group_size.value > MOST_ITEMS_IN_A_ROW))
		return problem_set(problem, "-n takes a count from 1 to %d", MOST_ITEMS_IN_A_ROW);
	if (settings.no_wait && settings.fail_fast)
		return problem_set(problem,
				   "--fail-fast must wait for the jobs; leave out --no-wait");
	if ((settings.no_wait || settings.no_output) && (settings.tag || settings.unordered))
		return problem_set(problem, "with --no-%s there is no output for --%s; give one",
				   settings.no_wait ? "wait" : "output",
				   settings.tag ? "tag" : "unordered");
	if (resume_name && (options->key || options->replace))
		return problem_set(problem, "--resume makes keys of its own; leave out --%s",
				   options->key ? "key" : "replace");
	return true;
}

/* Returns the words before the first list, in an array for the caller to free. */
static char **split_words(char **words)
{
	size_t count = 0;

	while (words[count] && strcmp(words[count], LIST_MARK) != 0)
		count++;
	input.lists = words[count] ? words + count : NULL;
	return memcpy(must(calloc(count + 1, sizeof(*words))), words, count * sizeof(*words));
}

/* GNU parallel's --resume has no value, so out of habit the program would become the name. */
static bool check_program(char **command, struct problem *problem)
{
	return !resume_name || !job_takes_command() || !command[0] || command[0][0] != '{' ||
	       problem_set(problem,
			   "--resume took '%.80s' as its name, so the items would run as programs; "
			   "give a name first, or to mean that write 'env %.80s'",
			   resume_name, command[0]);
}

static bool check_lists(char **words, struct problem *problem)
{
	const struct vixc_job lists = {.arguments = (const char *const *)input.lists};

	for (char **word = words; *word; word++)
		if (!strcmp(*word, ":::+") || !strcmp(*word, "::::") || !strcmp(*word, "::::+"))
			return problem_set(problem,
					   "map has no '%s'; give it lines on standard input, "
					   "and pair them with paste and --colsep '\\t'",
					   *word);
	return !input.lists || job_request.handler || descriptors_check_unnamed(&lists, problem);
}

/* With --resume, only if it would be queued. */
static int print_job(struct vixc_client *client, const struct vixc_job *job, struct resume *resume)
{
	struct problem problem;

	if (resume) {
		SCOPED_REPLY *reply = ask(resume_find_next(resume, client, job));

		if (!reply->page || reply->page->count > 0)
			return report_error(reply);
	}
	return job_print(job, &problem) ? 0 : fail("%s", problem.text);
}

static int print_jobs(struct vixc_client *client, const struct session_source *source)
{
	struct problem problem;
	const struct row *row;
	enum items_result result;
	int code = 0;

	while (code == 0 && (result = rows_next(source->rows, &row, &problem)) != ITEMS_ENDED) {
		if (result == ITEMS_NEED_INPUT && output_flush(&problem) &&
		    rows_read(source->rows, &problem))
			continue;

		const struct vixc_job *job =
			result == ITEMS_FOUND ? pattern_fill(source->pattern, row, &problem) : NULL;

		code = job ? print_job(client, job, source->resume) : fail("%s", problem.text);
	}
	return code;
}

static int run(struct vixc_client *client, char **words)
{
	CLEANUP(free_scoped) char **command = split_words(words);
	CLEANUP(rows_close_scoped) struct rows *rows = NULL;
	CLEANUP(pattern_close_scoped) struct pattern *pattern = NULL;
	CLEANUP(resume_close_scoped) struct resume *resume = NULL;
	struct problem problem;
	struct vixc_job job;

	input.group_size = (size_t)group_size.value;
	input.longest = job_request.handler ? MAX_PAYLOAD_SIZE : LONGEST_ARGUMENT;
	if (!check_options(&problem) || !check_lists(words, &problem) ||
	    !check_program(command, &problem) || !job_build(&job, command, &problem) ||
	    !(rows = rows_open(&input, &problem)) ||
	    !(pattern = pattern_open(&job, job_request.shell_text, rows_columns(rows), &problem)) ||
	    (resume_name && !(resume = resume_open(resume_name, &problem))))
		return fail("%s", problem.text);
	settings.reads_terminal = !input.lists && isatty(STDIN_FILENO);
	if (settings.reads_terminal)
		say("type an item on each line, then Ctrl-D");

	const struct session_source source = {&job, rows, pattern, resume};

	return job_request.dry_run ? print_jobs(client, &source)
				   : session_run(client, &settings, &source);
}

const struct verb verb_map = {
	.name = "map",
	.usage = "[OPTION]... [--] COMMAND [ARGUMENT]... [::: ITEM...]...\n"
		 "[OPTION]... --shell TEXT [::: ITEM...]...\n"
		 "[OPTION]... --call NAME [PAYLOAD] [::: ITEM...]...",
	.summary = "Run a job for each line of input, and print their output in order",
	.remarks = "{} is the item, {.} that without its extension, {/} without its directory,\n"
		   "{/.} without both, and {//} its directory. {#} numbers the jobs.\n"
		   "{1}, {2.} and so on name columns; :::, --colsep and -n give more than one.",
	.example = "find . -name '*.wav' -print0 | vixctl map -0 -- lame {} {.}.mp3",
	.known_as = "xargs parallel each batch",
	.options =
		(const struct verb_option[]){
			{"null", '0', NULL, &input.null_ended,
			 "items end with NUL, as from find -print0"},
			{"colsep", 0, &value_text, &input.separator,
			 "split each item into columns there"},
			{"max-args", 'n', &value_count, &group_size, "give each job so many items"},
			{"tag", 0, NULL, &settings.tag, "put the item before each line of output"},
			{"unordered", 0, NULL, &settings.unordered, "print output as the jobs end"},
			{"no-output", 0, NULL, &settings.no_output, "leave the output in the logs"},
			{"no-wait", 0, NULL, &settings.no_wait,
			 "print the ids, and leave the jobs to run"},
			{"fail-fast", 0, NULL, &settings.fail_fast,
			 "start no more jobs after a failure"},
			{"resume", 0, &value_text, &resume_name,
			 "skip what the batch of this name has completed"},
			DRY_RUN_OPTION,
			{0},
		},
	.starts_jobs = true,
	.run = run,
};
