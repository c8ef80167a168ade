/* Tables fitted to the terminal. Cells are escaped, and a column with no text is left out. */
#ifndef VIXCTL_TABLE_H
#define VIXCTL_TABLE_H

#include <libsmartcols.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/macros.h"

void table_free(struct libscols_table *table);
DEFINE_CLEANUP(struct libscols_table *, table_free)
#define SCOPED_TABLE CLEANUP(table_free_scoped) struct libscols_table

struct column {
	const char *heading;
	int flags;    /* SCOLS_FL_RIGHT for numbers, SCOLS_FL_TRUNC for what may be cut */
	double share; /* of the terminal, that a column keeps while others can still be cut */
};

struct libscols_table *table_new(const struct column *columns, size_t count);
void table_hide_column(struct libscols_table *table, size_t column);
struct libscols_line *table_add_row(struct libscols_table *table);
void row_set(struct libscols_line *row, size_t column, const char *format, ...) PRINTF_LIKE(3);
void row_colour(struct libscols_line *row, size_t column, const char *colour);

/* If the cell is too long it loses its middle: the jobs of a sweep differ at the end. */
void row_keep_end(struct libscols_line *row, size_t column);

void table_print(struct libscols_table *table, FILE *stream);

/* Prints and drops the rows so far. Those to come get the same columns, and no headings. */
void table_print_part(struct libscols_table *table, FILE *stream);
bool table_has_printed_part(struct libscols_table *table);

#endif
