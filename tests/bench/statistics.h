#ifndef BENCH_STATISTICS_H
#define BENCH_STATISTICS_H

#include <stdlib.h>

static inline int compare_values(const void *left, const void *right)
{
	double first = *(const double *)left, second = *(const double *)right;

	return (first > second) - (first < second);
}

/* By nearest rank: 0 is the least, and 100 the greatest. Sorts the values, which are not none. */
static inline double percentile(double *values, size_t count, unsigned percent)
{
	qsort(values, count, sizeof(*values), compare_values);
	return values[((count - 1) * percent + 50) / 100];
}

#endif
