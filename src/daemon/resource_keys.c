#include "daemon/resource_keys.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "proto/limits.h"

enum {
	MAX_AMOUNT = 1000000000,
	MAX_LISTED = 4096, /* items, with their repeats */
	MAX_ITEM_SIZE = 255,
};

static bool is_repeat(char *const *items, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcmp(items[i], items[index]) == 0)
			return true;
	return false;
}

static bool check_items(const struct words *words, struct problem *problem)
{
	size_t different = 0;

	if (words->count == 0 || words->count > MAX_LISTED)
		return problem_set(problem, "list from 1 to %d of them", MAX_LISTED);
	for (size_t i = 0; i < words->count; i++) {
		if (strchr(words->list[i], ','))
			return problem_set(problem,
					   "'%.80s' holds a comma; separate them with spaces",
					   words->list[i]);
		if (!words->list[i][0] || strlen(words->list[i]) > MAX_ITEM_SIZE)
			return problem_set(problem, "an item has 1 to %d bytes", MAX_ITEM_SIZE);
		different += !is_repeat(words->list, i);
	}
	return different <= MAX_ITEMS ||
	       problem_set(problem, "there are more than %d different ones; use 'amount'",
			   MAX_ITEMS);
}

/* Such as 0-3 or 0..3. */
static bool is_range(const char *word)
{
	int end = 0;

	sscanf(word, "%*[0-9]-%*[0-9]%n", &end);
	sscanf(word, "%*[0-9]..%*[0-9]%n", &end);
	return end > 0 && !word[end];
}

/* In quotes, a range is meant as one item, such as a set of cores for taskset. */
static bool check_ranges(const struct words *words, const char *text, struct problem *problem)
{
	const bool has_quotes = strcspn(text, "'\"") < strcspn(text, COMMENT_MARKS);

	for (size_t i = 0; !has_quotes && i < words->count; i++)
		if (is_range(words->list[i]))
			return problem_set(problem,
					   "'%.80s' is not read as a range; list each item, as in "
					   "0 1 2 3, or quote it if it is one item",
					   words->list[i]);
	return true;
}

static bool parse_items(const struct assignment *assignment, struct problem *problem)
{
	CLEANUP(words_clear) struct words words = {0};

	if (!words_split(&words, assignment->text, problem) || !check_items(&words, problem) ||
	    !check_ranges(&words, assignment->text, problem))
		return false;
	*(char ***)assignment->field = TAKE(words.list);
	return true;
}

static bool parse_amount(const struct assignment *assignment, struct problem *problem)
{
	return count_parse(assignment->text, 1, MAX_AMOUNT, assignment->field, problem);
}

static bool parse_variable(const struct assignment *assignment, struct problem *problem)
{
	const char *name = assignment->text;
	bool valid = strlen(name) <= MAX_NAME_SIZE && !isdigit((unsigned char)name[0]);

	for (const char *letter = name; valid && *letter; letter++)
		valid = isalnum((unsigned char)*letter) || *letter == '_';
	if (!valid)
		return problem_set(problem,
				   "'%.80s' is no variable's name; use at most %d letters, digits "
				   "and underscores",
				   name, MAX_NAME_SIZE);
	if (strncmp(name, "VIX_", strlen("VIX_")) == 0)
		return problem_set(problem,
				   "names that begin with VIX_ are vixd's; choose another");
	return (*(char **)assignment->field = strdup(name)) || problem_no_memory(problem);
}

#define FIELD(member) offsetof(struct resource_settings, member)

/* clang-format off */
const struct key resource_keys[] = {
	{"items", .parse = parse_items, .offset = FIELD(items), .clear = key_clear_list,
	 .is_words = true},
	{"amount", .parse = parse_amount, .offset = FIELD(amount)},
	{"variable", .parse = parse_variable, .offset = FIELD(variable), .clear = key_clear_text},
	{0},
};
/* clang-format on */

bool resource_keys_parse_need(const struct assignment *assignment, struct problem *problem)
{
	struct worker_needs *needs = assignment->field;
	const size_t size = strcspn(assignment->text, "=");
	struct worker_need need = {.amount = 1};

	if (!resource_name_check(assignment->text, size, problem) ||
	    (assignment->text[size] &&
	     !count_parse(assignment->text + size + 1, 1, MAX_AMOUNT, &need.amount, problem)))
		return problem_advise(problem, "write one NAME or NAME=COUNT to a line");
	memcpy(need.resource, assignment->text, size);
	for (size_t i = 0; i < needs->count; i++)
		if (strcmp(needs->list[i].resource, need.resource) == 0)
			return problem_set(problem, "%s is needed twice; keep one", need.resource);
	if (needs->count == MAX_NEEDS)
		return problem_set(problem, "a worker has at most %d needs", MAX_NEEDS);
	needs->list[needs->count++] = need;
	return true;
}

/* Zero if it is not configured. One process never gets the same item twice. */
static uint64_t amount_of(const struct job_settings *settings, const char *name, bool for_one)
{
	for (size_t i = 0; i < settings->resource_count; i++) {
		const struct resource_settings *resource = &settings->resources[i];
		uint64_t amount = resource->amount;

		if (strcmp(resource->name, name) != 0)
			continue;
		for (size_t j = 0; resource->items && resource->items[j]; j++)
			amount += !for_one || !is_repeat(resource->items, j);
		return amount;
	}
	return 0;
}

static uint64_t needed_by(const struct worker_limits *limits, const char *name)
{
	for (size_t i = 0; i < limits->needs.count; i++)
		if (strcmp(limits->needs.list[i].resource, name) == 0)
			return limits->needs.list[i].amount * limits->processes;
	return 0;
}

/* Workers with an idle timeout can take turns, but the others never give anything back. */
static uint64_t left_for(const struct job_settings *settings, const struct worker_settings *worker,
			 const char *name)
{
	uint64_t left = amount_of(settings, name, false);

	for (size_t i = 0; i < settings->worker_count; i++) {
		const struct worker_settings *other = &settings->workers[i];

		if (other != worker && other->limits.idle_timeout == FOREVER)
			left -= MIN(left, needed_by(&other->limits, name));
	}
	return left;
}

static bool check_need(const struct job_settings *settings, const struct worker_settings *worker,
		       const struct worker_need *need, struct problem *problem)
{
	const char *name = need->resource;
	const uint64_t wanted = needed_by(&worker->limits, name);
	const uint64_t left = left_for(settings, worker, name);
	const uint64_t most = amount_of(settings, name, true);

	if (wanted > left)
		return problem_set(
			problem,
			"the processes of [worker %s] need %" PRIu64 " of %s, which has %" PRIu64
			"%s; give [resource %s] enough, or lower 'processes'",
			worker->name, wanted, name, left,
			left < amount_of(settings, name, false) ? " beside what other workers keep"
								: "",
			name);
	return need->amount <= most ||
	       problem_set(problem,
			   "[worker %s] needs %" PRIu64
			   " of %s, but one process can have at most %" PRIu64
			   "; ask for less, or list more items",
			   worker->name, need->amount, name, most);
}

static bool check_worker(const struct job_settings *settings, const struct worker_settings *worker,
			 struct problem *problem)
{
	for (size_t i = 0; i < worker->limits.needs.count; i++)
		if (!check_need(settings, worker, &worker->limits.needs.list[i], problem))
			return false;
	return true;
}

bool resource_keys_check(const struct job_settings *settings, struct problem *problem)
{
	const struct resource_settings *all = settings->resources;

	if (settings->resource_count > MAX_RESOURCES)
		return problem_set(problem, "there are more than %d resources", MAX_RESOURCES);
	for (size_t i = 0; i < settings->resource_count; i++) {
		if (!all[i].items == !all[i].amount)
			return problem_set(
				problem, "[resource %s] takes either 'items' or 'amount'; give one",
				all[i].name);
		for (size_t j = 0; all[i].variable && j < i; j++)
			if (all[j].variable && strcmp(all[i].variable, all[j].variable) == 0)
				return problem_set(problem,
						   "the resources %s and %s both set %s; keep one",
						   all[j].name, all[i].name, all[i].variable);
	}
	for (size_t i = 0; i < settings->worker_count; i++)
		if (!check_worker(settings, &settings->workers[i], problem))
			return false;
	return true;
}
