#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "daemon/background.h"
#include "daemon/daemon.h"
#include "daemon/hook_programs.h"
#include "daemon/init.h"
#include "daemon/options.h"
#include "daemon/signals.h"
#include "keeper/daemon/keepers.h"

enum {
	EXIT_USAGE = 2,
};

static int complain(const struct problem *problem, int status)
{
	fputs("vixd: ", stderr);
	text_print_escaped(stderr, problem->text, strlen(problem->text));
	fputc('\n', stderr);
	return status;
}

/*
 * Otherwise the database or a client could get the number of standard error, and the log with it.
 */
static bool open_standard_descriptors(struct problem *problem)
{
	for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
		if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDWR) != number)
			return problem_system(problem, "cannot open /dev/null");
	return true;
}

static int finish_output(void)
{
	struct problem problem;

	if (fflush(stdout) == 0 && !ferror(stdout))
		return EXIT_SUCCESS;
	problem_system(&problem, "cannot write the output");
	return complain(&problem, EXIT_FAILURE);
}

static int check_config(const struct config *config)
{
	struct problem problem;

	if (!daemon_check_handlers(config, &problem) ||
	    !hook_programs_check(&config->jobs, &problem))
		return complain(&problem, EXIT_FAILURE);
	if (config->file)
		printf("%s is valid\n", config->file);
	else
		puts("there is no configuration file, and none is needed");
	return finish_output();
}

static int serve(const struct config *config, const struct config_source *source)
{
	struct problem problem;
	struct daemon *daemon = daemon_new(config, source, false, &problem);

	if (!daemon)
		return complain(&problem, EXIT_FAILURE);
	daemon_run(daemon);
	return EXIT_SUCCESS;
}

static int serve_in_background(const struct config *config, const struct config_source *source)
{
	struct problem problem;
	int report;
	enum background_side side = background_fork(&report, &problem);

	if (side != BACKGROUND_DAEMON)
		return side == BACKGROUND_READY ? EXIT_SUCCESS : complain(&problem, EXIT_FAILURE);

	struct daemon *daemon = daemon_new(config, source, true, &problem);

	background_report(&report, daemon ? NULL : &problem);
	if (!daemon)
		return EXIT_FAILURE;
	daemon_run(daemon);
	return EXIT_SUCCESS;
}

static bool leave_process_1(const struct options *options, struct problem *problem)
{
	if (getpid() != 1)
		return true;
	if (options->background)
		return problem_set(problem, "the container would end when its process 1 returns; "
					    "leave out --background");
	return init_fork_daemon(problem);
}

static int act(const struct options *options)
{
	CLEANUP(config_clear) struct config config = {0};
	struct problem problem;

	if (options->action == ACTION_SERVE)
		signals_prepare();
	if (!config_load(&config, &options->source, &problem))
		return complain(&problem, EXIT_FAILURE);
	if (options->action == ACTION_CHECK_CONFIG)
		return check_config(&config);
	log_set_level(config.log_level);
	if (!leave_process_1(options, &problem))
		return complain(&problem, EXIT_FAILURE);
	umask(S_IRWXG | S_IRWXO);
	keepers_raise_descriptor_limit();
	return options->background ? serve_in_background(&config, &options->source)
				   : serve(&config, &options->source);
}

int main(int argc, char **argv)
{
	if (argc > 0 && strcmp(argv[0], KEEPER_PROGRAM_NAME) == 0)
		return keeper_main(argc, argv);

	CLEANUP(options_clear) struct options options = {0};
	struct problem problem;

	if (!open_standard_descriptors(&problem))
		return complain(&problem, EXIT_FAILURE);
	if (!options_parse(&options, argc, argv, &problem))
		return complain(&problem, EXIT_USAGE);
	if (options.action == ACTION_HELP)
		options_print_help();
	else if (options.action == ACTION_VERSION)
		puts("vixd " PACKAGE_VERSION);
	else
		return act(&options);
	return finish_output();
}
