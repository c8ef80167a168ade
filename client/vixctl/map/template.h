/* Text with placeholders in GNU parallel's notation: {}, {.}, {/}, {//}, {/.}, {#}, {2}, {-1/}. */
#ifndef VIXCTL_MAP_TEMPLATE_H
#define VIXCTL_MAP_TEMPLATE_H

#include <stdio.h>

#include "base/shell_scanner.h"
#include "client/vixctl/map/rows.h"

/* What a placeholder takes of a field. */
enum part {
	PART_WHOLE,
	PART_STEM,
	PART_NAME,
	PART_DIRECTORY,
	PART_NAME_STEM,
	PART_NUMBER, /* of the row, whatever the field */
	PART_COUNT
};

struct placeholder {
	size_t start, end; /* in the text */
	enum part part;
	long column; /* from 1, or from -1 for the last; 0 for all */
};

struct template
{
	const char *text;
	struct placeholder *placeholders;
	size_t count;
};

/* The indexes of some of a row's fields. */
struct field_range {
	size_t start, end;
};

/*
 * Borrows the text, which may be NULL. `columns` is as rows_columns gives it. For shell text,
 * `contexts` are its own, else NULL. Release the template after a failure too.
 */
bool template_parse(struct template *template, const char *text, size_t columns,
		    const enum shell_context *contexts, struct problem *problem);
void template_release(struct template *template);

/* Refuses a row that lacks a column which the template names. */
bool template_check(const struct template *template, const struct row *row,
		    struct problem *problem);

/* Where and how a row is written out. */
struct expansion {
	const struct row *row;
	FILE *stream;
	char separator; /* between the fields of one placeholder */
	/* If set, prints something in place of each field. */
	void (*substitute)(const struct expansion *expansion, const struct placeholder *placeholder,
			   size_t field);
	const enum shell_context *contexts; /* for that function */
};

void template_print(const struct template *template, const struct expansion *expansion);
void placeholder_print(const struct placeholder *placeholder, const struct expansion *expansion);

/* Whether it is one placeholder alone, for which a short row has no field. */
bool template_vanishes(const struct template *template, const struct row *row);

struct field_range placeholder_fields(const struct placeholder *placeholder, const struct row *row);
void part_print(enum part part, const struct row *row, size_t field, FILE *stream);

#endif
