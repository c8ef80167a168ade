#include "keeper/process/usage.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "keeper/process/footprint.h"

#define SHORTEST_INTERVAL (50 * MILLISECOND)

enum {
	COST_RATIO = 100,	/* of the time between two samples to the time that one takes */
	URGENT_COST_RATIO = 10, /* the same, for a tree that may be past its limit */
};

struct pace {
	int64_t busy, resting; /* the longest intervals */
};

static const struct pace with_limit = {100 * MILLISECOND, SECOND};
static const struct pace without_limit = {500 * MILLISECOND, 3 * SECOND};

void usage_begin(struct usage *usage, uint64_t limit)
{
	const int64_t now = clock_monotonic();

	*usage = (struct usage){
		.limit = limit ?: UINT64_MAX,
		.began_at = now,
		.sample_at = now + SHORTEST_INTERVAL,
	};
}

/* Waiting for a core is no cost. */
static int64_t own_time(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* Returns whether anything has changed. */
static bool add_up(struct usage *usage, const struct tree *tree, const struct process_table *table)
{
	const struct usage last = *usage;

	usage->user_time = tree->user_time;
	usage->system_time = tree->system_time;
	for (size_t i = 0; i < table->count; i++) {
		usage->user_time += table->processes[i].user_time;
		usage->system_time += table->processes[i].system_time;
	}
	usage->resident = footprint_resident(table);
	return usage->user_time != last.user_time || usage->system_time != last.system_time ||
	       usage->resident != last.resident;
}

static void measure_memory(struct usage *usage, const struct process_table *table, int64_t now)
{
	const bool suspect = usage->resident > usage->limit;
	const int64_t start = own_time();

	if (table->count <= 1 && !suspect) {
		usage->memory = usage->resident;
	} else if (now - usage->exact_at >=
		   usage->exact_cost * (suspect ? URGENT_COST_RATIO : COST_RATIO)) {
		usage->memory = footprint_exact(table);
		usage->exact_at = now;
		usage->exact_cost = own_time() - start;
	} else {
		return;
	}
	usage->stale = false;
	usage->peak = MAX(usage->peak, usage->memory);
}

static int64_t next_interval(const struct usage *usage, int64_t now)
{
	const struct pace *pace = usage->limit == UINT64_MAX ? &without_limit : &with_limit;
	const int64_t by_age = MIN((now - usage->began_at) / 4, pace->busy);
	const int64_t by_rest = MIN((now - usage->changed_at) / 2, pace->resting);

	return MAX(SHORTEST_INTERVAL, MAX(by_age, by_rest));
}

bool usage_sample(struct usage *usage, const struct tree *tree)
{
	CLEANUP(process_table_free) struct process_table table = {0};
	const int64_t now = clock_monotonic();
	const int64_t start = own_time();

	process_table_read_descendants(&table);

	const int64_t cost = own_time() - start;

	if (add_up(usage, tree, &table)) {
		usage->changed_at = now;
		usage->stale = true;
	}
	if (usage->stale) {
		usage->own_peak = usage->own_peak ?: footprint_own_peak();
		measure_memory(usage, &table, now);
		usage->changes++;
	}
	usage->sample_at = now + MAX(next_interval(usage, now), cost * COST_RATIO);
	return usage->memory <= usage->limit;
}

uint64_t usage_peak(const struct usage *usage, const struct tree *tree)
{
	const bool is_keepers = usage->peak > 0 && tree->peak_memory <= usage->own_peak;

	return is_keepers ? usage->peak : MAX(usage->peak, tree->peak_memory);
}
