#include "jobs/requests/validate.h"

#include "base/cron.h"
#include "base/units.h"
#include "base/zone_name.h"
#include "jobs/model/job.h"
#include "proto/attributes.h"
#include "proto/bytes.h"
#include "proto/descriptors.h"

#define SHORTEST_PERIOD MILLISECOND

static bool check_size(const char *what, size_t size, size_t limit, struct refusal *refusal)
{
	return size <= limit ||
	       refusal_set(refusal, ERROR_CODE(LIMIT),
			   "%s is %zu, and the limit is %zu; make it less", what, size, limit);
}

static bool is_assignment(ProtobufCBinaryData entry)
{
	return entry.len > 0 && entry.data[0] != '=' && memchr(entry.data, '=', entry.len) &&
	       !bytes_contain_nul(entry);
}

static bool check_inheritance(const Vix__Command *command, struct refusal *refusal)
{
	struct attributes attributes;
	struct problem problem;

	if (command->umask > 0777)
		return refusal_invalid(refusal, "the umask must be at most 0777");
	if ((command->attributes &&
	     !attributes_decode(&attributes, command->attributes, &problem)) ||
	    !command_check_descriptors(command, &problem))
		return refusal_invalid(refusal, "%s", problem.text);
	return true;
}

static bool check_command(const Vix__Command *command, struct refusal *refusal)
{
	const ProtobufCBinaryData directory = command->directory;
	const ProtobufCBinaryData environment = command->environment;
	size_t size = directory.len + environment.len;

	if (command->n_arguments == 0 || command->arguments[0].len == 0)
		return refusal_invalid(refusal, "the command is empty; name a program");
	for (size_t i = 0; i < command->n_arguments; i++) {
		if (bytes_contain_nul(command->arguments[i]))
			return refusal_invalid(refusal, "argument %zu holds a NUL; leave that out",
					       i);
		size += command->arguments[i].len + 1;
	}
	for (size_t i = 0; i < command->n_variables; i++) {
		if (!is_assignment(command->variables[i]))
			return refusal_invalid(refusal, "variable %zu must be NAME=VALUE", i + 1);
		size += command->variables[i].len + 1;
	}
	if (directory.len > 0 && (directory.data[0] != '/' || bytes_contain_nul(directory)))
		return refusal_invalid(refusal, "the directory must be an absolute path");
	if (environment.len > 0 && environment.data[environment.len - 1] != '\0')
		return refusal_invalid(refusal, "each entry of the environment must end in a NUL");
	return check_inheritance(command, refusal) &&
	       check_size("the size of the command and its environment", size, MAX_COMMAND_SIZE,
			  refusal);
}

static bool check_times(const Vix__Options *options, struct refusal *refusal)
{
	const struct {
		const char *name;
		int64_t value;
	} durations[] = {
		{"timeout", options->timeout},
		{"delay", options->delay},
		{"every", options->every},
		{"backoff", options->backoff},
	};

	for (size_t i = 0; i < ARRAY_LENGTH(durations); i++)
		if (durations[i].value < 0 || durations[i].value > LONGEST_DURATION)
			return refusal_invalid(refusal, "--%s must be from zero to 100 years",
					       durations[i].name);
	if (options->at < 0 || options->deadline < 0)
		return refusal_invalid(refusal, "--at and --deadline must be after 1970");
	if (options->every && options->every < SHORTEST_PERIOD)
		return refusal_invalid(refusal, "--every must be a millisecond or more");
	if (options->at && options->delay)
		return refusal_invalid(refusal, "--at and --delay conflict; give one of them");

	const int64_t due_at = options->delay ? clock_wall() + options->delay : options->at;

	if (options->deadline && options->deadline <= due_at)
		return refusal_invalid(refusal,
				       "the deadline comes before the job is due; move it");
	return true;
}

/* What they say is for check_calendar, since only the loop can read zones. */
static bool check_calendar_form(const Vix__Options *options, struct refusal *refusal)
{
	if (options->every && options->cron.len > 0)
		return refusal_invalid(refusal, "--every and --cron conflict; give one of them");
	if (options->zone.len > 0 && options->cron.len == 0)
		return refusal_invalid(refusal, "--zone needs --cron; add that");
	if (bytes_contain_nul(options->cron) || bytes_contain_nul(options->zone))
		return refusal_invalid(refusal, "--cron or --zone holds a NUL; leave that out");
	return check_size("the size of --cron", options->cron.len, MAX_CRON_SIZE, refusal) &&
	       check_size("the size of --zone", options->zone.len, MAX_ZONE_NAME_SIZE, refusal);
}

static bool check_retries(const Vix__Options *options, struct refusal *refusal)
{
	if ((options->backoff || options->n_no_retry_on > 0) && !options->retries)
		return refusal_invalid(refusal, "--%s needs --retries; add that",
				       options->backoff ? "backoff" : "no-retry-on");
	for (size_t i = 0; i < options->n_no_retry_on; i++)
		if (options->no_retry_on[i] == 0 || options->no_retry_on[i] > MAX_EXIT_CODE)
			return refusal_invalid(refusal,
					       "--no-retry-on takes exit codes from 1 to %d",
					       MAX_EXIT_CODE);
	return check_size("the number of exit codes", options->n_no_retry_on, MAX_EXIT_CODE,
			  refusal) &&
	       check_size("the number of retries", options->retries, MAX_RETRIES, refusal);
}

static bool check_options(const Vix__Options *options, struct refusal *refusal)
{
	if (options->priority < LOWEST_PRIORITY || options->priority > HIGHEST_PRIORITY)
		return refusal_invalid(refusal, "the priority must be from %d to %d",
				       LOWEST_PRIORITY, HIGHEST_PRIORITY);
	if ((options->replace || options->once) && options->key.len == 0)
		return refusal_invalid(refusal, "--%s needs --key; add that",
				       options->once ? "once" : "replace");
	if (options->replace && options->once)
		return refusal_invalid(refusal, "--replace and --once conflict; give one of them");
	return check_times(options, refusal) && check_calendar_form(options, refusal) &&
	       check_retries(options, refusal) &&
	       check_size("the label's size", options->label.len, MAX_LABEL_SIZE, refusal) &&
	       check_size("the key's size", options->key.len, MAX_LABEL_SIZE, refusal) &&
	       check_size("the number of needs", options->n_needs, MAX_NEEDS, refusal) &&
	       check_size("the number of slots", options->slots, MAX_SLOTS, refusal) &&
	       check_size("the number of dependencies", options_needed_count(options),
			  MAX_DEPENDENCIES, refusal);
}

static bool check_verb(Vix__Verb verb, const Vix__Job *job, struct refusal *refusal)
{
	const bool descriptors = job->command && job->command->descriptors;
	const Vix__Options *options = job->options;

	if (verb != VERB(SUBMIT))
		return !descriptors ||
		       refusal_invalid(refusal,
				       "only 'submit' can pass descriptors; leave them out");
	if (options && (options_are_periodic(options) || options->key.len > 0))
		return refusal_invalid(refusal, "'submit' cannot take --%s; use 'post' or 'handle'",
				       options->key.len > 0 ? "key" : "every or --cron");
	if (descriptors && options && options->retries)
		return refusal_invalid(refusal, "'submit' cannot retry a command that has the "
						"caller's input and output; use 'handle'");
	if (descriptors && job->payload.len > 0)
		return refusal_invalid(refusal,
				       "standard input is given twice; pass descriptors or "
				       "a payload");
	return true;
}

bool validate_job(Vix__Verb verb, const Vix__Job *job, struct refusal *refusal)
{
	if ((job->command != NULL) == (job->handler.len > 0))
		return refusal_invalid(refusal, "a job is either a command or a call; give one");
	if (!job->command && job->options && job->options->memory)
		return refusal_invalid(
			refusal,
			"a call has no process of its own for --memory to limit; leave that out");
	if (!job->command && job->options && job->options->n_no_retry_on > 0)
		return refusal_invalid(refusal, "a call has no exit code for --no-retry-on; have "
						"its handler fail it as fatal");
	return check_size("the payload's size", job->payload.len, MAX_PAYLOAD_SIZE, refusal) &&
	       (!job->command || check_command(job->command, refusal)) &&
	       (!job->options || check_options(job->options, refusal)) &&
	       check_verb(verb, job, refusal);
}
