#include "client/vixctl/map/script.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"

#define BLANKS " \t"

static const char *const variable_stems[PART_COUNT] = {
	[PART_WHOLE] = "vix_",	      [PART_STEM] = "vix_stem",	     [PART_NAME] = "vix_name",
	[PART_DIRECTORY] = "vix_dir", [PART_NAME_STEM] = "vix_base", [PART_NUMBER] = "vix_number",
};

/* In single quotes it is not the shell's: awk has a $1 too. */
static bool expands_argument(const char *text, enum shell_context context)
{
	if (*text != '$' || context == SHELL_ESCAPED || context == SHELL_COMMENT ||
	    context == SHELL_SINGLE_QUOTES || context == SHELL_QUOTED_HERE_DOCUMENT)
		return false;

	const char name = text[1 + (text[1] == '{')];

	return name && strchr("123456789@*", name);
}

static bool refers_to_row(const struct script *script)
{
	for (size_t at = 0; script->text[at]; at++)
		if (expands_argument(script->text + at, script->contexts[at]))
			return true;
	return script->template.count > 0;
}

static void drop_trailing_separators(struct script *script)
{
	for (size_t at = strlen(script->text); at-- > 0; script->text[at] = '\0')
		if (script->contexts[at] != SHELL_COMMENT &&
		    (script->contexts[at] != SHELL_CODE ||
		     !strchr(BLANKS "\n;&|", script->text[at])))
			return;
}

static bool append_arguments(struct script *script, struct problem *problem)
{
	drop_trailing_separators(script);
	if (*script->text && !shell_takes_argument(script->text))
		return problem_set(problem, "the shell text does not end with a command to give "
					    "the item to; put {} where the item belongs");

	CLEANUP(free_scoped) char *text = script->text;

	script->template.text = script->text = string_format("%s \"$@\"", *text ? text : ":");
	return true;
}

static const char *objection(const struct script *script, const struct placeholder *placeholder)
{
	const size_t at = placeholder->start;

	switch (script->contexts[at]) {
	case SHELL_QUOTED_HERE_DOCUMENT:
		return "in a here-document with a quoted delimiter; take the quotes off that";
	case SHELL_HERE_DELIMITER:
		return "in the delimiter of a here-document; choose another word";
	default:
		if (script->text[at + 1] == '}' &&
		    shell_opens_parameter(script->text, script->contexts, at))
			return "after $, as the name of a variable; write \\$ for a dollar sign";
		return NULL;
	}
}

bool script_parse(struct script *script, const char *text, size_t columns, struct problem *problem)
{
	*script = (struct script){must(strdup(text)), .contexts = shell_scan(text, problem)};
	if (!script->contexts ||
	    !template_parse(&script->template, script->text, columns, script->contexts, problem))
		return false;
	for (size_t index = 0; index < script->template.count; index++) {
		const char *reason = objection(script, &script->template.placeholders[index]);

		if (reason)
			return problem_set(problem, "a placeholder cannot stand %s", reason);
	}
	return refers_to_row(script) || append_arguments(script, problem);
}

void script_release(struct script *script)
{
	template_release(&script->template);
	free(script->contexts);
	free(script->text);
}

static bool is_integer(const char *text)
{
	text += strspn(text, BLANKS);
	text += *text == '-' || *text == '+';

	const size_t digits = strspn(text, "0123456789");

	return digits > 0 && !text[digits + strspn(text + digits, BLANKS)];
}

/* Arithmetic evaluates a variable's value, and in bash that can run a command. */
static bool check_operand(const struct placeholder *placeholder, const struct row *row,
			  struct problem *problem)
{
	struct string_builder builder;

	placeholder_print(placeholder,
			  &(struct expansion){row, string_begin(&builder), .separator = ' '});

	CLEANUP(free_scoped) char *operand = string_end(&builder);

	return is_integer(operand) ||
	       problem_set(problem,
			   "item %" PRIu64 " gives $((...)) '%.80s', which is not a whole number; "
			   "take it out of the input",
			   row->number, operand);
}

/* An array, for the caller to free, with a flag at part * row->count + field. */
static bool *find_used(const struct template *template, const struct row *row)
{
	bool *used = must(calloc(PART_COUNT * row->count, sizeof(*used)));

	for (size_t index = 0; index < template->count; index++) {
		const struct placeholder *placeholder = &template->placeholders[index];
		const struct field_range range = placeholder_fields(placeholder, row);

		for (size_t field = range.start; field < range.end; field++)
			used[placeholder->part * row->count + field] = true;
	}
	return used;
}

/* Parts of fields are the first arguments and are shifted away, so that $1 is the first field. */
static void print_assignments(const bool *used, const struct row *row, FILE *stream)
{
	for (size_t index = row->count; index < PART_COUNT * row->count; index++)
		if (used[index])
			fprintf(stream, "%s%zu=$1; shift; ", variable_stems[index / row->count],
				index % row->count + 1);
	for (size_t number = 1; number <= row->count; number++)
		if (used[number - 1])
			fprintf(stream, "%s%zu=${%zu}; ", variable_stems[PART_WHOLE], number,
				number);
}

static void print_values(const bool *used, const struct row *row, FILE *stream)
{
	for (size_t index = row->count; index < PART_COUNT * row->count; index++)
		if (used[index]) {
			part_print((enum part)(index / row->count), row, index % row->count,
				   stream);
			fputc('\0', stream);
		}
	for (size_t field = 0; field < row->count; field++)
		fwrite(row->fields[field], 1, strlen(row->fields[field]) + 1, stream);
}

static void print_reference(const struct expansion *expansion,
			    const struct placeholder *placeholder, size_t field)
{
	const enum shell_context context = expansion->contexts[placeholder->start];
	const char *stem = variable_stems[placeholder->part];
	FILE *stream = expansion->stream;

	if (context == SHELL_SINGLE_QUOTES)
		fprintf(stream, "'\"$%s%zu\"'", stem, field + 1);
	else if (context == SHELL_CODE || context == SHELL_PARAMETER)
		fprintf(stream, "\"$%s%zu\"", stem, field + 1);
	else
		fprintf(stream, "${%s%zu}", stem, field + 1);
}

bool script_print(const struct script *script, const struct row *row, FILE *stream,
		  struct problem *problem)
{
	const struct template *template = &script->template;
	CLEANUP(free_scoped) bool *used = find_used(template, row);

	if (!template_check(template, row, problem))
		return false;
	for (size_t index = 0; index < template->count; index++)
		if (script->contexts[template->placeholders[index].start] == SHELL_ARITHMETIC &&
		    !check_operand(&template->placeholders[index], row, problem))
			return false;
	print_assignments(used, row, stream);
	template_print(template,
		       &(struct expansion){row, stream, ' ', print_reference, script->contexts});
	fwrite("\0sh", 1, sizeof("\0sh"), stream); /* $0 */
	print_values(used, row, stream);
	return true;
}
