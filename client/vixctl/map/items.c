#include "client/vixctl/map/items.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/vixctl/output.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	READ_SIZE = 64 * 1024
};

void items_open(struct items *items, int descriptor, bool null_ended, size_t longest)
{
	struct stat file;

	*items = (struct items){
		.descriptor = descriptor, .null_ended = null_ended, .longest = longest};
	items->buffer = must(malloc(longest + READ_SIZE + 1));
	items->buffer[0] = '\0';
	if (fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode))
		items->bytes_in_all = (uint64_t)file.st_size;
}

void items_close(struct items *items)
{
	free(items->buffer);
}

/* The buffer always ends with a NUL of our own, so both scans stop there. */
static enum items_result cut(struct items *items, char **piece, struct problem *problem)
{
	items->scanned += strcspn(items->buffer + items->scanned, items->null_ended ? "" : "\r\n");

	bool is_ended = items->scanned < items->end;

	if (items->scanned - items->start > items->longest) {
		problem_set(problem, "item %" PRIu64 " is longer than %zu bytes; %s",
			    items->count + 1, items->longest,
			    items->null_ended ? "if the items are lines, leave out -0"
					      : "give the name of a file instead");
		return ITEMS_FAILED;
	}
	if (is_ended && !items->null_ended && items->buffer[items->scanned] == '\0') {
		problem_set(problem,
			    "item %" PRIu64 " holds a NUL byte; add -0 if that ends the items, "
			    "or convert UTF-16 with iconv",
			    items->count + 1);
		return ITEMS_FAILED;
	}
	if (!is_ended && !items->at_end)
		return ITEMS_NEED_INPUT;
	if (items->start == items->end)
		return ITEMS_ENDED;
	*piece = items->buffer + items->start;
	items->buffer[items->scanned] = '\0';
	items->scanned += is_ended;
	items->bytes_taken += items->scanned - items->start;
	items->start = items->scanned;
	return ITEMS_FOUND;
}

enum items_result items_next(struct items *items, const char **item, struct problem *problem)
{
	enum items_result result;
	char *piece;

	while ((result = cut(items, &piece, problem)) == ITEMS_FOUND) {
		if (!items->null_ended &&
		    strncmp(piece, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
			piece += strlen(BYTE_ORDER_MARK);
		if (items->null_ended || piece[strspn(piece, " \t")]) {
			items->count++;
			*item = piece;
			break;
		}
	}
	return result;
}

bool items_read(struct items *items, struct problem *problem)
{
	if (items->start > 0) {
		memmove(items->buffer, items->buffer + items->start, items->end - items->start);
		items->end -= items->start;
		items->scanned -= items->start;
		items->start = 0;
	}

	ssize_t size = read(items->descriptor, items->buffer + items->end, READ_SIZE);

	items->at_end = size == 0;
	items->end += (size_t)MAX(size, 0);
	items->buffer[items->end] = '\0';
	return size >= 0 || errno == EAGAIN || problem_system(problem, "cannot read the items");
}

uint64_t items_estimate(const struct items *items)
{
	if (items->bytes_taken == 0 || items->bytes_in_all < items->bytes_taken)
		return 0;
	return (uint64_t)((double)items->count * (double)items->bytes_in_all /
			  (double)items->bytes_taken);
}
