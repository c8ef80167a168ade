/* Options are merged by their descriptor, so a new one can be edited without a word here. */
#include "jobs/requests/merge.h"

#include <stdio.h>

#include "jobs/requests/validate.h"
#include "proto/bytes.h"
#include "proto/schema.h"

static const Vix__Options defaults = VIX__OPTIONS__INIT;

/* ---- Options, whatever their type ---- */

static void copy_option(Vix__Options *to, const Vix__Options *from,
			const ProtobufCFieldDescriptor *field)
{
	memcpy((char *)to + field->offset, (const char *)from + field->offset,
	       schema_member_size(field));
	if (field->label == PROTOBUF_C_LABEL_REPEATED)
		memcpy((char *)to + field->quantifier_offset,
		       (const char *)from + field->quantifier_offset, sizeof(size_t));
}

static bool is_set(const Vix__Options *options, const ProtobufCFieldDescriptor *field)
{
	Vix__Options alone = defaults;

	copy_option(&alone, options, field);
	return vix__options__get_packed_size(&alone) > 0;
}

bool merge_unsets(const Vix__Edit *edit, const char *option)
{
	for (size_t i = 0; i < edit->n_unset; i++)
		if (bytes_equal(edit->unset[i], bytes_of_text(option)))
			return true;
	return false;
}

bool merge_touches(const Vix__Edit *edit, const char *option)
{
	return merge_unsets(edit, option) ||
	       is_set(edit->job->options, protobuf_c_message_descriptor_get_field_by_name(
						  &vix__options__descriptor, option));
}

/* ---- The edit alone ---- */

static bool check_unset(ProtobufCBinaryData name, struct refusal *refusal)
{
	static const char *const fixed[] = {"replace", "once", "allow_after_stop", "report"};
	bool known = bytes_equal(name, bytes_of_text("payload"));

	for (size_t i = 0; i < vix__options__descriptor.n_fields; i++)
		known |= bytes_equal(name, bytes_of_text(vix__options__descriptor.fields[i].name));
	for (size_t i = 0; i < ARRAY_LENGTH(fixed); i++)
		known &= !bytes_equal(name, bytes_of_text(fixed[i]));
	if (known)
		return true;
	name.len = MIN(name.len, (size_t)MAX_NAME_SIZE);
	return refusal_invalid(refusal,
			       "there is no option '%.*s' to unset; name one, such as 'timeout'",
			       BYTES_FORMAT(name));
}

static bool changes_nothing(const Vix__Edit *edit)
{
	const Vix__Job *job = edit->job;

	return edit->n_unset == 0 && !edit->first && !edit->now && !edit->retry && !job->command &&
	       job->handler.len == 0 && job->payload.len == 0 &&
	       vix__options__get_packed_size(job->options) == 0;
}

static bool changes_inheritance(const Vix__Command *command)
{
	return command->environment.len > 0 || command->creation_mask_case || command->attributes ||
	       command->descriptors || command->n_other_descriptors > 0;
}

bool merge_check(const Vix__Edit *edit, struct refusal *refusal)
{
	const Vix__Options *options = edit->job->options;

	if (edit->n_unset > vix__options__descriptor.n_fields)
		return refusal_invalid(refusal, "that is too much to unset; name each option once");
	for (size_t i = 0; i < edit->n_unset; i++)
		if (!check_unset(edit->unset[i], refusal))
			return false;
	if (changes_nothing(edit))
		return refusal_invalid(refusal,
				       "nothing is to change; give an option or a command");
	if (options->replace || options->once || options->allow_after_stop || options->report)
		return refusal_invalid(refusal,
				       "--replace, --once and --allow-after-stop apply only "
				       "when a job is given; leave them out");
	if (edit->now && (options->at || options->delay))
		return refusal_invalid(refusal,
				       "--now, --at and --delay conflict; give one of them");
	if (edit->job->command && changes_inheritance(edit->job->command))
		return refusal_invalid(refusal,
				       "a command keeps what it has inherited; change only "
				       "its arguments, directory and variables");
	return true;
}

/* ---- The work ---- */

static bool sets_variable(const Vix__Command *command, ProtobufCBinaryData variable)
{
	const uint8_t *sign = memchr(variable.data, '=', variable.len);
	const size_t size = sign ? (size_t)(sign + 1 - variable.data) : variable.len;

	for (size_t i = 0; i < command->n_variables; i++)
		if (command->variables[i].len >= size &&
		    memcmp(command->variables[i].data, variable.data, size) == 0)
			return true;
	return false;
}

static bool merge_command(Vix__Command *command, const Vix__Command *given, struct arena *arena)
{
	ProtobufCBinaryData *variables =
		arena_zeroed(arena, command->n_variables + given->n_variables, sizeof(*variables));
	size_t count = 0;

	if (!variables)
		return false;
	for (size_t i = 0; i < command->n_variables; i++)
		if (!sets_variable(given, command->variables[i]))
			variables[count++] = command->variables[i];
	for (size_t i = 0; i < given->n_variables; i++)
		variables[count++] = given->variables[i];
	command->variables = variables;
	command->n_variables = count;
	if (given->n_arguments > 0) {
		command->arguments = given->arguments;
		command->n_arguments = given->n_arguments;
	}
	if (given->directory.len > 0)
		command->directory = given->directory;
	return true;
}

static bool merge_work(struct draft *draft, const Vix__Job *given, struct refusal *refusal)
{
	Vix__Job *job = draft->description;

	if (given->command && !job->command)
		return refusal_about(refusal, ERROR_CODE(INVALID_ARGUMENT), draft->id,
				     "is a call, and has no command; give a new job for one");
	if (given->handler.len > 0 && job->command)
		return refusal_about(refusal, ERROR_CODE(INVALID_ARGUMENT), draft->id,
				     "is a command, and has no handler; give a new job for a call");
	if (given->handler.len > 0)
		job->handler = given->handler;
	return !given->command || merge_command(job->command, given->command, draft->arena) ||
	       refusal_no_memory(refusal);
}

/* ---- Options and times ---- */

/* What is left of an option that has gone, or has been replaced by another, goes too. */
static void merge_options(Vix__Options *options, const Vix__Edit *edit)
{
	const Vix__Options *given = edit->job->options;

	if (given->at || given->delay || (edit->now && !options_are_periodic(options)))
		options->at = options->delay = 0;
	if (merge_touches(edit, "key"))
		options->replace = options->once = false;
	if (merge_unsets(edit, "retries") && !given->retries) {
		options->backoff = 0;
		options->n_no_retry_on = 0;
	}
	if (given->cron.len > 0)
		options->every = 0;
	else if (given->every || merge_unsets(edit, "cron"))
		options->cron.len = options->zone.len = 0;
	for (size_t i = 0; i < vix__options__descriptor.n_fields; i++)
		if (merge_touches(edit, vix__options__descriptor.fields[i].name))
			copy_option(options, given, &vix__options__descriptor.fields[i]);
	if (options->cron.len > 0 && options->zone.len == 0)
		options->zone = edit->default_zone;
}

/* A periodic job whose times change makes no more retries in this round. */
static void end_round(Vix__Progress *progress, const Vix__Edit *edit)
{
	static const char *const times[] = {"at", "delay", "every", "cron", "zone"};
	bool changes = edit->now;

	for (size_t i = 0; i < ARRAY_LENGTH(times); i++)
		changes |= merge_touches(edit, times[i]);
	if (!changes || !progress->next_round_at)
		return;
	progress->due_at = progress->next_round_at;
	progress->next_round_at = 0;
	progress->retries_used = 0;
}

/* For a job that had a calendar, whose due time says nothing of when it last ran. */
static int64_t first_tick(const Vix__Options *options, const Vix__Progress *progress, int64_t now)
{
	const Vix__Attempt *last = progress_last_attempt(progress);

	return MAX(MAX(options->at, now), last ? clock_add(last->started_at, options->every) : 0);
}

/* Returns whether the job's time has changed. */
static bool merge_times(struct draft *draft, const Vix__Edit *edit, const Vix__Options *old,
			int64_t now)
{
	const Vix__Options *given = edit->job->options;
	const Vix__Options *options = draft->description->options;
	Vix__Progress *progress = draft->progress;
	const int64_t was_due_at = progress->due_at;
	const bool time_has_gone = (old->at || old->delay) && !options->at && !options->delay;
	const bool periodic = options_are_periodic(options);

	end_round(progress, edit);
	if (given->delay)
		progress->due_at = clock_add(now, MAX(given->delay, 0));
	else if (options->cron.len > 0 &&
		 (given->at || merge_touches(edit, "cron") || merge_touches(edit, "zone")))
		progress->due_at = MAX(options->at, now);
	else if (given->at)
		progress->due_at = given->at;
	else if ((edit->now && !periodic) || time_has_gone || (options->every && !progress->due_at))
		progress->due_at = now;
	else if (old->cron.len > 0 && options->every > 0 && !edit->retry)
		progress->due_at = first_tick(options, progress, now);
	else if (old->every && options->every > 0 && progress->attempt_count > 0 && !edit->retry)
		progress->due_at = clock_add(progress->due_at - old->every, options->every);
	progress->extra_run =
		periodic && !given->at && !given->delay && (edit->now || progress->extra_run);
	return progress->due_at != was_due_at;
}

/* A deadline is compared with the time at which the job is due now, and only if either is new. */
static bool validate(const struct draft *draft, const Vix__Edit *edit, bool time_has_changed,
		     struct refusal *refusal)
{
	const bool has_started = draft->progress->attempt_count > 0 || draft->progress->revived;
	Vix__Options options = *draft->description->options;
	Vix__Job job = *draft->description;

	if (edit->job->options->deadline && has_started)
		return refusal_invalid(refusal, "it has had its first start or a retry, so no "
						"deadline applies; leave --deadline out");
	job.options = &options;
	job.payload = edit->job->payload;
	options.deadline = 0;
	if (!validate_job(draft->verb, &job, refusal))
		return false;
	if (has_started || !(time_has_changed || edit->job->options->deadline))
		return true;
	options.deadline = draft->description->options->deadline;
	options.delay = 0;
	options.at = draft->progress->due_at;
	return validate_job(draft->verb, &job, refusal);
}

static bool name_job(struct refusal *refusal, uint64_t id)
{
	char text[sizeof(refusal->text)];

	snprintf(text, sizeof(text), "is unchanged: %.*s", BYTES_FORMAT(refusal->error.message));
	return refusal_about(refusal, refusal->error.code, id, text);
}

bool merge_into(struct draft *draft, const Vix__Edit *edit, int64_t now, struct refusal *refusal)
{
	const Vix__Options old = *(draft->description->options ?: &defaults);
	Vix__Options *options = arena_copy(draft->arena, &old, sizeof(old));

	if (!options)
		return refusal_no_memory(refusal);
	draft->description->options = options;
	merge_options(options, edit);
	if (edit->first || merge_touches(edit, "priority"))
		draft->progress->first_at = edit->first ? now : 0;
	return merge_work(draft, edit->job, refusal) &&
	       (validate(draft, edit, merge_times(draft, edit, &old, now), refusal) ||
		name_job(refusal, draft->id));
}
