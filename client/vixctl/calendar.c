#include "client/vixctl/calendar.h"

#include <stdio.h>

#include "base/calendar.h"
#include "base/zone_name.h"
#include "client/vixctl/output.h"

enum {
	PRINTED_TIMES = 10
};

static bool parse_cron(const char *text, void *target, struct problem *problem)
{
	struct cron cron;

	*(const char **)target = text;
	return cron_parse(text, &cron, problem);
}

const struct value_type value_cron = {"EXPRESSION", .parse = parse_cron};

bool calendar_print(const struct vixc_options *options, struct problem *problem)
{
	int64_t time = options->at ?: clock_add(clock_wall(), options->delay);
	const struct zone *zone = NULL;
	struct zone_name own;
	struct cron cron;

	if ((!options->zone && !zone_name_own(&own, problem)) ||
	    !calendar_check(options->cron, options->zone ?: own.text, time, &cron, &zone, problem))
		return false;
	for (int i = 0; i < PRINTED_TIMES && (time = calendar_next(&cron, zone, time)) != FOREVER;
	     i++)
		puts(calendar_format(zone, time++).text);
	return output_flush(problem);
}
