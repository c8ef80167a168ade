/*
 * What the shells' completion scripts run: `vixctl complete -- WORD...`, with the words after the
 * program's name, of which the last is being typed. Each line of the answer is a candidate, perhaps
 * with a tab and a description, and the shell picks those that fit. Or the one line leaves it to
 * the shell: ":files", ":directories", or ":command N" for a command that begins at word N.
 */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/job.h"
#include "client/vixctl/map/rows.h"
#include "client/vixctl/options.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"

#define PATIENCE SECOND

enum {
	OFFERED_JOBS = 40
};

static void offer(const char *word, const char *description)
{
	CLEANUP(free_scoped) char *escaped = string_escape(description);

	if (text_is_printable(word, strlen(word)))
		printf("%s%s%s\n", word, *escaped ? "\t" : "", escaped);
}

static void offer_verbs(void)
{
	for (const struct verb *const *verb = verbs; *verb; verb++)
		if ((*verb)->summary)
			offer((*verb)->name, (*verb)->summary);
}

static void offer_options(const struct option_set *options)
{
	for (size_t index = 0; index < options->count; index++)
		printf("--%s\t%s\n", options->items[index]->name, options->items[index]->help);
}

static void offer_job(const struct vixc_status *job)
{
	CLEANUP(free_scoped) char *id = string_format("%" PRIu64, job->id);
	CLEANUP(free_scoped) char *work = describe_work(job);
	CLEANUP(free_scoped)
	char *description = string_format("%-11s %.100s", vixc_state_name(job->state).text,
					  *job->options.label ? job->options.label : work);

	offer(id, description);
}

/* Without a daemon there is nothing to offer, and nothing to say. */
static void offer_reply(struct vixc_future *future)
{
	SCOPED_REPLY *reply = vixc_await(future, PATIENCE);

	for (size_t index = 0; reply->queues && index < reply->queues->count; index++)
		offer(reply->queues->items[index].name, "");
	for (size_t index = 0; reply->handlers && index < reply->handlers->count; index++)
		offer(reply->handlers->items[index].name,
		      reply->handlers->items[index].description);
	for (size_t index = 0; reply->page && index < reply->page->count; index++)
		offer_job(&reply->page->jobs[index]);
}

/* The first is memory, which has an option of its own. */
static void offer_resources(struct vixc_client *client)
{
	SCOPED_REPLY *reply = vixc_await(vixc_get_queues(client), PATIENCE);

	for (size_t index = 1; reply->queues && index < reply->queues->resource_count; index++)
		offer(reply->queues->resources[index].name, "");
}

static void offer_jobs(struct vixc_client *client, unsigned states, bool latest)
{
	const struct vixc_filter filter = {
		.states = states, .limit = OFFERED_JOBS, .latest = latest};

	if (states)
		offer_reply(vixc_list(client, &filter));
}

static void offer_values(const struct value_type *type)
{
	struct vixc_client *client = must(vixc_open(&common_options.config));

	switch (type->completion) {
	case COMPLETE_NOTHING:
		break;
	case COMPLETE_CHOICES:
		for (int index = 0; *type->choice(index).text; index++)
			puts(type->choice(index).text);
		break;
	case COMPLETE_FILES:
		puts(":files");
		break;
	case COMPLETE_DIRECTORIES:
		puts(":directories");
		break;
	case COMPLETE_VERBS:
		offer_verbs();
		break;
	case COMPLETE_QUEUES:
		offer_reply(vixc_get_queues(client));
		break;
	case COMPLETE_RESOURCES:
		offer_resources(client);
		break;
	case COMPLETE_HANDLERS:
		offer_reply(vixc_get_handlers(client));
		break;
	case COMPLETE_JOBS:
		offer_jobs(client, type->job_states & UNFINISHED_STATES, false);
		offer_jobs(client, type->job_states & FINAL_STATES, true);
		break;
	}
	vixc_close(client);
}

/* The option of "--name", "--name=value" or "-n". */
static const struct verb_option *find_option(const struct option_set *options, const char *word)
{
	size_t length = strcspn(word, "=");

	for (size_t index = 0; *word == '-' && length > 1 && index < options->count; index++) {
		const struct verb_option *option = options->items[index];

		if (word[1] == '-' ? strlen(option->name) == length - 2 &&
					     strncmp(option->name, word + 2, length - 2) == 0
				   : length == 2 && option->letter == word[1])
			return option;
	}
	return NULL;
}

struct position {
	const struct verb *verb;
	struct option_set options;
	const struct verb_option *needs_value;
	bool past_options;
};

/* Options are applied, since they may name the daemon, or make a command needless. */
static void pass_option(struct position *position, const char *word)
{
	const struct verb_option *option = position->needs_value;
	const char *value = word;
	struct problem ignored;

	if (!option) {
		option = find_option(&position->options, word);
		value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
		position->past_options = strcmp(word, "--") == 0;
	}
	position->needs_value = option && option->type && !value ? option : NULL;
	if (option && !option->type)
		*(bool *)option->target = true;
	else if (option && value)
		option->type->parse(value, option->target, &ignored);
}

static bool is_option(const struct position *position, const char *word)
{
	return position->needs_value || (*word == '-' && !position->past_options);
}

static void offer_option_or_value(const struct position *position, const char *word)
{
	const struct verb_option *option = position->needs_value;

	if (!option && strchr(word, '='))
		option = find_option(&position->options, word);
	if (option && option->type)
		offer_values(option->type);
	else
		offer_options(&position->options);
}

static int run(struct vixc_client *client UNUSED, char **words)
{
	struct position position = {.options = options_of(&verb_list)};
	struct problem ignored;

	for (char **word = words; *word; word++) {
		const struct verb *verb = position.verb;
		bool is_last = !word[1];

		if (is_option(&position, *word)) {
			if (is_last)
				offer_option_or_value(&position, *word);
			pass_option(&position, *word);
		} else if (verb && verb->starts_jobs && job_takes_command() &&
			   (!verb->operand || position.past_options)) {
			printf(":command %td\n", word - words + 1);
			break;
		} else if (verb == &verb_map && !is_last && strcmp(*word, LIST_MARK) == 0) {
			offer_values(&value_file);
			break;
		} else if (is_last) {
			if (!verb || verb->operand)
				offer_values(verb ? verb->operand : &value_verb);
		} else if (!verb) {
			position.verb = verb_find(*word, &ignored);
			if (!position.verb)
				break;
			position.options = options_of(position.verb);
		}
	}
	return 0;
}

const struct verb verb_complete = {
	.name = "complete",
	.usage = "-- WORD...",
	.only_prints = true,
	.run = run,
};
