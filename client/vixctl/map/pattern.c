/* The strings of a filled job lie one after another in one buffer, which serves every row. */
#include "client/vixctl/map/pattern.h"

#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/map/script.h"
#include "client/vixctl/output.h"

#define WHOLE_ROW "{}"

/* Places among the templates: these, then the variables, then the arguments. */
enum {
	AT_LABEL,
	AT_KEY,
	AT_DIRECTORY,
	AT_PAYLOAD,
	AT_VARIABLES
};

struct pattern {
	const struct vixc_job *model;
	struct template *templates;
	size_t count;
	size_t first_argument;
	struct script script; /* if it has text, it follows the arguments */

	struct vixc_job job;
	struct vixc_options options;
	struct string_builder buffer;
	const char **strings;
};

static bool add_template(struct pattern *pattern, const char *text, size_t columns,
			 struct problem *problem)
{
	pattern->templates = must(
		reallocarray(pattern->templates, pattern->count + 1, sizeof(*pattern->templates)));
	return template_parse(&pattern->templates[pattern->count++], text, columns, NULL, problem);
}

static bool add_list(struct pattern *pattern, const char *const *list, size_t columns,
		     struct problem *problem)
{
	for (; list && *list; list++)
		if (!add_template(pattern, *list, columns, problem))
			return false;
	return true;
}

static bool is_constant(const struct template *template)
{
	return template->text && template->count == 0;
}

static bool add_settings(struct pattern *pattern, size_t columns, struct problem *problem)
{
	const struct vixc_job *job = pattern->model;
	const char *const texts[AT_VARIABLES] = {
		[AT_LABEL] = job->options->label,
		[AT_KEY] = job->options->key,
		[AT_DIRECTORY] = job->directory,
		[AT_PAYLOAD] = job->handler && !job->payload.data ? WHOLE_ROW : job->payload.data,
	};

	for (size_t index = 0; index < AT_VARIABLES; index++)
		if (!add_template(pattern, texts[index], columns, problem))
			return false;
	if (is_constant(&pattern->templates[AT_KEY]))
		return problem_set(problem,
				   "all items would share one key; put {} in it, or leave it out "
				   "(-k is --key here, and output is in order anyway)");
	if (is_constant(&pattern->templates[AT_PAYLOAD]))
		return problem_set(problem,
				   "the payload lacks the item; put {} in it, or leave it out");
	return add_list(pattern, job->variables, columns, problem);
}

static bool add_command(struct pattern *pattern, bool is_shell, size_t columns,
			struct problem *problem)
{
	const char *const *words = pattern->model->arguments;

	pattern->first_argument = pattern->count;
	if (is_shell)
		return add_list(pattern, (const char *const[]){words[0], words[1], NULL}, 0,
				problem) &&
		       script_parse(&pattern->script, words[2], columns, problem);
	if (!add_list(pattern, words, columns, problem))
		return false;
	for (size_t index = pattern->first_argument; index < pattern->count; index++)
		if (pattern->templates[index].count > 0)
			return true;
	return !words || add_template(pattern, WHOLE_ROW, columns, problem);
}

struct pattern *pattern_open(const struct vixc_job *job, bool is_shell, size_t columns,
			     struct problem *problem)
{
	struct pattern *pattern = must(calloc(1, sizeof(*pattern)));

	pattern->model = job;
	string_begin(&pattern->buffer);
	if (add_settings(pattern, columns, problem) &&
	    add_command(pattern, is_shell, columns, problem))
		return pattern;
	pattern_close(pattern);
	return NULL;
}

void pattern_close(struct pattern *pattern)
{
	for (size_t index = 0; index < pattern->count; index++)
		template_release(&pattern->templates[index]);
	free(pattern->templates);
	script_release(&pattern->script);
	free(string_end(&pattern->buffer));
	free(pattern->strings);
	free(pattern);
}

/* Each template before the arguments gives exactly one string. */
static bool print_strings(struct pattern *pattern, const struct row *row, struct problem *problem)
{
	FILE *stream = pattern->buffer.stream;

	rewind(stream);
	for (size_t index = 0; index < pattern->count; index++) {
		const struct template *template = &pattern->templates[index];
		const bool is_argument = index >= pattern->first_argument;

		if (!template_check(template, row, problem))
			return false;
		if (is_argument && template_vanishes(template, row))
			continue;
		if (template->text)
			template_print(template,
				       &(struct expansion){row, stream,
							   .separator = is_argument ? '\0' : ' '});
		fputc('\0', stream);
	}
	if (pattern->script.text && !script_print(&pattern->script, row, stream, problem))
		return false;
	return (fflush(stream) == 0 && !ferror(stream)) || problem_no_memory(problem);
}

/* A NULL ends the variables, and another the arguments. */
static const char **index_strings(struct pattern *pattern)
{
	const char *text = pattern->buffer.text;
	size_t count = 0;

	for (size_t at = 0; at < pattern->buffer.size; at += strlen(text + at) + 1)
		count++;
	free(pattern->strings);
	pattern->strings = must(calloc(count + 2, sizeof(*pattern->strings)));
	for (size_t index = 0; index < count; index++, text += strlen(text) + 1)
		pattern->strings[index + (index >= pattern->first_argument)] = text;
	for (size_t index = 0; index < AT_VARIABLES; index++)
		if (!pattern->templates[index].text)
			pattern->strings[index] = NULL;
	return pattern->strings;
}

const struct vixc_job *pattern_fill(struct pattern *pattern, const struct row *row,
				    struct problem *problem)
{
	struct vixc_job *job = &pattern->job;

	if (!print_strings(pattern, row, problem))
		return NULL;

	const char **strings = index_strings(pattern);

	pattern->options = *pattern->model->options;
	pattern->options.label = strings[AT_LABEL];
	pattern->options.key = strings[AT_KEY];
	*job = *pattern->model;
	job->options = &pattern->options;
	job->directory = strings[AT_DIRECTORY];
	if (job->handler) {
		job->payload =
			(struct vixc_bytes){strings[AT_PAYLOAD], strlen(strings[AT_PAYLOAD])};
	} else {
		job->variables = strings + AT_VARIABLES;
		job->arguments = strings + pattern->first_argument + 1;
	}
	return job;
}
