#include "tests/bench/compare.h"

#include <stdio.h>

#include "tests/bench/process.h"
#include "tests/bench/statistics.h"
#include "tests/bench/trial.h"

enum standing {
	STANDING_MEASURED,
	STANDING_MISSING,
	STANDING_FAILED,
};

struct entrant {
	const struct system *system;
	enum standing standing;
	struct sample samples[MAX_RUNS];
};

struct contest {
	const struct workload *workload;
	size_t runs;
	struct entrant entrants[MAX_SYSTEMS]; /* ours first */
	size_t count;
};

static void enter_systems(struct contest *contest, bool alone)
{
	for (size_t i = 0; i < (alone ? 1 : MAX_SYSTEMS) && contest->workload->systems[i]; i++) {
		struct entrant *entrant = &contest->entrants[contest->count++];

		entrant->system = contest->workload->systems[i];
		if (entrant->system->program && !program_exists(entrant->system->program))
			entrant->standing = STANDING_MISSING;
	}
}

/* Each round begins with another system, so that none always follows the same one. */
static bool run_round(struct contest *contest, size_t round)
{
	const struct workload *workload = contest->workload;
	bool passed = true;

	for (size_t turn = 0; turn < contest->count; turn++) {
		struct entrant *entrant = &contest->entrants[(round + turn) % contest->count];

		if (entrant->standing != STANDING_MEASURED ||
		    trial_run(workload->measure, entrant->system, &workload->shape,
			      &entrant->samples[round]))
			continue;
		entrant->standing = STANDING_FAILED;
		passed = false;
	}
	return passed;
}

static struct figure over_runs(const struct contest *contest, const struct entrant *entrant,
			       size_t index, unsigned percent)
{
	struct figure figure = entrant->samples[0].figures[index];
	double values[MAX_RUNS];

	for (size_t run = 0; run < contest->runs; run++)
		values[run] = entrant->samples[run].figures[index].value;
	figure.value = percentile(values, contest->runs, percent);
	return figure;
}

static struct figure score(const struct contest *contest, const struct entrant *entrant)
{
	return over_runs(contest, entrant, 0, 50);
}

/* Above 1 if ours is better. */
static double ratio(const struct contest *contest, const struct entrant *peer)
{
	struct figure ours = score(contest, contest->entrants), theirs = score(contest, peer);

	return ours.unit == UNIT_RATE ? ours.value / theirs.value : theirs.value / ours.value;
}

static const struct entrant *best_peer(const struct contest *contest)
{
	const struct entrant *best = NULL;

	for (size_t i = 1; i < contest->count; i++) {
		const struct entrant *peer = &contest->entrants[i];

		if (peer->standing == STANDING_MEASURED && !peer->system->yardstick &&
		    (!best || ratio(contest, peer) < ratio(contest, best)))
			best = peer;
	}
	return best;
}

/* To three digits. */
static void print_value(struct figure figure)
{
	static const char *const suffixes[][4] = {
		[UNIT_RATE] = {"/s", "k/s", "M/s", "G/s"},
		[UNIT_NANOSECONDS] = {"ns", "us", "ms", "s"},
		[UNIT_BYTES] = {"B", "kB", "MB", "GB"},
	};
	size_t scale = 0;

	for (; figure.value >= 999.5 && scale + 1 < ARRAY_LENGTH(suffixes[0]); scale++)
		figure.value /= 1000;
	printf("%.3g%s", figure.value, suffixes[figure.unit][scale]);
}

static void print_score(const struct contest *contest, const struct entrant *entrant)
{
	printf("  %s ", entrant->system->name);
	if (entrant->standing == STANDING_MEASURED)
		print_value(score(contest, entrant));
	else if (entrant->standing == STANDING_MISSING)
		printf("is missing (install %s)", entrant->system->package);
	else
		printf("FAILED");
}

/* The ratio is cut, not rounded, so that 1.96 does not pass for 2. */
static void print_ratio(double value)
{
	printf("  %.2fx", (double)(int64_t)(value * 100) / 100);
}

static void print_headline(const struct contest *contest)
{
	const struct entrant *ours = contest->entrants;
	const struct entrant *best =
		ours->standing == STANDING_MEASURED ? best_peer(contest) : NULL;

	for (size_t i = 0; i < contest->count; i++)
		if (i == 0 || contest->entrants[i].standing != STANDING_MEASURED)
			print_score(contest, &contest->entrants[i]);
	if (best) {
		print_score(contest, best);
		print_ratio(ratio(contest, best));
	}
	putchar('\n');
}

static void print_details(const struct contest *contest, const struct entrant *entrant)
{
	for (size_t i = 0; i < entrant->samples[0].count; i++) {
		struct figure median = over_runs(contest, entrant, i, 50);

		printf("  %s ", median.name);
		print_value(median);
		if (i > 0 || contest->runs == 1)
			continue;
		printf(" (");
		print_value(over_runs(contest, entrant, i, 0));
		printf(" to ");
		print_value(over_runs(contest, entrant, i, 100));
		printf(")");
	}
	if (entrant->system->yardstick && contest->entrants->standing == STANDING_MEASURED) {
		printf("  not a peer; against it:");
		print_ratio(ratio(contest, entrant));
	}
	putchar('\n');
}

static void print_report(const struct contest *contest)
{
	printf("%-22s", contest->workload->name);
	if (contest->count == 1 && contest->entrants->standing == STANDING_MEASURED) {
		print_details(contest, contest->entrants);
		return;
	}
	print_headline(contest);
	for (size_t i = 0; i < contest->count; i++) {
		if (contest->entrants[i].standing != STANDING_MEASURED)
			continue;
		printf("    %-18s", contest->entrants[i].system->name);
		print_details(contest, &contest->entrants[i]);
	}
}

bool compare(const struct workload *workload, size_t runs, bool alone)
{
	struct contest contest = {.workload = workload, .runs = runs};
	bool passed = true;

	enter_systems(&contest, alone);
	for (size_t round = 0; round < runs; round++)
		passed &= run_round(&contest, round);
	print_report(&contest);
	fflush(stdout);
	return passed;
}
