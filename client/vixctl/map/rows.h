/* Turns the items of `map` into rows: the fields that one job is given. */
#ifndef VIXCTL_MAP_ROWS_H
#define VIXCTL_MAP_ROWS_H

#include "client/vixctl/map/items.h"

#define LIST_MARK ":::"

enum {
	MOST_ITEMS_IN_A_ROW = 1000
};

struct row {
	uint64_t number; /* from 1 */
	char **fields;
	size_t count;
	bool may_be_short; /* it is a group of items, of which the last has what is left */
};

struct rows_settings {
	char **lists;	       /* words that begin with LIST_MARK, or NULL for standard input */
	bool null_ended;       /* of standard input */
	size_t longest;	       /* of an item there */
	const char *separator; /* of columns, as the user typed it, or NULL */
	size_t group_size;     /* in items; 0 unless the user asked for groups */
};

struct rows;

/* Borrows the lists. */
struct rows *rows_open(const struct rows_settings *settings, struct problem *problem);
void rows_close(struct rows *rows);

/* How many fields can be named by number: one for plain lines, SIZE_MAX if rows differ. */
size_t rows_columns(const struct rows *rows);

/* Never reads. The row lasts until the next call. */
enum items_result rows_next(struct rows *rows, const struct row **row, struct problem *problem);

/* Reads standard input once, after ITEMS_NEED_INPUT. */
bool rows_read(struct rows *rows, struct problem *problem);

/* How many rows there will be; 0 if there is no telling. */
uint64_t rows_estimate(const struct rows *rows);

#endif
