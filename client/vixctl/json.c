#include "client/vixctl/json.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/id_word.h"
#include "client/vixctl/output.h"
#include "client/vixctl/resources.h"
#include "client/vixctl/times.h"
#include "client/vixctl/values.h"

json_t *json_text(const char *text)
{
	json_t *string = *text ? json_string(text) : json_null();

	if (string)
		return string;

	CLEANUP(free_scoped) char *escaped = string_escape(text);

	return json_string(escaped);
}

json_t *json_time(int64_t time)
{
	return time ? json_string(time_format_rfc3339(time).text) : json_null();
}

json_t *json_count(uint64_t count)
{
	return count ? json_integer((json_int_t)count) : json_null();
}

json_t *json_seconds(int64_t duration)
{
	return duration ? json_real((double)duration / (double)SECOND) : json_null();
}

void json_set(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new_nocheck(object, key, value) < 0)
		must(NULL);
}

void json_append(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value) < 0)
		must(NULL);
}

static void set_attempt(json_t *job, const struct vixc_attempt *attempt)
{
	static const struct vixc_attempt none = {.exit_code = -1, .note = "", .progress = ""};
	CLEANUP(free_scoped) char *items = describe_items(attempt);

	if (!attempt)
		attempt = &none;
	json_set(job, "pid", json_count(attempt->process_id));
	json_set(job, "last_state",
		 json_text(attempt->state ? vixc_state_name(attempt->state).text : ""));
	json_set(job, "exit_code",
		 attempt->exit_code < 0 ? json_null() : json_integer(attempt->exit_code));
	json_set(job, "signal", json_count((uint64_t)attempt->signal));
	json_set(job, "cpu_seconds", json_seconds(attempt->user_time + attempt->system_time));
	json_set(job, "memory_bytes", json_count(attempt->memory));
	json_set(job, "peak_memory_bytes", json_count(attempt->peak_memory));
	json_set(job, "missing_output_bytes", json_count(attempt->missing_bytes));
	json_set(job, "items", json_text(items));
	json_set(job, "note", json_text(attempt->note));
	json_set(job, "progress", json_text(attempt->progress));
}

static void set_options(json_t *job, const struct vixc_options *options)
{
	CLEANUP(free_scoped) char *after = id_word_of(options->after, options->after_count);
	CLEANUP(free_scoped)
	char *after_any = id_word_of(options->after_any, options->after_any_count);
	CLEANUP(free_scoped) char *codes = describe_fatal_codes(options);
	CLEANUP(free_scoped) char *needs = describe_needs(options);

	json_set(job, "slots", json_count(MAX(options->slots, 1)));
	json_set(job, "memory_limit_bytes", json_count(options->memory));
	json_set(job, "needs", json_text(needs));
	json_set(job, "after", json_text(after));
	json_set(job, "after_any", json_text(after_any));
	json_set(job, "hold", json_boolean(options->hold));
	json_set(job, "timeout_seconds", json_seconds(options->timeout));
	json_set(job, "deadline", json_time(options->deadline));
	json_set(job, "delay_seconds", json_seconds(options->delay));
	json_set(job, "at", json_time(options->at));
	json_set(job, "every_seconds", json_seconds(options->every));
	json_set(job, "cron", json_text(options->cron));
	json_set(job, "zone", json_text(options->zone));
	json_set(job, "retries", json_integer(options->retries));
	json_set(job, "backoff_seconds", json_seconds(options->backoff));
	json_set(job, "no_retry_on", json_text(codes));
	json_set(job, "allow_after_stop", json_boolean(options->allow_after_stop));
}

json_t *json_job(const struct vixc_status *status)
{
	CLEANUP(free_scoped) char *command = describe_words(status->arguments);
	CLEANUP(free_scoped) char *variables = describe_words(status->variables);
	json_t *job = must(json_object());

	json_set(job, "id", json_count(status->id));
	json_set(job, "state", json_text(vixc_state_name(status->state).text));
	json_set(job, "verb", json_text(vixc_verb_name(status->verb).text));
	json_set(job, "queue", json_text(status->queue));
	json_set(job, "priority", json_text(priority_name(status->options.priority)));
	json_set(job, "label", json_text(status->options.label));
	json_set(job, "key", json_text(status->options.key));
	json_set(job, "replace", json_boolean(status->options.replace));
	json_set(job, "once", json_boolean(status->options.once));
	json_set(job, "command", json_text(command));
	json_set(job, "directory", json_text(status->directory));
	json_set(job, "variables", json_text(variables));
	json_set(job, "handler", json_text(status->handler));
	set_options(job, &status->options);
	json_set(job, "attempts", json_integer(status->attempt_count));
	set_attempt(job, status->last_attempt);
	json_set(job, "error", json_text(status->error));
	json_set(job, "reason", json_text(status->reason));
	json_set(job, "submitted_at", json_time(status->submitted_at));
	json_set(job, "due_at", json_time(status->due_at));
	json_set(job, "started_at", json_time(status->started_at));
	json_set(job, "finished_at", json_time(status->finished_at));
	return job;
}

void json_set_figures(json_t *object, const struct figure *figures, const void *structure)
{
	for (const struct figure *figure = figures; figure->name; figure++)
		json_set(object, figure->name,
			 json_integer((json_int_t)figure_value(figure, structure)));
}

json_t *json_queue(const struct vixc_queue *queue)
{
	CLEANUP(free_scoped) char *launcher = describe_words(queue->launcher);
	json_t *object = json_pack("{so so sb}", "name", json_text(queue->name), "slots",
				   json_count(queue->slots), "paused", queue->paused);

	json_set_figures(object, queue_figures, queue);
	json_set(object, "slots_taken", json_integer((json_int_t)queue->slots_taken));
	json_set(object, "start_interval_seconds", json_seconds(queue->start_interval));
	json_set(object, "launcher", json_text(launcher));
	return object;
}

json_t *json_worker(const struct vixc_worker *worker)
{
	json_t *object = json_pack("{so so}", "name", json_text(worker->name), "error",
				   json_text(worker->error));

	json_set_figures(object, worker_figures, worker);
	return object;
}

/* JSON itself escapes only the ASCII controls, and a terminal obeys others too. */
void json_print_line(json_t *value)
{
	const size_t flags = JSON_COMPACT | JSON_REAL_PRECISION(12);
	CLEANUP(free_scoped) char *line = must(json_dumps(value, flags));

	if (text_is_printable(line, strlen(line)))
		fputs(line, stdout);
	else
		json_dumpf(value, stdout, flags | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(value);
}
