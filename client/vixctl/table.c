#include "client/vixctl/table.h"

#include <locale.h>
#include <stdarg.h>
#include <string.h>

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

static void hide_empty_columns(struct libscols_table *table)
{
	struct libscols_iter *rows = must(scols_new_iter(SCOLS_ITER_FORWARD));

	for (size_t index = 0; index < scols_table_get_ncols(table); index++) {
		struct libscols_line *row;
		bool empty = true;

		scols_reset_iter(rows, SCOLS_ITER_FORWARD);
		while (empty && scols_table_next_line(table, rows, &row) == 0)
			empty = !scols_cell_get_data(scols_line_get_cell(row, index));
		if (empty)
			scols_column_set_flags(scols_table_get_column(table, index),
					       SCOLS_FL_HIDDEN);
	}
	scols_free_iter(rows);
}

static void print_rows(struct libscols_table *table, FILE *stream)
{
	scols_table_set_stream(table, stream);
	if (scols_table_get_nlines(table) > 0)
		check(scols_print_table(table));
}

void table_print(struct libscols_table *table, FILE *stream)
{
	if (!scols_table_is_noheadings(table))
		hide_empty_columns(table);
	print_rows(table, stream);
}

void table_print_part(struct libscols_table *table, FILE *stream)
{
	if (scols_table_get_nlines(table) == 0)
		return;
	print_rows(table, stream);
	scols_table_remove_lines(table);
	scols_table_enable_noheadings(table, true);
	for (size_t index = 0; index < scols_table_get_ncols(table); index++) {
		struct libscols_column *column = scols_table_get_column(table, index);

		scols_column_set_whint(column, (double)scols_column_get_width(column));
	}
}
