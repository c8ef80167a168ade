/* Cron expressions: whatever is accepted fires at rising times, each of which finds itself. */
#include <stdlib.h>
#include <string.h>

#include "base/calendar.h"
#include "tests/fuzz/target.h"

#define NOW (INT64_C(1806760800) * SECOND) /* an hour before Lord Howe's clocks go back in 2027 */

static void check_times(const struct cron *cron)
{
	struct problem problem;
	const struct zone *zone = zone_find("Australia/Lord_Howe", &problem);
	int64_t earliest = NOW;

	if (!zone)
		abort();
	for (int round = 0; round < 4 && earliest != FOREVER; round++) {
		const int64_t time = calendar_next(cron, zone, earliest);

		if (time < earliest || calendar_next(cron, zone, time) != time)
			abort();
		earliest = clock_add(time, 1);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup(size > 0 ? (const char *)data : "", size);
	struct problem problem;
	struct cron cron;

	if (text && cron_parse(text, &cron, &problem))
		check_times(&cron);
	free(text);
	return 0;
}
