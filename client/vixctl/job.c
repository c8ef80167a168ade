#include "client/vixctl/job.h"

#include <inttypes.h>
#include <string.h>

#include "base/bashisms.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "client/vixctl/calendar.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/descriptors.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/resources.h"
#include "client/vixctl/times.h"
#include "proto/limits.h"

/* A time that means "now", such as the output of date(1), is a little old when it is read. */
#define MOMENT (10 * SECOND)

struct job_request job_request;

#define TARGET(member) (&job_request.member)

const struct verb_option job_options[] = {
	{"shell", 0, &value_text, TARGET(shell_text), "run this text with /bin/sh"},
	{"call", 0, &value_handler, TARGET(handler), "call a handler; see 'vixctl handlers'"},
	{"queue", 'q', &value_queue, TARGET(options.queue), "put the job in this queue"},
	{"priority", 'p', &value_priority, TARGET(options.priority),
	 "lowest, low, normal, high or highest"},
	{"label", 'l', &value_text, TARGET(options.label), "a name to show and to select by"},
	{"env", 'e', &value_variable, TARGET(variables), "set a variable for the command"},
	{"cwd", 'C', &value_directory, TARGET(directory), "run the command there"},
	{"stdin", 0, NULL, TARGET(reads_input), "read standard input now, as the job's input"},
	{"slots", 0, &value_slots, TARGET(options.slots), "take so many of the queue's slots"},
	{"memory", 0, &value_memory, TARGET(options.memory), "reserve so much, and fail past it"},
	{"need", 0, &value_need, TARGET(options), "hold a resource, such as gpu or gpu=2"},
	{"timeout", 't', &value_period, TARGET(options.timeout),
	 "end an attempt after 90, 1.5s, 2m, 1h30m..."},
	{"deadline", 0, &value_time, TARGET(options.deadline), "give up unless started by then"},
	{"delay", 0, &value_duration, TARGET(options.delay), "start no sooner than this from now"},
	{"at", 0, &value_time, TARGET(options.at), "start at 17:30, '2027-03-01 09:00'..."},
	{"every", 0, &value_period, TARGET(options.every), "run again and again, until cancelled"},
	{"cron", 0, &value_cron, TARGET(options.cron), "the same, at '30 2 * * mon-fri' or @daily"},
	{"zone", 0, &value_nonempty_text, TARGET(options.zone),
	 "for --cron, such as Europe/Berlin"},
	{"retries", 'r', &value_count, TARGET(retries), "run again after a failure or a timeout"},
	{"backoff", 0, &value_duration, TARGET(options.backoff),
	 "pause before the first retry; then doubled"},
	{"no-retry-on", 0, &value_codes, TARGET(fatal_codes),
	 "but not after these exit codes: 2,64-78"},
	{"after", 'a', &value_ids, TARGET(after), "start when these jobs have completed: 7,9-12"},
	{"after-any", 0, &value_ids, TARGET(after_any), "start when these have ended, however"},
	{"key", 'k', &value_text, TARGET(options.key),
	 "make no second unfinished job with this key"},
	{"replace", 0, NULL, TARGET(options.replace),
	 "cancel the job with that key, and follow it"},
	{"once", 0, NULL, TARGET(options.once), "make none if one with that key has completed"},
	{"hold", 0, NULL, TARGET(options.hold), "do not start until 'vixctl release'"},
	{"allow-after-stop", 0, NULL, TARGET(options.allow_after_stop),
	 "get in even while the daemon drains"},
	{0},
};

bool job_takes_command(void)
{
	return !job_request.shell_text && !job_request.handler;
}

static bool check_options(const struct job_request *request, struct problem *problem)
{
	const struct vixc_options *options = &request->options;

	if (request->shell_text && request->handler)
		return problem_set(problem, "--shell and --call each name the work; give one");
	if (request->handler && (request->directory || request->variables.count > 0))
		return problem_set(problem, "a call has no --cwd or --env; leave them out");
	if (options->delay && options->at)
		return problem_set(problem, "--delay and --at each say when to start; give one");
	if (options->backoff && !request->retries.given && !request->only_changes)
		return problem_set(problem, "--backoff is the pause before a retry; add --retries");
	if (options->every && options->cron)
		return problem_set(problem, "--every and --cron each say when to run; give one");
	if (options->zone && !options->cron && !request->only_changes)
		return problem_set(problem, "--zone is the zone of a calendar; add --cron");
	if (options->key && !*options->key)
		return problem_set(problem, "--key is empty; give some text");
	return !request->shell_text || bashisms_check(request->shell_text, problem);
}

static bool check_words(const struct job_request *request, char **words, struct problem *problem)
{
	if (job_takes_command() && !words[0] && !request->only_changes)
		return problem_set(problem, "there is nothing to run; give a command, "
					    "--shell TEXT or --call NAME");
	if (request->shell_text && words[0])
		return problem_set(problem,
				   "'%.80s' follows the text of --shell; quote it all as one",
				   words[0]);
	if (request->handler && words[0] && words[1])
		return problem_set(problem, "'%.80s' follows the payload; quote it all as one",
				   words[1]);
	if (request->handler && words[0] && request->reads_input)
		return problem_set(problem, "--stdin and '%.80s' are each a payload; give one",
				   words[0]);
	return true;
}

/* Other queues hand their commands to a shell, so people will try it here. */
static void hint_at_shell(char **words)
{
	if (!words[1] && strchr(words[0], ' ') && access(words[0], F_OK) < 0 &&
	    isatty(STDERR_FILENO))
		say("'%.80s' is taken as the name of a program; for shell text use --shell",
		    words[0]);
}

/* Not an error, since a script that catches up on missed work means it. */
static void mention_past_times(const struct vixc_options *options)
{
	const int64_t now = clock_wall();

	if (options->deadline && options->deadline < now)
		say("--deadline %s has passed, so the job will not run",
		    time_format(options->deadline).text);
	else if (options->at && options->at < now - MOMENT && !options->cron)
		say("--at %s has passed, so the job is due at once", time_format(options->at).text);
}

/* Pages of the buffer that are never touched cost nothing. */
static bool read_payload(struct vixc_bytes *payload, struct problem *problem)
{
	job_request.input = must(malloc(MAX_PAYLOAD_SIZE + 1));
	payload->data = job_request.input;
	payload->size = fread(job_request.input, 1, MAX_PAYLOAD_SIZE + 1, stdin);
	if (ferror(stdin))
		return problem_system(problem, "cannot read standard input");
	if (payload->size > MAX_PAYLOAD_SIZE)
		return problem_set(problem, "--stdin takes at most %s; have the job read a file",
				   size_format(MAX_PAYLOAD_SIZE).text);
	return true;
}

bool job_build(struct vixc_job *job, char **words, struct problem *problem)
{
	static const char *shell[] = {"/bin/sh", "-c", NULL, NULL};
	struct job_request *request = &job_request;

	if (!check_options(request, problem) || !check_words(request, words, problem))
		return false;
	mention_past_times(&request->options);
	request->options.retries = (uint32_t)request->retries.value;
	request->options.after = request->after.ids;
	request->options.after_count = request->after.count;
	request->options.after_any = request->after_any.ids;
	request->options.after_any_count = request->after_any.count;
	request->options.no_retry_on = request->fatal_codes.codes;
	request->options.no_retry_on_count = request->fatal_codes.count;
	*job = (struct vixc_job){
		.handler = request->handler,
		.directory = request->directory,
		.variables = request->variables.items,
		.options = &request->options,
	};
	if (request->shell_text) {
		shell[2] = request->shell_text;
		job->arguments = shell;
	} else if (!request->handler && words[0]) {
		hint_at_shell(words);
		job->arguments = (const char *const *)words;
	} else if (words[0]) {
		job->payload = (struct vixc_bytes){words[0], strlen(words[0])};
	}
	if (request->reads_input && !read_payload(&job->payload, problem))
		return false;
	return request->shares_descriptors ? descriptors_share(job, problem)
					   : descriptors_check_unnamed(job, problem);
}

/* Nothing for NULL. */
static void print_word(const char *before, const char *word, const char *after)
{
	if (!word)
		return;
	fputs(before, stdout);
	text_print_quoted(stdout, word, strlen(word));
	fputs(after, stdout);
}

static void print_command(const struct vixc_job *job)
{
	CLEANUP(free_scoped) char *words = describe_words(job->arguments);

	if (job->directory || (job->variables && *job->variables))
		fputs("env ", stdout);
	print_word("-C ", job->directory, " ");
	for (const char *const *variable = job->variables; variable && *variable; variable++)
		print_word("", *variable, " ");
	fputs(words, stdout);
}

bool job_print(const struct vixc_job *job, struct problem *problem)
{
	const struct vixc_options *options = job->options;

	if (job->handler) {
		print_word("call ", job->handler, " ");
		text_print_quoted(stdout, job->payload.data ?: "", job->payload.size);
	} else {
		print_command(job);
	}
	if (options->queue || options->label || options->key)
		fputs(" #", stdout);
	print_word(" --queue ", options->queue, "");
	print_word(" --label ", options->label, "");
	print_word(" --key ", options->key, "");
	return (putchar('\n') != EOF && !ferror(stdout)) || output_flush(problem);
}

int job_enqueue(struct vixc_client *client, char **words,
		struct vixc_future *request(struct vixc_client *, const struct vixc_job *))
{
	struct problem problem;
	struct vixc_job job;

	if (job_request.dry_run && job_request.options.cron)
		return check_options(&job_request, &problem) &&
				       calendar_print(&job_request.options, &problem)
			       ? 0
			       : fail("%s", problem.text);
	if (!job_build(&job, words, &problem))
		return fail("%s", problem.text);
	if (job_request.dry_run)
		return job_print(&job, &problem) ? 0 : fail("%s", problem.text);

	SCOPED_REPLY *reply = ask(request(client, &job));

	if (reply->error.code != VIXC_OK)
		return report_error(reply);
	if (reply->existing && (reply->differs || isatty(STDERR_FILENO)))
		say("job %" PRIu64 " has this key and %s, so no other was made%s", reply->id,
		    reply->state == VIXC_STATE_COMPLETED ? "has completed" : "is unfinished",
		    reply->differs ? "; it has other work or options, and --replace would run these"
				   : "");
	printf("%" PRIu64 "\n", reply->id);
	if (!output_flush(&problem))
		return fail("job %" PRIu64 " was accepted, but: %s", reply->id, problem.text);
	return 0;
}
