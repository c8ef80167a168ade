#include "client/vixctl/map/items.h"

#include <string.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "client/vixctl/output.h"
#include "tests/runner.h"

#define BYTES(literal) literal, sizeof(literal) - 1

enum {
	LONGEST = 16
};

/* A socket that gives the input in reads of so many bytes. */
static int open_input(const char *input, size_t size, size_t step)
{
	int ends[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
	for (size_t at = 0; at < size; at += step)
		ck_assert_int_gt(write(ends[1], input + at, MIN(step, size - at)), 0);
	close(ends[1]);
	return ends[0];
}

/* Each item in brackets, then any problem. */
static char *split(int input, bool null_ended)
{
	CLEANUP(items_close) struct items items;
	struct problem problem = {0};
	struct string_builder builder;
	FILE *stream = string_begin(&builder);
	enum items_result result;
	const char *item;

	items_open(&items, input, null_ended, LONGEST);
	while ((result = items_next(&items, &item, &problem)) < ITEMS_ENDED)
		if (result == ITEMS_FOUND)
			fprintf(stream, "[%s]", item);
		else
			ck_assert(items_read(&items, &problem));
	fputs(problem.text, stream);
	return string_end(&builder);
}

/* However the input is cut into reads. */
static void expect_items(const char *input, size_t size, bool null_ended, const char *expected)
{
	for (size_t step = 1; step <= size + 1; step++) {
		CLEANUP(close_scoped) int descriptor = open_input(input, size, step);
		CLEANUP(free_scoped) char *found = split(descriptor, null_ended);

		ck_assert_str_eq(found, expected);
	}
}

TEST(lines_may_end_in_any_way_or_not_at_all)
{
	expect_items(BYTES("a\nb\r\nc\rd"), false, "[a][b][c][d]");
}

TEST(byte_order_marks_and_blank_lines_are_no_items)
{
	expect_items(BYTES("\xef\xbb\xbfx\n\n \t\r\n\xef\xbb\xbfy\n\n"), false, "[x][y]");
	expect_items(BYTES(""), false, "");
}

TEST(a_line_keeps_its_spaces_quotes_and_bytes)
{
	expect_items(BYTES(" a 'b' \\\xff \n"), false, "[ a 'b' \\\xff ]");
}

TEST(items_that_end_with_nul_are_taken_exactly)
{
	expect_items(BYTES("\xef\xbb\xbfx\r\n\0\0 \0y"), true, "[\xef\xbb\xbfx\r\n][][ ][y]");
}

TEST(a_nul_in_a_line_is_refused)
{
	expect_items(BYTES("a\nb\0c\0"), false,
		     "[a]item 2 holds a NUL byte; add -0 if that ends the items, "
		     "or convert UTF-16 with iconv");
}

TEST(an_item_past_the_limit_is_refused)
{
	expect_items(BYTES("0123456789abcdef\n0123456789abcdefg\nz\n"), false,
		     "[0123456789abcdef]item 2 is longer than 16 bytes; "
		     "give the name of a file instead");
}
