/* vixbench: runs workloads on vixd and its peers. See the README beside this file. */
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "base/units.h"
#include "tests/bench/compare.h"
#include "tests/bench/load.h"
#include "tests/bench/trial.h"

enum {
	EXIT_USAGE = 2,
};

static const char usage[] =
	"usage: vixbench [OPTION]... [WORKLOAD | PATTERN]...\n"
	"  --wide            with no workload named, run the wide cases instead of the main ones\n"
	"  --list            print the names, and run nothing\n"
	"  --alone           run no peer\n"
	"  --runs N          of each system, for a median (5)\n"
	"These change the workloads, where they apply:\n"
	"  --verb VERB       submit, post or handle\n"
	"  --payload SIZE    of a call; with peers, from 16 bytes to 1M\n"
	"  --clients N       connections, or producers for libvix's pool\n"
	"  --window N        requests in flight on each connection, or futures\n"
	"  --handler NAME    idempotent or once, from a plugin, instead of echo; needs --alone\n"
	"  --task DURATION   how long that handler, or a pool's task, computes\n"
	"  --jobs N          the most jobs in a run\n"
	"  --time DURATION   for which a run makes calls\n"
	"  --blocking        the peers' clients and workers sleep at once, and do not spin first\n"
	"  --busy            keep every core busy meanwhile\n";

static const struct option known_options[] = {
	{"alone", no_argument, NULL, 'a'},	   {"blocking", no_argument, NULL, 'B'},
	{"busy", no_argument, NULL, 'b'},	   {"clients", required_argument, NULL, 'c'},
	{"handler", required_argument, NULL, 'H'}, {"help", no_argument, NULL, 'h'},
	{"jobs", required_argument, NULL, 'j'},	   {"list", no_argument, NULL, 'l'},
	{"payload", required_argument, NULL, 'p'}, {"runs", required_argument, NULL, 'r'},
	{"task", required_argument, NULL, 'T'},	   {"time", required_argument, NULL, 't'},
	{"verb", required_argument, NULL, 'v'},	   {"wide", no_argument, NULL, 'W'},
	{"window", required_argument, NULL, 'w'},  {0},
};

struct options {
	uint64_t runs;
	bool alone;
	bool list;
	bool wide;
};

static bool verb_parse(const char *text, enum verb *verb, struct problem *problem)
{
	static const char *const names[] = {
		[VERB_SUBMIT] = "submit", [VERB_POST] = "post", [VERB_HANDLE] = "handle"};

	for (*verb = 0; *verb < ARRAY_LENGTH(names); ++*verb)
		if (strcmp(text, names[*verb]) == 0)
			return true;
	return problem_set(problem, "choose submit, post or handle");
}

static bool apply_option(int letter, struct options *options, struct shape *shape,
			 struct problem *problem)
{
	switch (letter) {
	case 'a':
		return options->alone = true;
	case 'l':
		return options->list = true;
	case 'W':
		return options->wide = true;
	case 'r':
		return count_parse(optarg, 1, MAX_RUNS, &options->runs, problem);
	case 'b':
		return shape->busy = true;
	case 'B':
		return shape->blocking = true;
	case 'c':
		return count_parse(optarg, 1, 10000, &shape->clients, problem);
	case 'H':
		shape->handler = optarg;
		return true;
	case 'j':
		return count_parse(optarg, 1, UINT32_MAX, &shape->jobs, problem);
	case 'p':
		return size_parse(optarg, &shape->payload, problem);
	case 'T':
		return duration_parse(optarg, &shape->task, problem);
	case 't':
		return duration_parse(optarg, &shape->duration, problem) &&
		       (shape->duration > 0 || problem_set(problem, "a run needs some time"));
	case 'v':
		return verb_parse(optarg, &shape->verb, problem);
	case 'w':
		return count_parse(optarg, 1, 1000000, &shape->window, problem);
	default:
		fputs(usage, letter == 'h' ? stdout : stderr);
		exit(letter == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
	}
}

/* Called again for each workload, to lay the options over its shape. */
static struct options parse_options(int argc, char **argv, struct shape *shape)
{
	struct options options = {.runs = 5};
	struct problem problem;
	int letter, index;

	optind = 0;
	while ((letter = getopt_long(argc, argv, "", known_options, &index)) != -1)
		if (!apply_option(letter, &options, shape, &problem))
			errx(EXIT_USAGE, "--%s: %s", known_options[index].name, problem.text);
	return options;
}

/* So that no ratio compares unlike work. */
static void check_peers_can_serve(const struct workload *workload)
{
	const struct shape *shape = &workload->shape;

	if (workload->systems[1] && workload->systems[0]->protocol == &vixd_protocol &&
	    (shape->handler || shape->verb == VERB_HANDLE || shape->payload < sizeof(struct stamp)))
		errx(EXIT_USAGE, "the peers cannot do that in %s; add --alone", workload->name);
}

static bool run(struct workload workload, int argc, char **argv)
{
	struct options options = parse_options(argc, argv, &workload.shape);

	if (options.list)
		return puts(workload.name) >= 0;
	if (!options.alone)
		check_peers_can_serve(&workload);
	return compare(&workload, options.runs, options.alone);
}

static bool matches(const char *pattern, const struct workload *workload)
{
	return fnmatch(pattern, workload->name, 0) == 0;
}

static bool any_matches(const char *pattern, const struct workload *workloads)
{
	while (workloads->name && !matches(pattern, workloads))
		workloads++;
	return workloads->name;
}

static bool run_matches(const char *pattern, const struct workload *workloads, int argc,
			char **argv)
{
	bool passed = true;

	for (; workloads->name; workloads++)
		if (matches(pattern, workloads))
			passed &= run(*workloads, argc, argv);
	return passed;
}

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) < 0)
		err(EXIT_FAILURE, "cannot raise the limit on descriptors");
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv, &(struct shape){0});
	int first = optind;
	bool passed = true;

	for (int i = first; i < argc; i++)
		if (!any_matches(argv[i], main_workloads) && !any_matches(argv[i], wide_workloads))
			errx(EXIT_USAGE, "there is no workload %s; see --list '*'", argv[i]);
	raise_descriptor_limit();
	if (first == argc)
		passed = run_matches("*", options.wide ? wide_workloads : main_workloads, argc,
				     argv);
	for (int i = first; i < argc; i++) {
		passed &= run_matches(argv[i], main_workloads, argc, argv);
		passed &= run_matches(argv[i], wide_workloads, argc, argv);
	}
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
