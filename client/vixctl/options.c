#include "client/vixctl/options.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/spelling.h"
#include "client/vixctl/job.h"
#include "client/vixctl/map/rows.h"
#include "client/vixctl/output.h"
#include "client/vixctl/selection.h"

/* What getopt_long returns, besides letters. */
enum {
	FOUND_OPERAND = 1,
	FOUND_LONG_OPTION = 256 /* plus its index */
};

struct getopt_tables {
	char letters[2 * MOST_OPTIONS + 3];
	struct option names[MOST_OPTIONS + 1];
};

struct parser {
	const struct verb *verb;
	struct option_set options;
	char **words;
	size_t operand_count;
	size_t kept_count;
	bool past_options;
};

struct common_options common_options;

static struct option_set given;

static const struct verb_option common[] = {
	{"socket", 0, &value_file, &common_options.config.socket, "use the daemon on this socket"},
	{"system", 0, NULL, &common_options.config.system, "use the system's daemon"},
	{"wait-for-daemon", 0, &value_period, &common_options.config.patience,
	 "wait so long for one that is absent or draining"},
	{"help", 'h', NULL, &common_options.help, "print this help"},
	{"version", 0, NULL, &common_options.version, "print the version"},
	{0},
};

static void add_options(struct option_set *set, const struct verb_option *options)
{
	for (; options && options->name; options++) {
		assert(set->count < MOST_OPTIONS);
		set->items[set->count++] = options;
	}
}

struct option_set options_of(const struct verb *verb)
{
	struct option_set set = {0};

	add_options(&set, verb->options);
	add_options(&set, verb->starts_jobs ? job_options : NULL);
	add_options(&set, verb->selects ? selection_options : NULL);
	add_options(&set, common);
	return set;
}

/* How many words a common option takes, written in full; zero if the word is none. */
static int common_option_length(const char *word)
{
	for (const struct verb_option *option = common; option->name; option++) {
		const size_t length = strlen(option->name);

		if (strncmp(word, "--", 2) != 0 || strncmp(word + 2, option->name, length) != 0)
			continue;
		if (word[2 + length] == '\0')
			return option->type ? 2 : 1;
		if (word[2 + length] == '=' && option->type)
			return 1;
	}
	return 0;
}

int options_find_verb(char *const *words)
{
	for (int index = 0; words[index]; index++) {
		const char *word = words[index];

		if (*word != '-')
			return index;

		const int length = common_option_length(word);

		if (length == 0 || !words[index + length - 1])
			break;
		index += length - 1;
	}
	return -1;
}

static void fill_tables(struct getopt_tables *tables, const struct option_set *set)
{
	char *letters = stpcpy(tables->letters, "-:"); /* operands in order, and no messages */

	for (size_t index = 0; index < set->count; index++) {
		const struct verb_option *option = set->items[index];

		tables->names[index] = (struct option){
			option->name, option->type ? required_argument : no_argument, NULL,
			FOUND_LONG_OPTION + (int)index};
		if (option->letter)
			*letters++ = option->letter;
		if (option->letter && option->type)
			*letters++ = ':';
	}
}

static const struct verb_option *find_option(const struct option_set *set, int found)
{
	if (found >= FOUND_LONG_OPTION)
		return set->items[found - FOUND_LONG_OPTION];
	for (size_t index = 0; found && index < set->count; index++)
		if (set->items[index]->letter == found)
			return set->items[index];
	return NULL;
}

static bool advise_help(const struct parser *parser, struct problem *problem)
{
	return problem_advise(problem, "see 'vixctl %s --help'", parser->verb->name);
}

static bool refuse_long_option(const struct parser *parser, char *word, struct problem *problem)
{
	struct spelling spelling = {.typed = strsep(&word, "=") + strlen("--")};

	for (size_t index = 0; index < parser->options.count; index++)
		spelling_consider(&spelling, parser->options.items[index]->name);
	problem_set(problem, "%s has no option '--%.80s'", parser->verb->name, spelling.typed);
	if (spelling.nearest)
		return problem_advise(problem, "did you mean '--%s'?", spelling.nearest);
	return advise_help(parser, problem);
}

static bool refuse_option(const struct parser *parser, struct problem *problem)
{
	const struct verb_option *option = find_option(&parser->options, optopt);

	if (optopt == 0)
		return refuse_long_option(parser, parser->words[optind - 1], problem);
	if (optopt == 'j' && parser->verb->starts_jobs)
		return problem_set(problem,
				   "there is no -j, as the queue says how many jobs run at once; "
				   "use 'vixctl queue NAME --slots N' and -q NAME");
	if (!option)
		problem_set(problem, "%s has no option '-%c'", parser->verb->name, optopt);
	else if (option->type)
		problem_set(problem, "--%s needs its %s", option->name, option->type->placeholder);
	else
		problem_set(problem, "--%s takes no value", option->name);
	return advise_help(parser, problem);
}

/* The rest of a value that was not quoted would be taken for the program or the payload. */
static bool check_value_ends(const struct parser *parser, const struct verb_option *option,
			     struct problem *problem)
{
	const char *next = parser->words[optind];

	if (!parser->verb->starts_jobs || !option->type->recognises || !next || !*next ||
	    *next == '-')
		return true;

	CLEANUP(free_scoped) char *joined = string_format("%s %s", optarg, next);

	return !option->type->recognises(joined) ||
	       problem_set(problem,
			   "'%.80s' reads as more of its value; quote it all as one, or put -- "
			   "between them",
			   next);
}

bool options_were_given(const char *name)
{
	for (size_t index = 0; index < given.count; index++)
		if (strcmp(given.items[index]->name, name) == 0)
			return true;
	return false;
}

/* Otherwise the last would count alone, and a verb would pass over jobs that were named. */
static bool check_repetition(const struct verb_option *option, struct problem *problem)
{
	for (const struct verb_option *each = selection_options; each->name; each++)
		if (option == each && option->type != &value_states)
			return problem_set(problem,
					   "a selection takes one --%s; run vixctl once for each",
					   option->name);
	return true;
}

static bool take_option(const struct parser *parser, int found, struct problem *problem)
{
	const struct verb_option *option = find_option(&parser->options, found);

	if (!option)
		return refuse_option(parser, problem);
	if (!options_were_given(option->name))
		given.items[given.count++] = option;
	else if (!check_repetition(option, problem))
		return false;
	if (!option->type) {
		*(bool *)option->target = true;
		return true;
	}
	return (check_value_ends(parser, option, problem) &&
		option->type->parse(optarg, option->target, problem)) ||
	       problem_prefix(problem, "--%s", option->name);
}

static bool take_operand(struct parser *parser, char *word, struct problem *problem)
{
	const struct verb *verb = parser->verb;
	const bool names_job = verb->operand && !parser->past_options && job_takes_command();

	if ((verb->starts_jobs && !names_job) || !verb->summary) {
		parser->words[parser->kept_count++] = word; /* into a place that has been read */
		return true;
	}
	if (!verb->operand || (verb->one_operand && parser->operand_count++ > 0)) {
		problem_set(problem, "%s has no use for '%.80s'", verb->name, word);
		return advise_help(parser, problem);
	}
	return verb->operand->parse(word, verb->operand_target, problem);
}

/* Stops at the end, after "--", or after the first word of a command or of a list of items. */
static bool read_options(struct parser *parser, struct problem *problem)
{
	struct getopt_tables tables = {0};
	int count = 0, found;

	fill_tables(&tables, &parser->options);
	while (parser->words[count])
		count++;
	optind = 0;
	while ((found = getopt_long(count, parser->words, tables.letters, tables.names, NULL)) !=
	       -1) {
		if (found != FOUND_OPERAND ? !take_option(parser, found, problem)
					   : !take_operand(parser, optarg, problem))
			return false;
		if (found == FOUND_OPERAND && parser->verb->starts_jobs && !parser->verb->operand &&
		    (job_takes_command() || strcmp(optarg, LIST_MARK) == 0))
			break;
	}
	return true;
}

bool options_parse(const struct verb *verb, char **words, struct problem *problem)
{
	struct parser parser = {.verb = verb, .options = options_of(verb), .words = words};

	if (!read_options(&parser, problem))
		return false;
	parser.past_options = true;
	for (char **word = words + optind; *word; word++)
		if (!take_operand(&parser, *word, problem))
			return false;
	words[parser.kept_count] = NULL;
	if (common_options.config.socket && common_options.config.system)
		return problem_set(problem, "--socket and --system each name a daemon; give one");
	return true;
}
