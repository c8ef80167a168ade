#include "client/vixctl/describe.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/text.h"
#include "client/vixctl/id_word.h"
#include "client/vixctl/output.h"
#include "proto/limits.h"

char *describe_words(const char *const *words)
{
	struct string_builder builder;
	FILE *stream = string_begin(&builder);

	for (const char *const *word = words; *word; word++) {
		if (word != words)
			fputc(' ', stream);
		text_print_quoted(stream, *word, strlen(*word));
	}
	return string_end(&builder);
}

char *describe_work(const struct vixc_status *status)
{
	if (*status->handler)
		return string_format("call %s", status->handler);

	char *command = describe_words(status->arguments);

	if (strncmp(command, "/bin/sh -c ", strlen("/bin/sh -c ")) == 0)
		memmove(command, command + strlen("/bin/"), strlen(command) - strlen("/bin/") + 1);
	return command;
}

static const char *outcome_verb(enum vixc_state state)
{
	switch (state) {
	case VIXC_STATE_COMPLETED:
		return "completed";
	case VIXC_STATE_TIMED_OUT:
		return "timed out";
	case VIXC_STATE_CANCELLED:
		return "was cancelled";
	case VIXC_STATE_SKIPPED:
		return "was skipped";
	case VIXC_STATE_INTERRUPTED:
		return "was interrupted";
	default:
		return "failed";
	}
}

const char *error_advice(const struct vixc_status *status)
{
	const char *const *words = status->arguments;
	const bool is_text = !*status->handler && words[0] && !words[1] && strchr(words[0], ' ');

	return is_text && strstr(status->error, "' was not found") ? "; for shell text use --shell"
								   : "";
}

char *describe_outcome(const struct vixc_status *status)
{
	const struct vixc_attempt *attempt = status->last_attempt;

	if (status->state == VIXC_STATE_FAILED && attempt) {
		/* A kill for memory has more to say. */
		if (attempt->signal && !(attempt->signal == SIGKILL && status->options.memory > 0))
			return string_format("was killed by %s", describe_ending(attempt).text);
		if (attempt->exit_code > 0 && !*attempt->error)
			return string_format("failed with exit code %d", attempt->exit_code);
	}

	const char *verb = outcome_verb(status->state);
	const char *said = strstr(status->error, verb);

	if (said && said == status->error + strlen("it "))
		return string_format("%s", said); /* not "was cancelled: it was cancelled by ..." */
	return string_format("%s%s%s%s", verb, *status->error ? ": " : "", status->error,
			     error_advice(status));
}

char *describe_fatal_codes(const struct vixc_options *options)
{
	uint64_t codes[MAX_EXIT_CODE];
	const size_t count = MIN(options->no_retry_on_count, ARRAY_LENGTH(codes));

	for (size_t index = 0; index < count; index++)
		codes[index] = options->no_retry_on[index];
	return id_word_of(codes, count);
}

struct vixc_name describe_ending(const struct vixc_attempt *attempt)
{
	struct vixc_name ending = {""};
	const char *name = attempt ? sigabbrev_np(attempt->signal) : NULL;

	if (attempt && attempt->signal && name)
		snprintf(ending.text, sizeof(ending.text), "SIG%s", name);
	else if (attempt && attempt->signal)
		snprintf(ending.text, sizeof(ending.text), "SIG%d", attempt->signal);
	else if (attempt && attempt->exit_code >= 0)
		snprintf(ending.text, sizeof(ending.text), "%d", attempt->exit_code);
	return ending;
}

int64_t attempt_duration(const struct vixc_attempt *attempt, int64_t now)
{
	return (attempt->state == VIXC_STATE_RUNNING ? now : attempt->finished_at) -
	       attempt->started_at;
}

const char *state_colour(enum vixc_state state)
{
	switch (state) {
	case VIXC_STATE_RUNNING:
		return "\033[1;36m";
	case VIXC_STATE_COMPLETED:
		return "\033[32m";
	case VIXC_STATE_FAILED:
	case VIXC_STATE_TIMED_OUT:
	case VIXC_STATE_INTERRUPTED:
		return "\033[31m";
	case VIXC_STATE_CANCELLED:
	case VIXC_STATE_SKIPPED:
		return "\033[33m";
	default:
		return NULL;
	}
}
