#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/id_word.h"
#include "client/vixctl/json.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/resources.h"
#include "client/vixctl/table.h"
#include "client/vixctl/times.h"
#include "client/vixctl/verb.h"

#define FIELD_NAME "%-11s"

enum {
	TRY,
	STATE,
	EXIT,
	START,
	TIME,
	CPU,
	MEMORY,
	OUTPUT
};

static const struct column columns[] = {
	[TRY] = {"TRY", .flags = SCOLS_FL_RIGHT},
	[STATE] = {.heading = "STATE"},
	[EXIT] = {"EXIT", .flags = SCOLS_FL_RIGHT},
	[START] = {.heading = "START"},
	[TIME] = {"TIME", .flags = SCOLS_FL_RIGHT},
	[CPU] = {"CPU", .flags = SCOLS_FL_RIGHT},
	[MEMORY] = {"MEMORY", .flags = SCOLS_FL_RIGHT},
	[OUTPUT] = {"OUTPUT", .flags = SCOLS_FL_RIGHT},
};

static struct id_list jobs;
static bool as_json, as_payload;

/* Never cut, so that a command can be copied. A field with no text is left out. */
PRINTF_LIKE(2) static void print_field(const char *name, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	CLEANUP(free_scoped) char *text = string_format_list(format, arguments);
	CLEANUP(free_scoped) char *escaped = string_escape(text);

	va_end(arguments);
	if (*text)
		printf(FIELD_NAME "%s\n", name, escaped);
}

static void print_duration(const char *name, int64_t duration)
{
	if (duration)
		print_field(name, "%s", duration_format(duration).text);
}

static void print_time(const char *name, int64_t time)
{
	int64_t ahead = time - clock_wall();

	if (time)
		print_field(name, ahead > 0 ? "%s (in %s)" : "%s (%s ago)", time_format(time).text,
			    duration_format(imaxabs(ahead)).text);
}

static void print_state(const struct vixc_status *job)
{
	const char *colour = terminal_takes_colour(STDOUT_FILENO) ? state_colour(job->state) : NULL;

	print_field("Job", "%" PRIu64 " (%s)", job->id, vixc_verb_name(job->verb).text);
	printf(FIELD_NAME "%s%s%s\n", "State", colour ? colour : "",
	       vixc_state_name(job->state).text, colour ? COLOUR_RESET : "");
	print_field("Why", "%s", job->reason);
	print_field("Error", "%s%s", job->error, error_advice(job));
	if (job->last_attempt)
		print_field("Progress", "%s", job->last_attempt->progress);
}

static void print_work(const struct vixc_status *job)
{
	const struct vixc_options *options = &job->options;
	CLEANUP(free_scoped) char *command = describe_words(job->arguments);
	CLEANUP(free_scoped) char *variables = describe_words(job->variables);
	CLEANUP(free_scoped) char *needs = describe_needs(options);
	CLEANUP(free_scoped) char *items = describe_items(job->last_attempt);

	print_field("Command", "%s", command);
	print_field("Directory", "%s", job->directory);
	print_field("Variables", "%s", variables);
	print_field("Handler", "%s", job->handler);
	print_field("Label", "%s", options->label);
	print_field("Key", "%s%s%s", options->key, options->replace ? " (replace)" : "",
		    options->once ? " (once)" : "");
	print_field("Queue", "%s", job->queue);
	if (options->priority != VIXC_PRIORITY_NORMAL)
		print_field("Priority", "%s", priority_name(options->priority));
	if (options->slots > 1)
		print_field("Slots", "%" PRIu32, options->slots);
	if (options->memory > 0)
		print_field("Memory", "at most %s", size_format(options->memory).text);
	print_field("Needs", "%s", needs);
	print_field("Items", "%s", items);
	if (job->last_attempt && job->last_attempt->memory > 0)
		print_field("Using", "%s of memory", size_format(job->last_attempt->memory).text);
}

static void print_schedule(const struct vixc_options *options)
{
	CLEANUP(free_scoped) char *after = id_word_of(options->after, options->after_count);
	CLEANUP(free_scoped)
	char *after_any = id_word_of(options->after_any, options->after_any_count);
	CLEANUP(free_scoped) char *codes = describe_fatal_codes(options);

	print_field("After", "%s", after);
	print_field("After any", "%s", after_any);
	print_duration("Timeout", options->timeout);
	print_duration("Every", options->every);
	print_field("Cron", "%s", options->cron);
	print_field("Zone", "%s", options->zone);
	if (options->retries > 0)
		print_field("Retries", "%" PRIu32, options->retries);
	print_duration("Backoff", options->backoff);
	print_field("Not after", "%s%s", *codes ? "exit code " : "", codes);
}

static void print_times(const struct vixc_status *job)
{
	print_time("Submitted", job->submitted_at);
	print_time("Due", job->due_at);
	print_time("Deadline", job->options.deadline);
	print_time("Started", job->started_at);
	print_time("Finished", job->finished_at);
	if (job->logs_removed)
		print_field("Logs", "removed, to stay within max-log-total");
}

static void fill_row(struct libscols_line *row, const struct vixc_attempt *attempt)
{
	row_set(row, TRY, "%" PRIu32, attempt->number);
	row_set(row, STATE, "%s", vixc_state_name(attempt->state).text);
	row_colour(row, STATE, state_colour(attempt->state));
	row_set(row, EXIT, "%s", describe_ending(attempt).text);
	if (attempt->started_at) {
		row_set(row, START, "%s", time_format(attempt->started_at).text);
		row_set(row, TIME, "%s",
			duration_format(attempt_duration(attempt, clock_wall())).text);
	}
	if (attempt->peak_memory > 0) {
		row_set(row, CPU, "%s",
			duration_format(attempt->user_time + attempt->system_time).text);
		row_set(row, MEMORY, "%s", size_format(attempt->peak_memory).text);
	}
	if (attempt->stored_bytes > 0)
		row_set(row, OUTPUT, "%s", size_format(attempt->stored_bytes).text);
}

static void print_remarks(const struct vixc_attempt *attempt, bool error_is_shown)
{
	CLEANUP(free_scoped) char *name = string_format("Try %" PRIu32, attempt->number);

	if (attempt->process_id)
		print_field("Pid", "%" PRIu32, attempt->process_id);
	if (!error_is_shown && !attempt->signal)
		print_field(name, "%s", attempt->error);
	print_field(name, "%s", attempt->note);
	if (attempt->fatal)
		print_field(name, "this failure is never retried");
	if (attempt->unconfirmed && !*attempt->note)
		print_field(name, "some process may have survived");
	if (attempt->missing_bytes > 0)
		print_field(name, "%s of output is missing: it " MISSING_OUTPUT_CAUSES,
			    size_format(attempt->missing_bytes).text);
}

static void print_attempts(const struct vixc_status *job)
{
	SCOPED_TABLE *table = table_new(columns, ARRAY_LENGTH(columns));

	for (size_t index = 0; index < job->attempts_listed; index++) {
		const struct vixc_attempt *attempt = &job->attempts[index];

		print_remarks(attempt, index + 1 == job->attempts_listed && *job->error);
		fill_row(table_add_row(table), attempt);
	}
	if (job->attempts_listed > 0)
		putchar('\n');
	table_print(table, stdout);
}

static int print_payload(struct vixc_client *client)
{
	uint64_t id;
	int code = single_id_or_newest(client, &jobs, &id);

	if (code != 0)
		return code;

	SCOPED_REPLY *reply = ask(vixc_get_payload(client, id));

	return report_error(reply) ?: write_payload(reply);
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	if (as_payload)
		return as_json ? fail("--json and --payload each say what to print; give one")
			       : print_payload(client);

	uint64_t id;
	int code = single_id(&jobs, &id);

	if (code != 0)
		return code;

	SCOPED_REPLY *reply = ask(vixc_show(client, id));

	if (reply->error.code != VIXC_OK)
		return report_error(reply);
	if (as_json) {
		json_print_line(json_job(reply->status));
		return 0;
	}
	print_state(reply->status);
	print_work(reply->status);
	print_schedule(&reply->status->options);
	print_times(reply->status);
	print_attempts(reply->status);
	return 0;
}

const struct verb verb_show = {
	.name = "show",
	.usage = "[--json | --payload] [ID]",
	.summary = "Show a job, or the newest: why it waits, and each attempt",
	.known_as = "info inspect describe",
	.options =
		(const struct verb_option[]){
			{"json", 'j', NULL, &as_json, "as one object"},
			{"payload", 0, NULL, &as_payload, "only its input, byte for byte"},
			{0},
		},
	.operand = &value_ids,
	.operand_target = &jobs,
	.only_prints = true,
	.run = run,
};
