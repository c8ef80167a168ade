#include "client/vixctl/table.h"

#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <wchar.h>

#include "client/vixctl/output.h"

/* libsmartcols fails only for want of memory. */
static void check(int result)
{
	if (result < 0)
		must(NULL);
}

struct libscols_table *table_new(const struct column *columns, size_t count)
{
	setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of characters: all our text is UTF-8 */

	struct libscols_table *table = must(scols_new_table());

	scols_table_enable_noencoding(table, true);
	scols_table_enable_colors(table, terminal_takes_colour(STDOUT_FILENO));
	check(scols_table_set_column_separator(table, "  "));
	for (const struct column *column = columns; column < columns + count; column++)
		must(scols_table_new_column(table, column->heading, column->share, column->flags));
	return table;
}

struct libscols_line *table_add_row(struct libscols_table *table)
{
	return must(scols_table_new_line(table, NULL));
}

void row_set(struct libscols_line *row, size_t column, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	CLEANUP(free_scoped) char *text = string_format_list(format, arguments);

	va_end(arguments);
	if (*text)
		scols_line_refer_data(row, column, string_escape(text));
}

void row_colour(struct libscols_line *row, size_t column, const char *colour)
{
	check(scols_cell_set_color(scols_line_get_cell(row, column), colour));
}

static void hide_if_empty(struct libscols_table *table, struct libscols_iter *rows, size_t column)
{
	struct libscols_line *row;

	while (scols_table_next_line(table, rows, &row) == 0)
		if (scols_cell_get_data(scols_line_get_cell(row, column)))
			return;
	scols_column_set_flags(scols_table_get_column(table, column), SCOLS_FL_HIDDEN);
}

/* How many bytes of the text fit into so many columns of a terminal. */
static size_t fitting_size(const char *text, size_t width)
{
	size_t size = 0;
	wchar_t character;

	for (int length; (length = mbtowc(&character, text + size, MB_CUR_MAX)) > 0;) {
		size_t taken = (size_t)MAX(wcwidth(character), 0);

		if (taken > width)
			break;
		width -= taken;
		size += (size_t)length;
	}
	return size;
}

/* libsmartcols cuts without a sign, and "rm -r /tmp/x" must not read as "rm -r /". */
static void mark_cuts(struct libscols_table *table, struct libscols_iter *rows, size_t column)
{
	const struct libscols_column *layout = scols_table_get_column(table, column);
	size_t width = scols_column_get_width(layout);
	struct libscols_line *row;

	while (scols_column_is_trunc(layout) && scols_table_next_line(table, rows, &row) == 0) {
		const char *text = scols_cell_get_data(scols_line_get_cell(row, column));

		if (text && width > 0 && text[fitting_size(text, width)])
			row_set(row, column, "%.*s…", (int)fitting_size(text, width - 1), text);
	}
}

static void for_each_column(struct libscols_table *table,
			    void visit(struct libscols_table *, struct libscols_iter *, size_t))
{
	struct libscols_iter *rows = must(scols_new_iter(SCOLS_ITER_FORWARD));

	for (size_t column = 0; column < scols_table_get_ncols(table); column++) {
		scols_reset_iter(rows, SCOLS_ITER_FORWARD);
		visit(table, rows, column);
	}
	scols_free_iter(rows);
}

static void print_rows(struct libscols_table *table, FILE *stream)
{
	CLEANUP(free_scoped) char *trial = NULL;

	if (scols_table_get_nlines(table) == 0)
		return;
	if (isatty(STDOUT_FILENO)) {
		/* Only printing settles the widths. */
		check(scols_print_table_to_string(table, &trial));
		for_each_column(table, mark_cuts);
	}
	scols_table_set_stream(table, stream);
	check(scols_print_table(table));
}

void table_print(struct libscols_table *table, FILE *stream)
{
	if (!scols_table_is_noheadings(table))
		for_each_column(table, hide_if_empty);
	print_rows(table, stream);
}

/* Unless it is strict, a column whose cells are narrow shrinks to its heading despite the hint. */
static void keep_width(struct libscols_column *column)
{
	size_t width = scols_column_get_width(column);

	scols_column_set_whint(column, (double)width);
	if (width > strlen(scols_cell_get_data(scols_column_get_header(column))))
		scols_column_set_flags(column,
				       scols_column_get_flags(column) | SCOLS_FL_STRICTWIDTH);
}

void table_print_part(struct libscols_table *table, FILE *stream)
{
	if (scols_table_get_nlines(table) == 0)
		return;
	print_rows(table, stream);
	scols_table_remove_lines(table);
	scols_table_enable_noheadings(table, true);
	for (size_t index = 0; index < scols_table_get_ncols(table); index++)
		keep_width(scols_table_get_column(table, index));
}
