/*
 * With secure_delete = FAST, SQLite zeroes a row's cell as it deletes it. But old copies of rows
 * stay in the unallocated middle of a b-tree page that was rebalanced, and past the end of the data
 * on an overflow page that was reused. Both are found by "Database File Format" in SQLite's
 * documentation, whose terms these are. Its pointer map gives the type and parent of each page.
 */
#include "store/pages.h"

#include <errno.h>
#include <string.h>

#include "store/sql.h"

enum {
	RESERVED_SIZE_OFFSET = 20, /* in the database header */
	LOCK_BYTE_PAGE = (1 << 30) / PAGE_BYTES + 1,
	FIRST_MAP_PAGE = 2,
	MAP_ENTRY_BYTES = 5,
	MAP_SPAN = PAGE_BYTES / MAP_ENTRY_BYTES + 1, /* a map page, and those that it describes */

	PAGE_NUMBER_BYTES = 4,
	OVERFLOW_CAPACITY = PAGE_BYTES - PAGE_NUMBER_BYTES,
	MAX_CHAIN_LENGTH = INT32_MAX / OVERFLOW_CAPACITY + 1,
	MIN_LOCAL = (PAGE_BYTES - 12) * 32 / 255 - 23,
	MAX_INDEX_LOCAL = (PAGE_BYTES - 12) * 64 / 255 - 23,
	MAX_TABLE_LOCAL = PAGE_BYTES - 35,
	MAX_CELL_HEADER = PAGE_NUMBER_BYTES + 2 * 9,
};

enum map_type {
	MAP_ROOT = 1,
	MAP_FREE,
	MAP_FIRST_OVERFLOW,
	MAP_LATER_OVERFLOW,
	MAP_BTREE,
};

enum btree_type {
	INTERIOR_INDEX = 2,
	INTERIOR_TABLE = 5,
	LEAF_INDEX = 10,
	LEAF_TABLE = 13,
};

struct page {
	uint32_t number;
	enum map_type type;
	uint32_t parent;

	/* With spare room, so that a damaged page's cell header is still read within bounds. */
	uint8_t bytes[PAGE_BYTES + MAX_CELL_HEADER];
};

static uint32_t big_endian(const uint8_t *bytes, int size)
{
	uint32_t value = 0;

	for (int i = 0; i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

static uint64_t take_varint(const uint8_t **cursor)
{
	uint64_t value = 0;

	for (int i = 0; i < 8; i++) {
		const uint8_t byte = *(*cursor)++;

		value = value << 7 | (byte & 0x7f);
		if (byte < 0x80)
			return value;
	}
	return value << 8 | *(*cursor)++;
}

/* ---- Reading ---- */

static int64_t offset_of(uint32_t number)
{
	return ((int64_t)number - 1) * PAGE_BYTES;
}

static bool read_bytes(struct database *database, int64_t offset, void *bytes, int size,
		       struct problem *problem)
{
	sqlite3_file *file = sql_database_file(database);

	errno = 0;

	const int code = file->pMethods->xRead(file, bytes, size, offset);

	return code == SQLITE_OK || sql_fail(database, code, problem);
}

/* Whether the pointer map describes it. The others never hold a job's data. */
static bool is_mapped(uint32_t number)
{
	return number > FIRST_MAP_PAGE && (number - FIRST_MAP_PAGE) % MAP_SPAN != 0 &&
	       number != LOCK_BYTE_PAGE;
}

/* Fills in all but the bytes. */
static bool look_up(struct database *database, uint32_t number, struct page *page,
		    struct problem *problem)
{
	const uint32_t distance = (number - FIRST_MAP_PAGE) % MAP_SPAN;
	uint8_t entry[MAP_ENTRY_BYTES];

	if (!is_mapped(number))
		return sql_damaged(database, problem);
	if (!read_bytes(database,
			offset_of(number - distance) + (int64_t)(distance - 1) * MAP_ENTRY_BYTES,
			entry, sizeof(entry), problem))
		return false;
	page->number = number;
	page->type = entry[0];
	page->parent = big_endian(entry + 1, PAGE_NUMBER_BYTES);
	return true;
}

static bool read_page(struct database *database, uint32_t number, struct page *page,
		      struct problem *problem)
{
	return look_up(database, number, page, problem) &&
	       read_bytes(database, offset_of(number), page->bytes, PAGE_BYTES, problem);
}

/* ---- B-tree pages ---- */

static size_t header_size(const struct page *page)
{
	return page->bytes[0] == LEAF_INDEX || page->bytes[0] == LEAF_TABLE ? 8 : 12;
}

/* Between the array of cell pointers and the cells. */
static size_t unallocated_start(const struct page *page)
{
	return header_size(page) + 2 * (size_t)big_endian(page->bytes + 3, 2);
}

static size_t unallocated_end(const struct page *page)
{
	return big_endian(page->bytes + 5, 2);
}

static bool is_btree(const struct page *page)
{
	const enum btree_type type = page->bytes[0];

	return (page->type == MAP_ROOT || page->type == MAP_BTREE) &&
	       (type == INTERIOR_INDEX || type == INTERIOR_TABLE || type == LEAF_INDEX ||
		type == LEAF_TABLE) &&
	       unallocated_start(page) <= unallocated_end(page) &&
	       unallocated_end(page) <= PAGE_BYTES;
}

/* How many bytes the cell has on overflow pages if `first` is the first of those, or else zero. */
static uint64_t overflow_size(const struct page *page, size_t cell, uint32_t first)
{
	const enum btree_type type = page->bytes[0];
	const uint64_t max_local = type == LEAF_TABLE ? MAX_TABLE_LOCAL : MAX_INDEX_LOCAL;

	if (type == INTERIOR_TABLE || cell >= PAGE_BYTES)
		return 0;

	const uint8_t *cursor =
		page->bytes + cell + (type == INTERIOR_INDEX ? PAGE_NUMBER_BYTES : 0);
	const uint64_t size = take_varint(&cursor);

	if (size <= max_local)
		return 0;
	if (type == LEAF_TABLE)
		take_varint(&cursor); /* the rowid */

	const uint64_t filling = MIN_LOCAL + (size - MIN_LOCAL) % OVERFLOW_CAPACITY;
	const uint64_t local = filling <= max_local ? filling : MIN_LOCAL;
	const size_t link = (size_t)(cursor - page->bytes) + (size_t)local;

	if (link + PAGE_NUMBER_BYTES > PAGE_BYTES ||
	    big_endian(page->bytes + link, PAGE_NUMBER_BYTES) != first)
		return 0;
	return size - local;
}

/* ---- Overflow pages ---- */

/* Finds where the data ends on the last page of a chain, from the cell that owns the chain. */
static bool find_end_of_chain(struct database *database, const struct page *last, size_t *end,
			      struct problem *problem)
{
	struct page page = {last->number, last->type, last->parent, {0}};
	uint64_t before = 0; /* bytes on the pages before the last */

	for (int count = 0; page.type == MAP_LATER_OVERFLOW && count < MAX_CHAIN_LENGTH; count++) {
		if (!look_up(database, page.parent, &page, problem))
			return false;
		before += OVERFLOW_CAPACITY;
	}

	const uint32_t first = page.number;

	if (!read_page(database, page.parent, &page, problem))
		return false;
	for (size_t at = header_size(&page); is_btree(&page) && at < unallocated_start(&page);
	     at += 2) {
		const uint64_t size = overflow_size(&page, big_endian(page.bytes + at, 2), first);

		if (size > before && size - before <= OVERFLOW_CAPACITY) {
			*end = PAGE_NUMBER_BYTES + (size_t)(size - before);
			return true;
		}
	}
	return sql_damaged(database, problem);
}

/* ---- Zeroing ---- */

static bool zero(struct database *database, const struct page *page, size_t start, size_t end,
		 struct problem *problem)
{
	static const uint8_t zeros[PAGE_BYTES];
	sqlite3_file *file = sql_database_file(database);

	if (memcmp(page->bytes + start, zeros, end - start) == 0)
		return true;
	errno = 0;

	const int code = file->pMethods->xWrite(file, zeros, (int)(end - start),
						offset_of(page->number) + (int64_t)start);

	return code == SQLITE_OK || sql_fail(database, code, problem);
}

bool pages_zero_unused(struct database *database, uint32_t number, struct problem *problem)
{
	struct page page = {0};
	size_t end = PAGE_BYTES;

	if (!is_mapped(number))
		return true;
	if (!read_page(database, number, &page, problem))
		return false;
	if (is_btree(&page))
		return zero(database, &page, unallocated_start(&page), unallocated_end(&page),
			    problem);
	if (page.type != MAP_FIRST_OVERFLOW && page.type != MAP_LATER_OVERFLOW)
		return sql_damaged(database, problem);

	const bool is_last = big_endian(page.bytes, PAGE_NUMBER_BYTES) == 0;

	return !is_last || (find_end_of_chain(database, &page, &end, problem) &&
			    zero(database, &page, end, PAGE_BYTES, problem));
}

bool pages_check_layout(struct database *database, struct problem *problem)
{
	int64_t page_size;
	int64_t has_map;
	uint8_t reserved;

	if (!sql_number(database, "PRAGMA page_size", VALUES(), &page_size, problem) ||
	    !sql_number(database, "PRAGMA auto_vacuum", VALUES(), &has_map, problem) ||
	    !read_bytes(database, RESERVED_SIZE_OFFSET, &reserved, sizeof(reserved), problem))
		return false;
	return (page_size == PAGE_BYTES && has_map && reserved == 0) ||
	       problem_set(problem,
			   "%s has been rebuilt with other settings; VACUUM it with "
			   "page_size = %d and auto_vacuum = INCREMENTAL",
			   database->path, PAGE_BYTES);
}
