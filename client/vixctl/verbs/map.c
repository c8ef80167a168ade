/*
 * One loop reads items, posts their jobs and takes in the outcomes. Reading stops for good at the
 * first refusal, bad item or Ctrl-C; the jobs that were accepted are then still seen to their end.
 */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "client/vixctl/batch.h"
#include "client/vixctl/items.h"
#include "client/vixctl/job.h"
#include "client/vixctl/output.h"
#include "client/vixctl/pattern.h"
#include "client/vixctl/progress.h"
#include "proto/limits.h"

#define NAP (10 * MILLISECOND)

enum {
	MOST_OUTSTANDING = 20000,
	MOST_UNACCEPTED = 512,
	NAP_BACKLOG = 200,
	LONGEST_ARGUMENT = 128 * 1024 - 1, /* that Linux passes to a program */
};

static bool null_ended, no_wait;

struct map {
	struct events events;
	struct pattern pattern;
	struct items items;
	struct batch batch;
	struct progress progress;
	enum items_result input;
	struct problem problem; /* behind ITEMS_FAILED */
};

static void map_release(struct map *map)
{
	pattern_close(&map->pattern);
	items_close(&map->items);
	batch_release(&map->batch);
}

static uint64_t outstanding(const struct map *map)
{
	return map->batch.posted - map->batch.ended;
}

static bool is_reading(const struct map *map)
{
	return map->input != ITEMS_ENDED && map->input != ITEMS_FAILED && !map->batch.error &&
	       map->events.urgency == URGENCY_NONE;
}

static bool has_room(const struct map *map)
{
	return outstanding(map) < MOST_OUTSTANDING &&
	       map->batch.posted - map->batch.accepted < MOST_UNACCEPTED &&
	       !vixc_busy(map->events.client);
}

static void post_items(struct map *map)
{
	const char *item;

	while (is_reading(map) && has_room(map)) {
		map->input = items_next(&map->items, &item, &map->problem);
		if (map->input != ITEMS_FOUND)
			return;
		batch_add(&map->batch, pattern_post(&map->pattern, map->events.client, item));
	}
}

static int64_t draw_progress(struct map *map)
{
	struct progress_counts counts = {map->batch.ended, map->batch.failed, map->batch.posted,
					 TOTAL_EXACT};

	if (is_reading(map)) {
		uint64_t estimate = items_estimate(&map->items);

		counts.total = MAX(counts.total, estimate);
		counts.certainty = estimate ? TOTAL_ESTIMATED : TOTAL_SO_FAR;
	}
	return progress_draw(&map->progress, &counts);
}

/*
 * With a long backlog in the daemon, outcomes can gather: a wake-up for each would slow the jobs.
 */
static void nap_if_ahead(const struct map *map, bool wants_input, uint64_t just_ended)
{
	const struct timespec nap = clock_timespec(NAP);

	if (!wants_input && map->batch.posted == map->batch.accepted &&
	    outstanding(map) > NAP_BACKLOG && just_ended < NAP_BACKLOG)
		nanosleep(&nap, NULL);
}

static void take_turn(struct map *map)
{
	bool wants_input = is_reading(map) && map->input == ITEMS_NEED_INPUT;
	uint64_t ended_before = map->batch.ended;

	if (events_wait(&map->events, wants_input ? STDIN_FILENO : -1, draw_progress(map)) &&
	    !items_read(&map->items, &map->problem))
		map->input = ITEMS_FAILED;
	if (map->batch.accepted > 0) /* it has begun, so a restart should not leave it half done */
		vixc_set_wait_for_daemon(map->events.client, true);
	if (map->events.urgency != URGENCY_NONE)
		batch_cancel(&map->batch, map->events.client,
			     MIN(map->events.urgency, URGENCY_KILL));
	if (no_wait && !output_flush(&map->problem))
		map->input = ITEMS_FAILED;
	nap_if_ahead(map, wants_input, map->batch.ended - ended_before);
	post_items(map);
}

static int conclude(struct map *map)
{
	const struct batch *batch = &map->batch;

	progress_erase(&map->progress);

	int code = batch_report(batch);

	if (outstanding(map) > 0) {
		say("left without seeing %" PRIu64 " job%s end; 'vixctl list' shows them",
		    outstanding(map), plural(outstanding(map)));
		return VIXC_EXIT_OUTCOME_UNKNOWN;
	}
	if (map->input == ITEMS_FAILED && batch->accepted > 0)
		return fail("%s (the first %" PRIu64 " became jobs)", map->problem.text,
			    batch->accepted);
	if (map->input == ITEMS_FAILED)
		return fail("%s", map->problem.text);
	if (map->events.urgency != URGENCY_NONE && !batch->error) {
		say("cancelled %" PRIu64 " job%s; %" PRIu64 " had completed", batch->cancelled,
		    plural(batch->cancelled), batch->completed);
		return VIXC_EXIT_CANCELLED;
	}
	if (code == 0 && map->progress.enabled)
		say("%" PRIu64 " job%s completed in %s", batch->completed, plural(batch->completed),
		    duration_format(clock_monotonic() - map->progress.started_at).text);
	return code;
}

/* Passed on as it is, GNU parallel's notation would send the output of every job to one file. */
static bool check_notation(const char *text, struct problem *problem)
{
	static const char *const forms[][2] = {
		{"{.}", "${1%.*}"},
		{"{/}", "${1##*/}"},
		{"{//}", "$(dirname {})"},
		{"{/.}", "$(basename \"${1%.*}\")"},
	};

	if (strcmp(text, ":::") == 0)
		return problem_set(problem, "map has no ':::'; give the items on standard input");
	for (size_t index = 0; index < ARRAY_LENGTH(forms); index++)
		if (strstr(text, forms[index][0]))
			return problem_set(problem, "map has no %s; use --shell, and write \"%s\"",
					   forms[index][0], forms[index][1]);
	return true;
}

static bool check_request(char **words, struct problem *problem)
{
	const char *key = job_request.options.key;

	if (job_request.shell_text && !check_notation(job_request.shell_text, problem))
		return false;
	for (char **word = words; *word && job_takes_command(); word++)
		if (!check_notation(*word, problem))
			return false;
	if (job_request.reads_input)
		return problem_set(problem, "standard input holds the items; leave out --stdin");
	if (job_request.options.every && !no_wait)
		return problem_set(problem, "jobs with --every never end; add --no-wait");
	if (key && !strstr(key, PLACEHOLDER))
		return problem_set(problem, "all items would share one key; put {} in it");
	if (job_request.handler && words[0] && !strstr(words[0], PLACEHOLDER))
		return problem_set(problem,
				   "the payload lacks the item; put {} in it, or leave it out");
	return true;
}

static int run(struct vixc_client *client, char **words)
{
	CLEANUP(map_release)
	struct map map = {.batch.prints_ids = no_wait, .input = ITEMS_NEED_INPUT};
	struct vixc_job job;

	if (!check_request(words, &map.problem) || !job_build(&job, words, &map.problem) ||
	    !events_open(&map.events, client, &map.problem))
		return fail("%s", map.problem.text);
	job_request.options.report = !no_wait;
	pattern_open(&map.pattern, &job, job_request.shell_text);
	items_open(&map.items, STDIN_FILENO, null_ended,
		   job.handler ? MAX_PAYLOAD_SIZE : LONGEST_ARGUMENT);

	bool is_typed = isatty(STDIN_FILENO);

	if (is_typed)
		say("type an item on each line, then Ctrl-D");
	progress_open(&map.progress, !no_wait && !is_typed);
	if (!no_wait)
		events_catch(SIGINT);
	while ((is_reading(&map) || outstanding(&map) > 0) && map.events.urgency != URGENCY_LEAVE)
		take_turn(&map);
	return conclude(&map);
}

const struct verb verb_map = {
	.name = "map",
	.usage = JOB_USAGE,
	.summary = "Run a job for each line of input, for which {} stands",
	.example = "find . -name '*.log' -print0 | vixctl map -0 -- gzip {}",
	.known_as = "xargs parallel each batch",
	.options =
		(const struct verb_option[]){
			{"null", '0', NULL, &null_ended,
			 "items end with NUL, as from find -print0"},
			{"no-wait", 0, NULL, &no_wait, "print the ids, and leave the jobs to run"},
			{0},
		},
	.starts_jobs = true,
	.run = run,
};
