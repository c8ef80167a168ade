/* Times and durations from the command line: whatever is accepted is in range and reads back. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "client/vixctl/times.h"
#include "tests/fuzz/target.h"

#define NOW (INT64_C(1806192000) * SECOND) /* the night when Europe's clocks go forward in 2027 */

static void check_time(const char *text)
{
	struct problem problem;
	int64_t time, again;

	if (!time_parse(text, NOW, &time, &problem))
		return;
	if (time <= 0)
		abort();
	/* In UTC, the first and last days of the range can fall into the years outside it. */
	if (time_parse(time_format_rfc3339(time).text, NOW, &again, &problem) &&
	    again != time - time % MICROSECOND)
		abort();
}

static void check_duration(const char *text)
{
	struct problem problem;
	int64_t duration, again;

	if (!duration_parse(text, &duration, &problem))
		return;
	if (duration < 0 || !duration_parse(duration_format(duration).text, &again, &problem) ||
	    again > duration)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup(size > 0 ? (const char *)data : "", size);

	if (text && setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true) == 0) {
		check_time(text);
		check_duration(text);
	}
	free(text);
	return 0;
}
