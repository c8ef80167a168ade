/* Durations, sizes and counts: what is accepted is in range, and what is printed can be read. */
#include "base/units.h"

#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/target.h"

static void check_duration(const char *text)
{
	struct problem problem;
	int64_t duration;

	if (duration_parse(text, &duration, &problem) &&
	    (duration < 0 || !duration_parse(duration_format(duration).text, &duration, &problem)))
		abort();
}

static void check_size(const char *text)
{
	struct problem problem;
	uint64_t size;

	if (size_parse(text, &size, &problem) &&
	    (size > INT64_MAX || !size_parse(size_format(size).text, &size, &problem)))
		abort();
}

static void check_count(const char *text)
{
	struct problem problem;
	uint64_t count;

	if (count_parse(text, 1, 1000, &count, &problem) && (count < 1 || count > 1000))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup(size > 0 ? (const char *)data : "", size);

	if (text) {
		check_duration(text);
		check_size(text);
		check_count(text);
	}
	free(text);
	return 0;
}
