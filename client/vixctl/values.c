#include "client/vixctl/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "client/vixctl/output.h"
#include "client/vixctl/times.h"
#include "proto/limits.h"

typedef bool part_parser(const char *part, void *target, struct problem *problem);

/* An unset shell variable gives an empty word, which must not pass for "use the default". */
static bool parse_name(const char *text, void *target, struct problem *problem)
{
	*(const char **)target = text;
	return *text || problem_set(problem, "the name is empty; give one");
}

static bool parse_text(const char *text, void *target, struct problem *problem UNUSED)
{
	*(const char **)target = text;
	return true;
}

void text_list_add(struct text_list *list, const char *text)
{
	list->items = must(reallocarray(list->items, list->count + 2, sizeof(*list->items)));
	list->items[list->count++] = text;
	list->items[list->count] = NULL;
}

static bool parse_option_name(const char *text, void *target, struct problem *problem UNUSED)
{
	text_list_add(target, text + strspn(text, "-"));
	return true;
}

static bool parse_variable(const char *text, void *target, struct problem *problem)
{
	if (*text == '=' || !strchr(text, '='))
		return problem_set(problem, "'%.80s' sets no variable; write NAME=VALUE", text);
	text_list_add(target, text);
	return true;
}

static bool parse_parts(const char *text, const char *separators, part_parser *parse, void *target,
			struct problem *problem)
{
	CLEANUP(free_scoped) char *copy = must(strdup(text));
	char *rest;
	char *part = strtok_r(copy, separators, &rest);

	if (!part)
		return parse(copy, target, problem);
	for (; part; part = strtok_r(NULL, separators, &rest))
		if (!parse(part, target, problem))
			return false;
	return true;
}

static bool read_id_range(const char *text, uint64_t *first, uint64_t *last)
{
	CLEANUP(free_scoped) char *copy = must(strdup(text));
	char *end = copy;
	const char *start = strsep(&end, "-");
	struct problem ignored;

	return count_parse(start, 1, INT64_MAX, first, &ignored) &&
	       count_parse(end ? end : start, *first, INT64_MAX, last, &ignored);
}

void id_list_add(struct id_list *list, uint64_t id)
{
	if (list->count == list->capacity) {
		list->capacity = list->capacity * 2 + 8;
		list->ids = must(reallocarray(list->ids, list->capacity, sizeof(id)));
	}
	list->ids[list->count++] = id;
}

static int compare_ids(const void *one, const void *other)
{
	const uint64_t *first = one, *second = other;

	return (*first > *second) - (*first < *second);
}

void id_list_sort(struct id_list *list)
{
	if (list->count > 0)
		qsort(list->ids, list->count, sizeof(*list->ids), compare_ids);
}

static bool parse_id_range(const char *text, void *target, struct problem *problem)
{
	struct id_list *list = target;
	uint64_t first, last;

	if (strcmp(text, NO_IDS) == 0)
		return problem_set(problem, "no job was selected; see what 'vixctl list' shows");
	if (!read_id_range(text, &first, &last))
		return problem_set(problem, "'%.80s' is not a job id; write it like 7, 7,9 or 7-12",
				   text);
	if (last - first >= MAX_IDS - list->count)
		return problem_set(problem, "that is too many ids; give at most %d", MAX_IDS);
	for (uint64_t id = first; id <= last; id++)
		id_list_add(list, id);
	return true;
}

/* White space separates too, for the sake of "$(vixctl map --no-wait ...)". */
static bool parse_ids(const char *text, void *target, struct problem *problem)
{
	return parse_parts(text, ", \t\r\n", parse_id_range, target, problem);
}

static bool parse_code_range(const char *text, void *target, struct problem *problem)
{
	struct code_list *list = target;
	uint64_t first, last;

	if (!read_id_range(text, &first, &last) || last > MAX_EXIT_CODE)
		return problem_set(problem,
				   "'%.80s' is no exit code from 1 to %d; write them like 2,64-78",
				   text, MAX_EXIT_CODE);
	for (uint32_t code = (uint32_t)first; code <= last; code++) {
		size_t place = 0;

		while (place < list->count && list->codes[place] != code)
			place++;
		if (place == list->count)
			list->codes[list->count++] = code;
	}
	return true;
}

static bool parse_codes(const char *text, void *target, struct problem *problem)
{
	return parse_parts(text, ", ", parse_code_range, target, problem);
}

static bool parse_count(const char *text, void *target, struct problem *problem)
{
	struct optional_count *count = target;

	count->given = true;
	return count_parse(text, 0, UINT32_MAX, &count->value, problem);
}

static bool parse_duration(const char *text, void *target, struct problem *problem)
{
	int64_t *duration = target;

	if (!duration_parse(text, duration, problem))
		return false;
	*duration = MAX(*duration, 1);
	return true;
}

static bool parse_period(const char *text, void *target, struct problem *problem)
{
	return duration_parse(text, target, problem) &&
	       (*(int64_t *)target > 0 ||
		problem_set(problem,
			    "'%.80s' is no time at all; give more, or leave the option out", text));
}

static bool parse_time(const char *text, void *target, struct problem *problem)
{
	return time_parse(text, clock_wall(), target, problem);
}

static bool parse_past_time(const char *text, void *target, struct problem *problem)
{
	return time_parse_past(text, clock_wall(), target, problem);
}

static bool is_ids(const char *text)
{
	struct id_list list = {0};
	bool parsed = parse_ids(text, &list, &(struct problem){0});

	free(list.ids);
	return parsed;
}

static bool is_duration(const char *text)
{
	return parse_duration(text, &(int64_t){0}, &(struct problem){0});
}

static bool is_time(const char *text)
{
	return parse_time(text, &(int64_t){0}, &(struct problem){0});
}

static bool parse_drain_bound(const char *text, void *target, struct problem *problem)
{
	struct vixc_drain *drain = target;

	drain->has_timeout = true;
	drain->timeout = VIXC_FOREVER;
	return strcasecmp(text, "none") == 0 || duration_parse(text, &drain->timeout, problem);
}

const char *priority_name(enum vixc_priority priority)
{
	static const char *const names[] = {"lowest", "low", "normal", "high", "highest"};
	size_t index = (size_t)(priority - VIXC_PRIORITY_LOWEST);

	return index < ARRAY_LENGTH(names) ? names[index] : "";
}

static struct vixc_name priority_choice(int index)
{
	struct vixc_name name;

	snprintf(name.text, sizeof(name.text), "%s", priority_name(VIXC_PRIORITY_LOWEST + index));
	return name;
}

static struct vixc_name state_choice(int index)
{
	return index < VIXC_STATE_INTERRUPTED ? vixc_state_name((enum vixc_state)(index + 1))
					      : (struct vixc_name){""};
}

static struct vixc_name policy_choice(int index)
{
	return index < VIXC_POLICY_INTERRUPT ? vixc_policy_name((enum vixc_policy)(index + 1))
					     : (struct vixc_name){""};
}

static bool refuse_choice(const struct value_type *type, const char *text, struct problem *problem)
{
	char choices[256] = "";

	for (int index = 0; *type->choice(index).text; index++) {
		size_t used = strlen(choices);

		snprintf(choices + used, sizeof(choices) - used, "%s%s", index > 0 ? ", " : "",
			 type->choice(index).text);
	}
	return problem_set(problem, "'%.80s' is not one of %s", text, choices);
}

static bool parse_priority(const char *text, void *target, struct problem *problem)
{
	for (enum vixc_priority priority = VIXC_PRIORITY_LOWEST; *priority_name(priority);
	     priority++)
		if (strcasecmp(text, priority_name(priority)) == 0) {
			*(enum vixc_priority *)target = priority;
			return true;
		}
	return refuse_choice(&value_priority, text, problem);
}

static bool parse_state(const char *text, void *target, struct problem *problem)
{
	enum vixc_state state = vixc_state_parse(text);

	*(unsigned *)target |= STATE_BIT(state);
	return state != VIXC_STATE_NONE || refuse_choice(&value_states, text, problem);
}

static bool parse_states(const char *text, void *target, struct problem *problem)
{
	return parse_parts(text, ", ", parse_state, target, problem);
}

static bool parse_policy(const char *text, void *target, struct problem *problem)
{
	enum vixc_policy *policy = target;

	*policy = vixc_policy_parse(text);
	return *policy != VIXC_POLICY_DEFAULT || refuse_choice(&value_policy, text, problem);
}

const struct value_type value_text = {"TEXT", .parse = parse_text};
const struct value_type value_nonempty_text = {"TEXT", .parse = parse_name};
const struct value_type value_option_names = {"OPTION", .parse = parse_option_name};
const struct value_type value_file = {"PATH", parse_name, .completion = COMPLETE_FILES};
const struct value_type value_directory = {"DIR", parse_name, .completion = COMPLETE_DIRECTORIES};
const struct value_type value_verb = {"VERB", parse_name, .completion = COMPLETE_VERBS};
const struct value_type value_queue = {"NAME", parse_name, .completion = COMPLETE_QUEUES};
const struct value_type value_handler = {"NAME", parse_name, .completion = COMPLETE_HANDLERS};
const struct value_type value_variable = {"NAME=VALUE", .parse = parse_variable};
const struct value_type value_ids = {"ID", parse_ids, COMPLETE_JOBS,
				     .job_states = UNFINISHED_STATES | FINAL_STATES,
				     .recognises = is_ids};
const struct value_type value_unfinished_ids = {"ID", parse_ids, COMPLETE_JOBS,
						.job_states = UNFINISHED_STATES};
const struct value_type value_final_ids = {"ID", parse_ids, COMPLETE_JOBS,
					   .job_states = FINAL_STATES};
const struct value_type value_codes = {"CODES", parse_codes, .recognises = is_ids};
const struct value_type value_count = {"N", .parse = parse_count};
const struct value_type value_duration = {"DURATION", parse_duration, .recognises = is_duration};
const struct value_type value_period = {"DURATION", parse_period, .recognises = is_duration};
const struct value_type value_time = {"TIME", parse_time, .recognises = is_time};
const struct value_type value_past_time = {"TIME", .parse = parse_past_time};
const struct value_type value_priority = {"LEVEL", parse_priority, COMPLETE_CHOICES,
					  .choice = priority_choice};
const struct value_type value_states = {"STATE", parse_states, COMPLETE_CHOICES,
					.choice = state_choice};
const struct value_type value_policy = {"POLICY", parse_policy, COMPLETE_CHOICES,
					.choice = policy_choice};
const struct value_type value_drain_bound = {"DURATION", .parse = parse_drain_bound};
