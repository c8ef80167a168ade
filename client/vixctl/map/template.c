#include "client/vixctl/map/template.h"

#include <ctype.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"

enum {
	LONGEST_COLUMN = 6 /* in digits */
};

enum reading {
	READ_AS_TEXT,
	READ_AS_PLACEHOLDER,
	READ_AS_UNSUPPORTED
};

/* Each with the brace that closes it. */
static const char *const endings[PART_COUNT] = {
	[PART_WHOLE] = "}",	  [PART_STEM] = ".}",	    [PART_NAME] = "/}",
	[PART_DIRECTORY] = "//}", [PART_NAME_STEM] = "/.}", [PART_NUMBER] = "#}",
};

static const char *const unsupported_endings[] = {
	"%}", "##}", "..}", "/..}", "/...}", "+/}", "+.}", "+..}", "+...}",
};

/* Returns what follows the column, if there is one. */
static const char *read_column(const char *text, long *column)
{
	const char *digits = text + (*text == '-');
	const size_t count = strspn(digits, "0123456789");

	if (count == 0 || count > LONGEST_COLUMN || *digits == '0')
		return text;
	*column = strtol(text, NULL, 10);
	return digits + count;
}

static bool take_ending(struct placeholder *placeholder, const char *text, const char *rest,
			const char *ending)
{
	placeholder->end = (size_t)(rest - text) + strlen(ending);
	return strncmp(rest, ending, strlen(ending)) == 0;
}

/* The placeholder's start is at an opening brace. */
static enum reading read_braces(struct placeholder *placeholder, const char *text)
{
	const char *rest = read_column(text + placeholder->start + 1, &placeholder->column);
	const char *perl_end = *rest == '=' ? strstr(rest + 1, "=}") : NULL;

	for (placeholder->part = 0; placeholder->part < PART_COUNT; placeholder->part++)
		if (take_ending(placeholder, text, rest, endings[placeholder->part]))
			return READ_AS_PLACEHOLDER;
	for (size_t index = 0; index < ARRAY_LENGTH(unsupported_endings); index++)
		if (take_ending(placeholder, text, rest, unsupported_endings[index]))
			return READ_AS_UNSUPPORTED;
	return perl_end && take_ending(placeholder, text, perl_end, "=}") ? READ_AS_UNSUPPORTED
									  : READ_AS_TEXT;
}

/* As in ${1} and ${#}, which may be meant for a shell that the command starts. */
static bool is_parameter(const char *text, size_t at, const enum shell_context *contexts)
{
	if (at == 0 || text[at - 1] != '$' || text[at + 1] == '}')
		return false;
	return !contexts || contexts[at] == SHELL_SINGLE_QUOTES ||
	       contexts[at] == SHELL_QUOTED_HERE_DOCUMENT ||
	       shell_opens_parameter(text, contexts, at);
}

static bool may_open(const char *text, size_t at, const enum shell_context *contexts)
{
	return text[at] == '{' && !is_parameter(text, at, contexts) &&
	       !(contexts && (contexts[at] == SHELL_ESCAPED || contexts[at] == SHELL_COMMENT));
}

/* As in the regular expression a{2}. */
static bool may_be_repetition(const struct placeholder *placeholder, const char *text,
			      const enum shell_context *contexts)
{
	const size_t at = placeholder->start;

	if (placeholder->part != PART_WHOLE || at == 0)
		return false;
	return !contexts || contexts[at - 1] != SHELL_CODE || !strchr(" \t\n<>'\"", text[at - 1]);
}

static bool refuse(const struct placeholder *placeholder, const char *text, const char *reason,
		   struct problem *problem)
{
	return problem_set(problem, "%.*s %s", (int)MIN(placeholder->end - placeholder->start, 80),
			   text + placeholder->start, reason);
}

static void add_placeholder(struct template *template, struct placeholder placeholder)
{
	template->placeholders = must(
		reallocarray(template->placeholders, template->count + 1, sizeof(placeholder)));
	template->placeholders[template->count++] = placeholder;
}

bool template_parse(struct template *template, const char *text, size_t columns,
		    const enum shell_context *contexts, struct problem *problem)
{
	*template = (struct template){.text = text};
	for (size_t at = 0; text && text[at]; at++) {
		struct placeholder found = {.start = at};
		const enum reading reading =
			may_open(text, at, contexts) ? read_braces(&found, text) : READ_AS_TEXT;

		if (reading == READ_AS_TEXT)
			continue;
		if (reading == READ_AS_UNSUPPORTED)
			return refuse(
				&found, text,
				"is a placeholder of GNU parallel's that map lacks; it has {}, "
				"{.}, {/}, {//}, {/.} and {#}, and --shell can do the rest",
				problem);
		if ((size_t)labs(found.column) <= columns)
			add_placeholder(template, found);
		else if (!may_be_repetition(&found, text, contexts))
			return refuse(&found, text,
				      "names a column that the items lack; more come from lists "
				      "after " LIST_MARK ", --colsep and -n",
				      problem);
	}
	return true;
}

void template_release(struct template *template)
{
	free(template->placeholders);
}

struct field_range placeholder_fields(const struct placeholder *placeholder, const struct row *row)
{
	const size_t distance = (size_t)labs(placeholder->column);

	if (placeholder->part == PART_NUMBER)
		return (struct field_range){0, 1};
	if (distance == 0)
		return (struct field_range){0, row->count};
	if (distance > row->count)
		return (struct field_range){0, 0};

	const size_t index = placeholder->column > 0 ? distance - 1 : row->count - distance;

	return (struct field_range){index, index + 1};
}

static bool has_fields(const struct placeholder *placeholder, const struct row *row)
{
	return placeholder_fields(placeholder, row).end > 0;
}

bool template_check(const struct template *template, const struct row *row, struct problem *problem)
{
	for (size_t index = 0; index < template->count && !row->may_be_short; index++)
		if (!has_fields(&template->placeholders[index], row))
			return problem_set(problem,
					   "item %" PRIu64
					   " has %zu column%s, and {%ld} needs more; "
					   "check it against --colsep",
					   row->number, row->count, plural(row->count),
					   template->placeholders[index].column);
	return true;
}

bool template_vanishes(const struct template *template, const struct row *row)
{
	const struct placeholder *only = template->placeholders;

	return template->count == 1 && only->start == 0 && !template->text[only->end] &&
	       !has_fields(only, row);
}

static void print_directory(const char *path, FILE *stream)
{
	CLEANUP(free_scoped) char *copy = must(strdup(path));

	fputs(dirname(copy), stream);
}

void part_print(enum part part, const struct row *row, size_t field, FILE *stream)
{
	const char *path = row->fields[field];
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	const char *start = part == PART_NAME || part == PART_NAME_STEM ? name : path;
	const char *dot = part == PART_STEM || part == PART_NAME_STEM ? strrchr(name, '.') : NULL;

	if (part == PART_NUMBER)
		fprintf(stream, "%" PRIu64, row->number);
	else if (part == PART_DIRECTORY)
		print_directory(path, stream);
	else
		fwrite(start, 1, dot ? (size_t)(dot - start) : strlen(start), stream);
}

void placeholder_print(const struct placeholder *placeholder, const struct expansion *expansion)
{
	const struct field_range range = placeholder_fields(placeholder, expansion->row);

	for (size_t field = range.start; field < range.end; field++) {
		if (field > range.start)
			fputc(expansion->separator, expansion->stream);
		if (expansion->substitute)
			expansion->substitute(expansion, placeholder, field);
		else
			part_print(placeholder->part, expansion->row, field, expansion->stream);
	}
}

void template_print(const struct template *template, const struct expansion *expansion)
{
	size_t at = 0;

	for (size_t index = 0; index < template->count; index++) {
		const struct placeholder *placeholder = &template->placeholders[index];

		fwrite(template->text + at, 1, placeholder->start - at, expansion->stream);
		placeholder_print(placeholder, expansion);
		at = placeholder->end;
	}
	fputs(template->text + at, expansion->stream);
}
