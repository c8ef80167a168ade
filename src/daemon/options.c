#include "daemon/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/spelling.h"
#include "daemon/keys.h"
#include "daemon/path.h"

enum {
	OPTION_CHECK_CONFIG = 256,
	OPTION_SYSTEM,
	OPTION_FIRST_KEY,
};

static const struct option own_options[] = {
	{"config", required_argument, NULL, 'c'},
	{"background", no_argument, NULL, 'b'},
	{"check-config", no_argument, NULL, OPTION_CHECK_CONFIG},
	{"system", no_argument, NULL, OPTION_SYSTEM},
	{"help", no_argument, NULL, 'h'},
	{"version", no_argument, NULL, 'V'},
};

static struct option *list_options(void)
{
	int key_count = 0;

	while (daemon_keys[key_count].name)
		key_count++;

	size_t own_count = ARRAY_LENGTH(own_options);
	struct option *list = calloc(own_count + (size_t)key_count + 1, sizeof(*list));

	if (!list)
		return NULL;
	memcpy(list, own_options, sizeof(own_options));
	for (int i = 0; i < key_count; i++)
		(list + own_count)[i] = (struct option){daemon_keys[i].name, required_argument,
							NULL, OPTION_FIRST_KEY + i};
	return list;
}

static bool refuse_option(const struct option *list, const char *argument, struct problem *problem)
{
	char name[64];
	struct spelling spelling = {.typed = name};

	if (optopt > 0 && strncmp(argument, "--", 2) != 0)
		return problem_set(problem, "unknown option '-%c'; see vixd --help", optopt);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(argument + 2, "="), argument + 2);
	if (optopt > 0)
		return problem_set(problem, "--%s takes no value", name);
	for (const struct option *option = list; option->name; option++)
		spelling_consider(&spelling, option->name);
	problem_set(problem, "unknown option '--%s'", name);
	return spelling.nearest ? problem_advise(problem, "did you mean '--%s'?", spelling.nearest)
				: problem_advise(problem, "see vixd --help");
}

static bool take_option(struct options *options, int option, struct problem *problem)
{
	struct config_source *source = &options->source;

	switch (option) {
	case 'c':
		free(source->file);
		source->file = path_resolve(optarg, source->directory, problem);
		return source->file || problem_prefix(problem, "--config");
	case 'b':
		options->background = true;
		break;
	case OPTION_CHECK_CONFIG:
		options->action = ACTION_CHECK_CONFIG;
		break;
	case OPTION_SYSTEM:
		source->system = true;
		break;
	case 'h':
		options->action = ACTION_HELP;
		break;
	case 'V':
		options->action = ACTION_VERSION;
		break;
	default:
		source->flags[source->flag_count++] =
			(struct flag){&daemon_keys[option - OPTION_FIRST_KEY], optarg};
	}
	return true;
}

static bool take_arguments(struct options *options, const struct option *list, int argc,
			   char **argv, struct problem *problem)
{
	optind = 0;
	for (int option, at = 1; (option = getopt_long(argc, argv, "+:bc:hV", list, NULL)) != -1;
	     at = optind) {
		if (option == ':')
			return problem_set(problem, "%s needs a value; see vixd --help", argv[at]);
		if (option == '?')
			return refuse_option(list, argv[at], problem);
		if (!take_option(options, option, problem))
			return false;
	}
	return optind >= argc ||
	       problem_set(
		       problem,
		       "unexpected argument '%s'; vixd takes only options, and vixctl runs jobs",
		       argv[optind]);
}

bool options_parse(struct options *options, int argc, char **argv, struct problem *problem)
{
	struct option *list = list_options();

	options->source.directory = getcwd(NULL, 0);
	options->source.flags = calloc((size_t)argc + 1, sizeof(struct flag));

	bool understood = list && options->source.flags
				  ? take_arguments(options, list, argc, argv, problem)
				  : problem_no_memory(problem);

	free(list);
	return understood;
}

void options_clear(struct options *options)
{
	free(options->source.file);
	free(options->source.directory);
	free(options->source.flags);
}

void options_print_help(void)
{
	fputs("Usage: vixd [OPTION]...\n"
	      "Run the commands and calls that clients such as vixctl hand in.\n"
	      "\n"
	      "  -c, --config FILE         read FILE, not ~/.config/vixd/vixd.conf\n"
	      "      --system              read " SYSCONFDIR "/vixd.conf; use the system's socket\n"
	      "  -b, --background          return once the daemon is ready, or with its error\n"
	      "      --check-config        check the configuration and the plugins, and exit\n"
	      "  -h, --help                print this\n"
	      "  -V, --version             print the version\n"
	      "\n"
	      "Each key of [daemon] is also an option, which overrides the file:\n",
	      stdout);
	for (const struct key *key = daemon_keys; key->name; key++) {
		printf("  --%s %-*s %s", key->name, 22 - (int)strlen(key->name), key->argument,
		       key->help);
		if (key->preset)
			printf(" (%s)", key->preset);
		putchar('\n');
	}
	puts("\nSee vixd(8) and vixd.conf(5).");
}
