#include "client/vixctl/pattern.h"

#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"
#include "client/vixctl/shell_scanner.h"

/* The item is a variable's value in every context, and so is never run. */
static const char *item_reference(enum shell_context context)
{
	switch (context) {
	case SHELL_DOUBLE_QUOTES:
	case SHELL_HERE_DOCUMENT:
		return "${1}";
	case SHELL_SINGLE_QUOTES:
		return "'\"$1\"'";
	default:
		return "\"$1\"";
	}
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool is_literal(enum shell_context context)
{
	return context == SHELL_ESCAPED || context == SHELL_COMMENT ||
	       context == SHELL_SINGLE_QUOTES || context == SHELL_QUOTED_HERE_DOCUMENT;
}

/* In single quotes it is not the shell's: awk has a $1 too. */
static bool expands_item(const char *text, enum shell_context context)
{
	return !is_literal(context) &&
	       (starts_with(text, "$1") || starts_with(text, "${1") || starts_with(text, "$@") ||
		starts_with(text, "$*") || starts_with(text, "${@"));
}

/* Returns whether the text refers to the item at all. */
static bool print_with_references(FILE *stream, const char *text,
				  const enum shell_context *contexts)
{
	bool refers = false;

	for (size_t at = 0; text[at]; at++)
		if (starts_with(text + at, PLACEHOLDER) && contexts[at] != SHELL_ESCAPED) {
			fputs(item_reference(contexts[at++]), stream);
			refers = true;
		} else {
			fputc(text[at], stream);
			refers |= expands_item(text + at, contexts[at]);
		}
	return refers;
}

char *pattern_shell_text(const char *text)
{
	struct problem ignored;
	CLEANUP(free_scoped) enum shell_context *contexts = must(shell_scan(text, &ignored));
	struct string_builder builder;
	size_t length = strlen(text);
	bool refers = print_with_references(string_begin(&builder), text, contexts);
	char *script = string_end(&builder);

	if (refers)
		return script;
	free(script);
	/* After a separator, the item would be a command of its own. */
	while (length > 0 && strchr(" \t\n;&|", text[length - 1]))
		length--;
	return string_format("%.*s%s \"$1\"", (int)length, text, length > 0 ? "" : ":");
}

void pattern_open(struct pattern *pattern, const struct vixc_job *job, bool is_shell)
{
	*pattern = (struct pattern){.job = job, .appends_item = true};
	if (is_shell) {
		pattern->shell_text = pattern_shell_text(job->arguments[2]);
		return;
	}
	for (const char *const *word = job->arguments; word && *word; word++)
		if (strstr(*word, PLACEHOLDER))
			pattern->appends_item = false;
}

void pattern_close(struct pattern *pattern)
{
	free(pattern->shell_text);
}

/* NULL stays NULL. */
static char *substitute(const char *text, const char *item)
{
	size_t size = 1;

	if (!text)
		return NULL;
	for (const char *mark = text; (mark = strstr(mark, PLACEHOLDER)); mark++)
		size += strlen(item);

	char *result = must(malloc(size + strlen(text))), *end = result;

	for (const char *mark; (mark = strstr(text, PLACEHOLDER));
	     text = mark + strlen(PLACEHOLDER))
		end = stpcpy(mempcpy(end, text, (size_t)(mark - text)), item);
	memcpy(end, text, strlen(text) + 1);
	return result;
}

static void free_list(char **list)
{
	for (char **text = list; *text; text++)
		free(*text);
	free(list);
}

DEFINE_CLEANUP(char **, free_list)

/* Of a list that ends with NULL, or of none. */
static char **substitute_list(const char *const *list, const char *item, bool appends_item)
{
	size_t count = 0;

	while (list && list[count])
		count++;

	char **result = must(calloc(count + 2, sizeof(*result)));

	for (size_t index = 0; index < count; index++)
		result[index] = substitute(list[index], item);
	result[count] = appends_item ? must(strdup(item)) : NULL;
	return result;
}

static struct vixc_future *post_call(struct vixc_client *client, struct vixc_job job,
				     const char *item)
{
	CLEANUP(free_scoped) char *filled = substitute(job.payload.data, item);
	const char *payload = filled ? filled : item;

	job.payload = (struct vixc_bytes){payload, strlen(payload)};
	return vixc_post(client, &job);
}

static struct vixc_future *post_shell(const struct pattern *pattern, struct vixc_client *client,
				      struct vixc_job job, const char *item)
{
	const char *arguments[] = {job.arguments[0], "-c", pattern->shell_text, "sh", item, NULL};

	job.arguments = arguments;
	return vixc_post(client, &job);
}

static struct vixc_future *post_command(const struct pattern *pattern, struct vixc_client *client,
					struct vixc_job job, const char *item)
{
	CLEANUP(free_list_scoped)
	char **arguments = substitute_list(job.arguments, item, pattern->appends_item);

	job.arguments = (const char *const *)arguments;
	return vixc_post(client, &job);
}

struct vixc_future *pattern_post(const struct pattern *pattern, struct vixc_client *client,
				 const char *item)
{
	struct vixc_job job = *pattern->job;
	struct vixc_options options = *job.options;
	CLEANUP(free_scoped) char *label = substitute(options.label, item);
	CLEANUP(free_scoped) char *key = substitute(options.key, item);
	CLEANUP(free_scoped) char *directory = substitute(job.directory, item);

	options.label = label;
	options.key = key;
	job.options = &options;
	job.directory = directory;
	if (job.handler)
		return post_call(client, job, item);

	CLEANUP(free_list_scoped) char **variables = substitute_list(job.variables, item, false);

	job.variables = (const char *const *)variables;
	if (pattern->shell_text)
		return post_shell(pattern, client, job, item);
	return post_command(pattern, client, job, item);
}
