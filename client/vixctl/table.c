/*
 * libsmartcols aligns, wraps and colours. It is not asked to cut cells, or to keep widths from
 * part to part, since its versions differ in both: some cut every label down to nothing for the
 * sake of one long command.
 */
#include "client/vixctl/table.h"

#include <locale.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

#include "base/late.h"
#include "client/vixctl/output.h"

#define SEPARATOR "  "

/* A function of libsmartcols, which is looked up at its first use. */
#define SCOLS(name)                                            \
	({                                                     \
		static __typeof__(scols_##name) *function;     \
		function ?: (function = find("scols_" #name)); \
	})

static void *find(const char *name)
{
	struct problem problem;
	void *function = late_find("libsmartcols.so.1", name, &problem);

	if (!function)
		exit(fail("%s", problem.text));
	return function;
}

static void iterator_free(struct libscols_iter *iterator)
{
	SCOLS(free_iter)(iterator);
}

DEFINE_CLEANUP(struct libscols_iter *, iterator_free)
#define SCOPED_ITERATOR CLEANUP(iterator_free_scoped) struct libscols_iter

/* What a text takes: bytes, and columns of a terminal. */
struct extent {
	size_t size;
	size_t width;
};

/* What a table's column takes of the terminal. It is zeroed for a hidden one. */
struct span {
	size_t width;
	size_t least;
	double share;
};

/* libsmartcols fails only for want of memory. */
static void check(int result)
{
	if (result < 0)
		must(NULL);
}

struct libscols_table *table_new(const struct column *columns, size_t count)
{
	setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters: all our text is UTF-8 */

	struct libscols_table *table = must(SCOLS(new_table)());

	SCOLS(table_enable_noencoding)(table, true);
	SCOLS(table_enable_colors)(table, terminal_takes_colour(STDOUT_FILENO));
	check(SCOLS(table_set_column_separator)(table, SEPARATOR));
	for (const struct column *column = columns; column < columns + count; column++) {
		must(SCOLS(table_new_column)(table, column->heading, column->share, column->flags));
		if (column->flags & SCOLS_FL_TRUNC)
			check(SCOLS(table_set_termforce)(table, SCOLS_TERMFORCE_NEVER));
	}
	return table;
}

void table_free(struct libscols_table *table)
{
	SCOLS(unref_table)(table);
}

void table_hide_column(struct libscols_table *table, size_t column)
{
	SCOLS(column_set_flags)(SCOLS(table_get_column)(table, column), SCOLS_FL_HIDDEN);
}

bool table_has_printed_part(struct libscols_table *table)
{
	return SCOLS(table_is_noheadings)(table);
}

struct libscols_line *table_add_row(struct libscols_table *table)
{
	return must(SCOLS(table_new_line)(table, NULL));
}

void row_set(struct libscols_line *row, size_t column, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	CLEANUP(free_scoped) char *text = string_format_list(format, arguments);

	va_end(arguments);
	if (*text)
		SCOLS(line_refer_data)(row, column, string_escape(text));
}

void row_colour(struct libscols_line *row, size_t column, const char *colour)
{
	check(SCOLS(cell_set_color)(SCOLS(line_get_cell)(row, column), colour));
}

/* Any pointer will do as the mark. */
void row_keep_end(struct libscols_line *row, size_t column)
{
	check(SCOLS(cell_set_userdata)(SCOLS(line_get_cell)(row, column), row));
}

static const char *cell_text(struct libscols_line *row, size_t column)
{
	return SCOLS(cell_get_data)(SCOLS(line_get_cell)(row, column)) ?: "";
}

/* The longest start of a text that takes at most so many columns of a terminal. */
static struct extent fitting_part(const char *text, size_t width)
{
	struct extent part = {0};
	wchar_t character;

	for (int length; (length = mbtowc(&character, text + part.size, MB_CUR_MAX)) > 0;) {
		size_t taken = (size_t)MAX(wcwidth(character), 0);

		if (taken > width - part.width)
			break;
		part.width += taken;
		part.size += (size_t)length;
	}
	return part;
}

static struct libscols_line *next_row(struct libscols_table *table, struct libscols_iter *rows)
{
	struct libscols_line *row;

	return SCOLS(table_next_line)(table, rows, &row) == 0 ? row : NULL;
}

/* Of the widest cell, as far as it fits within the limit. */
static size_t widest_cell(struct libscols_table *table, size_t column, size_t limit)
{
	SCOPED_ITERATOR *rows = must(SCOLS(new_iter)(SCOLS_ITER_FORWARD));
	size_t width = 0;

	for (struct libscols_line *row; (row = next_row(table, rows));) {
		const struct extent part = fitting_part(cell_text(row, column), limit);

		width = MAX(width, part.width);
	}
	return width;
}

static bool is_empty(struct libscols_table *table, size_t column)
{
	SCOPED_ITERATOR *rows = must(SCOLS(new_iter)(SCOLS_ITER_FORWARD));

	for (struct libscols_line *row; (row = next_row(table, rows));)
		if (*cell_text(row, column))
			return false;
	return true;
}

static void hide_empty_columns(struct libscols_table *table)
{
	for (size_t column = 0; column < SCOLS(table_get_ncols)(table); column++)
		if (is_empty(table, column))
			table_hide_column(table, column);
}

/* The top line, a heading or a spacer, is never cut. */
static struct span measure(struct libscols_table *table, size_t index, size_t terminal)
{
	struct libscols_column *column = SCOLS(table_get_column)(table, index);

	if (SCOLS(column_is_hidden)(column))
		return (struct span){0};

	const size_t top = strlen(SCOLS(table_is_noheadings)(table)
					  ? cell_text(SCOLS(table_get_line)(table, 0), index)
					  : SCOLS(cell_get_data)(SCOLS(column_get_header)(column)));
	const size_t widest = widest_cell(table, index, terminal);
	const size_t width = MAX(top, widest);

	return (struct span){
		.width = width,
		.least = SCOLS(column_is_trunc)(column) ? top : width,
		.share = SCOLS(column_get_whint)(column) * (double)terminal,
	};
}

/* Narrows the column that is furthest over its share. False if none can be narrowed. */
static bool narrow_by_one(struct span *spans, size_t count)
{
	struct span *chosen = NULL;

	for (struct span *span = spans; span < spans + count; span++)
		if (span->width > span->least &&
		    (!chosen ||
		     (double)span->width - span->share > (double)chosen->width - chosen->share))
			chosen = span;
	if (chosen)
		chosen->width--;
	return chosen != NULL;
}

/* The longest end of a text that takes at most so many columns of a terminal. */
static const char *fitting_end(const char *text, size_t width)
{
	const size_t whole = fitting_part(text, SIZE_MAX).width;
	const struct extent start = fitting_part(text, whole - width);

	/* A wide character may stand across the boundary. */
	return text +
	       (start.width == whole - width ? start : fitting_part(text, whole - width + 1)).size;
}

/* A cut is marked, since "rm -r /tmp/x" must not read as "rm -r /". */
static void cut_cells(struct libscols_table *table, size_t column, size_t width)
{
	SCOPED_ITERATOR *rows = must(SCOLS(new_iter)(SCOLS_ITER_FORWARD));

	for (struct libscols_line *row; (row = next_row(table, rows));) {
		const char *text = cell_text(row, column);
		const bool keeps_end = SCOLS(cell_get_userdata)(SCOLS(line_get_cell)(row, column));
		const struct extent start = fitting_part(text, keeps_end ? width / 3 : width - 1);

		if (text[fitting_part(text, width).size])
			row_set(row, column, "%.*s…%s", (int)start.size, text,
				keeps_end ? fitting_end(text, width - 1 - start.width) : "");
	}
}

static void fit_to_terminal(struct libscols_table *table)
{
	const size_t terminal = terminal_size(STDOUT_FILENO).ws_col;
	const size_t count = SCOLS(table_get_ncols)(table);
	CLEANUP(free_scoped) struct span *spans = must(calloc(count, sizeof(*spans)));
	size_t total = 0;

	for (size_t column = 0; column < count; column++) {
		spans[column] = measure(table, column, terminal);
		if (spans[column].width > 0)
			total += spans[column].width + (total > 0 ? strlen(SEPARATOR) : 0);
	}
	while (total > terminal && narrow_by_one(spans, count))
		total--;
	for (size_t column = 0; column < count; column++)
		if (SCOLS(column_is_trunc)(SCOLS(table_get_column)(table, column)))
			cut_cells(table, column, spans[column].width);
}

static void print_rows(struct libscols_table *table, FILE *stream)
{
	const bool has_spacer = SCOLS(table_is_noheadings)(table);
	CLEANUP(free_scoped) char *text = NULL;

	if (SCOLS(table_get_nlines)(table) == (has_spacer ? 1 : 0))
		return;
	if (isatty(STDOUT_FILENO))
		fit_to_terminal(table);
	check(SCOLS(print_table_to_string)(table, &text));
	fprintf(stream, "%s\n", has_spacer ? strchr(text, '\n') + 1 : text);
}

void table_print(struct libscols_table *table, FILE *stream)
{
	hide_empty_columns(table);
	print_rows(table, stream);
}

/* An unprinted first row that is as wide as the columns have been, so that none shrinks. */
static void add_spacer(struct libscols_table *table)
{
	struct libscols_line *spacer = table_add_row(table);

	for (size_t column = 0; column < SCOLS(table_get_ncols)(table); column++)
		row_set(spacer, column, "%0*d",
			(int)SCOLS(column_get_width)(SCOLS(table_get_column)(table, column)), 0);
}

void table_print_part(struct libscols_table *table, FILE *stream)
{
	if (SCOLS(table_get_nlines)(table) == 0)
		return;
	print_rows(table, stream);
	SCOLS(table_remove_lines)(table);
	SCOLS(table_enable_noheadings)(table, true);
	add_spacer(table);
}
