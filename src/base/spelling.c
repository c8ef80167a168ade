#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/macros.h"

enum {
	LONGEST_WORD = 32,
	SHORTEST_BEGINNING = 3,
};

static bool same(char one, char other)
{
	return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t count_edits(const char *one, size_t rows, const char *other, size_t columns)
{
	size_t edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t best = i + j;

			if (i > 0 && j > 0)
				best = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
					   edits[i - 1][j - 1] + !same(one[i - 1], other[j - 1]));
			if (i > 1 && j > 1 && same(one[i - 1], other[j - 2]) &&
			    same(one[i - 2], other[j - 1]))
				best = MIN(best, edits[i - 2][j - 2] + 1);
			edits[i][j] = best;
		}
	}
	return edits[rows][columns];
}

void spelling_consider(struct spelling *spelling, const char *candidate)
{
	size_t typed = strlen(spelling->typed), length = strlen(candidate);

	if (typed > LONGEST_WORD || length > LONGEST_WORD)
		return;

	size_t shorter = MIN(typed, length);
	size_t distance = count_edits(spelling->typed, typed, candidate, length);
	bool near = distance <= (MAX(typed, length) + 1) / 3 ||
		    (shorter >= SHORTEST_BEGINNING &&
		     strncasecmp(spelling->typed, candidate, shorter) == 0);

	if (near && (!spelling->nearest || distance < spelling->distance)) {
		spelling->nearest = candidate;
		spelling->distance = distance;
	}
}
