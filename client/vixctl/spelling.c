#include "client/vixctl/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

enum {
	LONGEST_WORD = 32
};

static bool same_letter(char one, char other)
{
	return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(const char *one, const char *other)
{
	size_t rows = strlen(one), columns = strlen(other);
	size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};

	if (rows > LONGEST_WORD || columns > LONGEST_WORD)
		return SIZE_MAX;
	for (size_t i = 0; i <= rows; i++)
		for (size_t j = 0; j <= columns; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}

			size_t best = cost[i - 1][j - 1] + !same_letter(one[i - 1], other[j - 1]);

			best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(one[i - 1], other[j - 2]) &&
			    same_letter(one[i - 2], other[j - 1]))
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	return cost[rows][columns];
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
	size_t length = strlen(suggestion->word);
	bool abbreviates = length > 1 && strncasecmp(suggestion->word, name, length) == 0;
	size_t distance = abbreviates ? 1 : edit_distance(suggestion->word, name);

	if (distance > (length + 1) / 3 ||
	    (suggestion->nearest && distance >= suggestion->distance))
		return;
	suggestion->nearest = name;
	suggestion->distance = distance;
}
