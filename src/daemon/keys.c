#include "daemon/keys.h"

#include <ctype.h>
#include <grp.h>
#include <string.h>

#include "base/bashisms.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/spelling.h"
#include "base/units.h"
#include "daemon/path.h"
#include "daemon/resource_keys.h"
#include "proto/limits.h"
#include "proto/names.h"
#include "rpc/server.h"

enum {
	MAX_THREADS = 4096,
	MAX_RECORDS = 1000000000,
};

static bool is_none(const struct assignment *assignment)
{
	return strcasecmp(assignment->text, "none") == 0;
}

static bool parse_path(const struct assignment *assignment, struct problem *problem)
{
	char **path = assignment->field;

	free(*path);
	*path = path_resolve(assignment->text, assignment->directory, problem);
	return *path != NULL;
}

static bool parse_plugin(const struct assignment *assignment, struct problem *problem)
{
	CLEANUP(free_scoped)
	char *path = path_resolve(assignment->text, assignment->directory, problem);

	return path && words_add(assignment->field, path, problem);
}

static bool parse_positive(const struct assignment *assignment, uint32_t highest,
			   struct problem *problem)
{
	uint64_t count;

	if (!count_parse(assignment->text, 1, highest, &count, problem))
		return false;
	*(uint32_t *)assignment->field = (uint32_t)count;
	return true;
}

static bool parse_threads(const struct assignment *assignment, struct problem *problem)
{
	return parse_positive(assignment, MAX_THREADS, problem);
}

static bool parse_slots(const struct assignment *assignment, struct problem *problem)
{
	return parse_positive(assignment, MAX_SLOTS, problem);
}

static bool parse_queue_slots(const struct assignment *assignment, struct problem *problem)
{
	uint64_t slots = 0;

	if (!is_none(assignment) && !count_parse(assignment->text, 0, MAX_SLOTS, &slots, problem))
		return problem_advise(problem, "for no limit, write 'none'");
	*(int64_t *)assignment->field = (int64_t)slots;
	return true;
}

static bool parse_rate(const struct assignment *assignment, struct problem *problem)
{
	return rate_parse(assignment->text, assignment->field, problem);
}

static bool parse_max_queued(const struct assignment *assignment, struct problem *problem)
{
	return count_parse(assignment->text, 1, MAX_RECORDS, assignment->field, problem);
}

static bool parse_history(const struct assignment *assignment, struct problem *problem)
{
	return count_parse(assignment->text, 0, MAX_RECORDS, assignment->field, problem);
}

static bool parse_size(const struct assignment *assignment, struct problem *problem)
{
	return size_parse(assignment->text, assignment->field, problem);
}

static bool parse_log_limit(const struct assignment *assignment, struct problem *problem)
{
	return parse_size(assignment, problem) &&
	       (*(uint64_t *)assignment->field > 0 ||
		problem_set(problem, "0 could mean no output or no limit; write 1 to keep the "
				     "least, or a large size such as 1000T"));
}

static bool parse_duration(const struct assignment *assignment, struct problem *problem)
{
	return duration_parse(assignment->text, assignment->field, problem);
}

static bool parse_bound(const struct assignment *assignment, struct problem *problem)
{
	*(int64_t *)assignment->field = FOREVER;
	return is_none(assignment) || parse_duration(assignment, problem);
}

static bool parse_policy(const struct assignment *assignment, struct problem *problem)
{
	int policy;

	if (!enum_parse(&vix__policy__descriptor, assignment->text, &policy, problem))
		return false;
	*(Vix__Policy *)assignment->field = (Vix__Policy)policy;
	return true;
}

static bool parse_last_policy(const struct assignment *assignment, struct problem *problem)
{
	if (parse_policy(assignment, problem) &&
	    *(Vix__Policy *)assignment->field >= VIX__POLICY__POLICY_DETACH)
		return true;
	return problem_set(problem, "'%s' cannot end a drain; use detach or interrupt",
			   assignment->text);
}

static bool parse_group(const struct assignment *assignment, struct problem *problem)
{
	const struct group *group = getgrnam(assignment->text);
	uint64_t number = group ? group->gr_gid : NO_GROUP;

	if (!group && !is_none(assignment) &&
	    !count_parse(assignment->text, 0, NO_GROUP - 1, &number, problem))
		return problem_set(problem, "there is no group '%s'; make it with groupadd",
				   assignment->text);
	*(gid_t *)assignment->field = (gid_t)number;
	return true;
}

static bool parse_level(const struct assignment *assignment, struct problem *problem)
{
	return log_level_parse(assignment->text, assignment->field, problem);
}

static bool parse_program(const struct assignment *assignment, struct problem *problem)
{
	CLEANUP(words_clear) struct words words = {0};

	if (!words_split(&words, assignment->text, problem))
		return false;
	if (words.count == 0 || !words.list[0][0])
		return problem_set(problem, "it names no program; give one, or remove the key");
	if (strchr("~$", words.list[0][0]))
		return problem_set(problem, "'%c' is not expanded here; write '%.200s' out in full",
				   words.list[0][0], words.list[0]);
	if (strchr(words.list[0], ' ') && access(words.list[0], X_OK) < 0)
		return problem_set(
			problem, "there is no program '%s'; quote single words, not the whole line",
			words.list[0]);
	*(char ***)assignment->field = TAKE(words.list);
	return true;
}

/* The text goes to the shell as it stands, with its quotes and any comment. */
static bool parse_hook(const struct assignment *assignment, struct problem *problem)
{
	CLEANUP(words_clear) struct words parts = {0};

	if (strchr(COMMENT_MARKS, assignment->text[0]))
		return problem_set(problem, "it has no command; give one, or write 'none'");
	if (!assignment->directory)
		return problem_set(problem, "the working directory is gone; start vixd in another");
	if (!bashisms_check(assignment->text, problem) ||
	    !words_add(&parts, is_none(assignment) ? "" : assignment->text, problem) ||
	    !words_add(&parts, assignment->directory, problem))
		return false;
	key_clear_list(assignment->field);
	*(char ***)assignment->field = TAKE(parts.list);
	return true;
}

static bool parse_processes(const struct assignment *assignment, struct problem *problem)
{
	return parse_positive(assignment, MAX_WORKER_PROCESSES, problem);
}

static bool parse_max_jobs(const struct assignment *assignment, struct problem *problem)
{
	return is_none(assignment) ||
	       count_parse(assignment->text, 1, MAX_RECORDS, assignment->field, problem);
}

static bool parse_max_memory(const struct assignment *assignment, struct problem *problem)
{
	return is_none(assignment) ||
	       (parse_size(assignment, problem) &&
		(*(uint64_t *)assignment->field >= 1 << 20 ||
		 problem_set(problem, "'%s' is under 1M; give a unit, or write 'none'",
			     assignment->text)));
}

static bool parse_timeout(const struct assignment *assignment, struct problem *problem)
{
	return parse_bound(assignment, problem) &&
	       (*(int64_t *)assignment->field >= MILLISECOND ||
		problem_set(problem,
			    "it must be a millisecond or more; for no limit, write 'none'"));
}

/* A value that is shorter than was meant erases jobs for good. */
static bool parse_keep_for(const struct assignment *assignment, struct problem *problem)
{
	const char *unit = assignment->text + strspn(assignment->text, "0123456789." BLANKS);

	if (unit[0] == 'M' && !isalpha((unsigned char)unit[1]))
		return problem_set(problem,
				   "'%.80s' could mean minutes or months; write 'min' for "
				   "minutes, or give days, as in 180d",
				   assignment->text);
	return parse_timeout(assignment, problem);
}

static bool parse_switch(const struct assignment *assignment, struct problem *problem)
{
	static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
		if (strcasecmp(assignment->text, words[i]) == 0) {
			*(bool *)assignment->field = i % 2;
			return true;
		}
	}
	return problem_set(problem, "'%s' is neither yes nor no", assignment->text);
}

static bool is_variable(const char *word)
{
	const char *end = word;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	return end > word && *end == '=';
}

static bool parse_variables(const struct assignment *assignment, struct problem *problem)
{
	struct worker_variables *field = assignment->field;
	struct words variables = {field->list, field->count};
	size_t next = variables.count;
	const bool split = words_split(&variables, assignment->text, problem);

	*field = (struct worker_variables){variables.list, variables.count};
	for (; split && next < variables.count; next++)
		if (!is_variable(variables.list[next]))
			return problem_set(problem,
					   "'%s' is not NAME=VALUE; quote a value that has spaces",
					   variables.list[next]);
	return split;
}

static bool same_text(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other) == 0;
}

static bool same_number(const void *one, const void *other)
{
	_Static_assert(sizeof(gid_t) == sizeof(uint32_t), "a group compares as a number");
	return *(const uint32_t *)one == *(const uint32_t *)other;
}

static bool same_words(const void *one, const void *other)
{
	return words_equal(one, other);
}

void key_clear_text(void *field)
{
	free(*(char **)field);
}

static void clear_words(void *field)
{
	words_clear(field);
}

void key_clear_list(void *field)
{
	words_free_list(*(char ***)field);
}

#define FIELD(member) offsetof(struct config, member)

/* clang-format off */
const struct key daemon_keys[] = {
	{"socket", "PATH", "where to listen ($VIX_SOCKET, or ~/.local/state/vixd/socket)", NULL,
	 parse_path, .offset = FIELD(socket), .same = same_text, .clear = key_clear_text},
	{"state-dir", "DIR", "where jobs and logs are kept (~/.local/state/vixd)", NULL,
	 parse_path, .offset = FIELD(state_directory), .same = same_text, .clear = key_clear_text},
	{"allow-group", "GROUP", "let this group's members connect too", NULL,
	 parse_group, .offset = FIELD(allowed_group), .same = same_number},
	{"plugin", "FILE", "load handlers from a shared object; may be repeated", NULL,
	 parse_plugin, .offset = FIELD(plugins), .same = same_words, .clear = clear_words,
	 .repeats = true},
	{"threads", "N", "threads that run calls (one for each core)", NULL,
	 parse_threads, .offset = FIELD(threads), .same = same_number},
	{"slots", "N", "commands run at once in the default queue (one for each core)", NULL,
	 parse_slots, .offset = FIELD(jobs.slots)},
	{"memory", "SIZE", "what jobs may reserve with --memory (the machine's, or the cgroup's)", NULL,
	 parse_size, .offset = FIELD(jobs.memory)},
	{"drain", "POLICY", "how to stop: drain, finish, detach or interrupt", "drain",
	 parse_policy, .offset = FIELD(jobs.drain)},
	{"drain-timeout", "DURATION", "the longest wait for jobs when stopping, or none", "30s",
	 parse_bound, .offset = FIELD(jobs.drain_timeout)},
	{"drain-then", "POLICY", "after that wait: detach or interrupt", "detach",
	 parse_last_policy, .offset = FIELD(jobs.drain_then)},
	{"kill-grace", "DURATION", "between TERM and KILL when a command is ended", "10s",
	 parse_duration, .offset = FIELD(jobs.kill_grace)},
	{"max-queued", "N", "unfinished jobs at most", "2000000",
	 parse_max_queued, .offset = FIELD(jobs.max_queued)},
	{"max-log", "SIZE", "stored output for each stream of an attempt", "1G",
	 parse_log_limit, .offset = FIELD(jobs.max_log)},
	{"max-log-total", "SIZE", "stored output of all finished jobs at most", "20G",
	 parse_log_limit, .offset = FIELD(jobs.retention.max_log_total)},
	{"history", "N", "completed post and submit jobs to remember", "10000",
	 parse_history, .offset = FIELD(jobs.retention.history)},
	{"keep-for", "DURATION", "how long to keep other finished jobs, or none", "30d",
	 parse_keep_for, .offset = FIELD(jobs.retention.keep_for)},
	{"on-failure", "TEXT", "a shell command, for each job that ends badly", NULL,
	 parse_hook, .offset = FIELD(jobs.hooks[HOOK_FAILURE]), .clear = key_clear_list,
	 .is_words = true},
	{"on-finish", "TEXT", "a shell command, for each job that has run and ended", NULL,
	 parse_hook, .offset = FIELD(jobs.hooks[HOOK_FINISH]), .clear = key_clear_list,
	 .is_words = true},
	{"log-level", "LEVEL", "error, warning, info or debug", "info",
	 parse_level, .offset = FIELD(log_level)},
	{0},
};

const struct key queue_keys[] = {
	{"slots", .parse = parse_queue_slots, .offset = offsetof(struct queue_settings, slots)},
	{"rate", .parse = parse_rate, .offset = offsetof(struct queue_settings, interval)},
	{"launcher", .parse = parse_program, .offset = offsetof(struct queue_settings, launcher),
	 .clear = key_clear_list, .is_words = true},
	{"on-failure", .parse = parse_hook, .clear = key_clear_list, .is_words = true,
	 .offset = offsetof(struct queue_settings, hooks[HOOK_FAILURE])},
	{"on-finish", .parse = parse_hook, .clear = key_clear_list, .is_words = true,
	 .offset = offsetof(struct queue_settings, hooks[HOOK_FINISH])},
	{0},
};

#define WORKER(member) offsetof(struct worker_settings, member)

const struct key worker_keys[] = {
	{"command", .parse = parse_program, .offset = WORKER(command), .clear = key_clear_list,
	 .is_words = true},
	{"directory", .parse = parse_path, .offset = WORKER(directory), .clear = key_clear_text},
	{"environment", .parse = parse_variables, .offset = WORKER(environment),
	 .clear = key_clear_list, .repeats = true, .is_words = true},
	{"processes", .preset = "1", .parse = parse_processes, .offset = WORKER(limits.processes)},
	{"need", .parse = resource_keys_parse_need, .offset = WORKER(limits.needs), .repeats = true},
	{"idempotent", .parse = parse_switch, .offset = WORKER(limits.idempotent)},
	{"max-jobs", .parse = parse_max_jobs, .offset = WORKER(limits.max_jobs)},
	{"max-memory", .parse = parse_max_memory, .offset = WORKER(limits.max_memory)},
	{"start-timeout", .preset = "1m", .parse = parse_timeout,
	 .offset = WORKER(limits.start_timeout)},
	{"idle-timeout", .preset = "none", .parse = parse_timeout,
	 .offset = WORKER(limits.idle_timeout)},
	{0},
};
/* clang-format on */

static int plain_letter(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool key_names_match(const char *one, const char *other)
{
	for (; *one; one++, other++)
		if (plain_letter(*one) != plain_letter(*other))
			return false;
	return !*other;
}

const struct key *key_find(const struct key *keys, const char *name)
{
	for (const struct key *key = keys; key->name; key++)
		if (key_names_match(key->name, name))
			return key;
	return NULL;
}

const char *key_nearest(const struct key *keys, const char *name)
{
	struct spelling spelling = {.typed = name};

	for (const struct key *key = keys; key->name; key++)
		spelling_consider(&spelling, key->name);
	return spelling.nearest;
}

bool key_set(const struct key *key, void *target, const char *text, const char *directory,
	     struct problem *problem)
{
	const struct assignment assignment = {text, directory, (char *)target + key->offset};

	if (!text[0])
		return problem_set(problem, "the value is missing; give one, or leave the key out");
	return key->parse(&assignment, problem);
}

bool keys_set_presets(const struct key *keys, void *target, struct problem *problem)
{
	for (const struct key *key = keys; key->name; key++)
		if (key->preset && !key_set(key, target, key->preset, NULL, problem))
			return false;
	return true;
}

void keys_clear(const struct key *keys, void *target)
{
	for (const struct key *key = keys; key->name; key++)
		if (key->clear)
			key->clear((char *)target + key->offset);
}

bool key_needs_restart(const struct key *key, const struct config *running,
		       const struct config *wanted)
{
	return key->same &&
	       !key->same((const char *)running + key->offset, (const char *)wanted + key->offset);
}
