#include "client/vixctl/map/rows.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"

struct list {
	char **words;
	size_t count;
	size_t next;
};

struct rows {
	struct items items; /* unless there are lists */
	struct list *lists;
	size_t list_count;
	bool lists_ended;

	char *separator;
	size_t group_size;

	struct row row;
	size_t capacity; /* of its fields */
	size_t taken;	 /* items in it; 0 once it has been handed out */
};

static bool looks_like_pattern(const char *text)
{
	if (text[0] == '\\')
		return isalnum((unsigned char)text[1]) && text[1] != 't';
	return strchr("+*?[", text[0]);
}

/* GNU parallel takes a regular expression, so one that means something else as text is refused. */
static bool parse_separator(struct rows *rows, const char *typed, struct problem *problem)
{
	char *end = rows->separator = must(calloc(strlen(typed) + 1, 1));

	if (!*typed)
		return problem_set(problem, "--colsep is empty; give the text between the columns");
	for (const char *next = typed; *next; next++) {
		if (typed[1] && looks_like_pattern(next))
			return problem_set(
				problem,
				"--colsep takes text or \\t, not a pattern like '%.80s'; "
				"put \\ before a character that is meant as it is",
				typed);

		const bool escaped = next[0] == '\\' && next[1];

		next += escaped;
		*end++ = (char)(escaped && *next == 't' ? '\t' : *next);
	}
	return true;
}

static void split_lists(struct rows *rows, char **words)
{
	for (char **word = words; *word; word++) {
		if (strcmp(*word, LIST_MARK) != 0) {
			rows->lists[rows->list_count - 1].count++;
			continue;
		}
		rows->lists =
			must(reallocarray(rows->lists, rows->list_count + 1, sizeof(*rows->lists)));
		rows->lists[rows->list_count++] = (struct list){.words = word + 1};
	}
	for (size_t index = 0; index < rows->list_count; index++)
		rows->lists_ended |= rows->lists[index].count == 0;
}

struct rows *rows_open(const struct rows_settings *settings, struct problem *problem)
{
	struct rows *rows = must(calloc(1, sizeof(*rows)));

	rows->group_size = settings->group_size;
	rows->row.may_be_short = settings->group_size > 1;
	if (settings->lists)
		split_lists(rows, settings->lists);
	else
		items_open(&rows->items, STDIN_FILENO, settings->null_ended, settings->longest);
	if (!settings->separator || parse_separator(rows, settings->separator, problem))
		return rows;
	rows_close(rows);
	return NULL;
}

static void clear_row(struct row *row)
{
	while (row->count > 0)
		free(row->fields[--row->count]);
}

void rows_close(struct rows *rows)
{
	clear_row(&rows->row);
	free(rows->row.fields);
	free(rows->separator);
	free(rows->lists);
	items_close(&rows->items);
	free(rows);
}

size_t rows_columns(const struct rows *rows)
{
	if (rows->separator)
		return SIZE_MAX;
	return MAX(rows->list_count, 1) * MAX(rows->group_size, 1);
}

static void add_field(struct rows *rows, const char *text, size_t size)
{
	struct row *row = &rows->row;

	if (row->count == rows->capacity) {
		rows->capacity = 2 * rows->capacity + 1;
		row->fields = must(reallocarray(row->fields, rows->capacity, sizeof(*row->fields)));
	}
	row->fields[row->count++] = must(strndup(text, size));
}

static void add_column(struct rows *rows, const char *start, const char *end)
{
	while (start < end && isblank((unsigned char)*start))
		start++;
	while (start < end && isblank((unsigned char)end[-1]))
		end--;
	add_field(rows, start, (size_t)(end - start));
}

static void add_item(struct rows *rows, const char *item)
{
	if (!rows->separator) {
		add_field(rows, item, strlen(item));
		return;
	}
	for (const char *end; (end = strstr(item, rows->separator));
	     item = end + strlen(rows->separator))
		add_column(rows, item, end);
	add_column(rows, item, item + strlen(item));
}

/* The last list turns fastest. */
static enum items_result take_combination(struct rows *rows)
{
	if (rows->lists_ended)
		return ITEMS_ENDED;
	for (size_t index = 0; index < rows->list_count; index++)
		add_item(rows, rows->lists[index].words[rows->lists[index].next]);
	for (size_t index = rows->list_count; index-- > 0; rows->lists[index].next = 0)
		if (++rows->lists[index].next < rows->lists[index].count)
			return ITEMS_FOUND;
	rows->lists_ended = true;
	return ITEMS_FOUND;
}

static enum items_result take_item(struct rows *rows, struct problem *problem)
{
	const char *item;
	enum items_result result = items_next(&rows->items, &item, problem);

	if (result == ITEMS_FOUND)
		add_item(rows, item);
	return result;
}

enum items_result rows_next(struct rows *rows, const struct row **row, struct problem *problem)
{
	if (rows->taken == 0)
		clear_row(&rows->row);
	for (; rows->taken < MAX(rows->group_size, 1); rows->taken++) {
		enum items_result result =
			rows->lists ? take_combination(rows) : take_item(rows, problem);

		if (result == ITEMS_ENDED && rows->taken > 0)
			break;
		if (result != ITEMS_FOUND)
			return result;
	}
	rows->taken = 0;
	rows->row.number++;
	*row = &rows->row;
	return ITEMS_FOUND;
}

bool rows_read(struct rows *rows, struct problem *problem)
{
	return items_read(&rows->items, problem);
}

uint64_t rows_estimate(const struct rows *rows)
{
	uint64_t items = rows->list_count > 0 ? 1 : items_estimate(&rows->items);

	for (size_t index = 0; index < rows->list_count; index++)
		if (__builtin_mul_overflow(items, rows->lists[index].count, &items))
			return 0;
	return items / MAX(rows->group_size, 1);
}
