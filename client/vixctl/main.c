#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "client/vixctl/events.h"
#include "client/vixctl/help.h"
#include "client/vixctl/options.h"
#include "client/vixctl/output.h"

DEFINE_CLEANUP(struct vixc_client *, vixc_close)

/*
 * The socket must not take the number of a closed standard descriptor. The placeholder is open in
 * the wrong direction, so that using it fails as it would have, here and in a job that gets it.
 */
static bool hold_standard_descriptors(struct problem *problem)
{
	for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
		if (fcntl(descriptor, F_GETFD) < 0 &&
		    open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
			return problem_system(problem, "cannot open /dev/null");
	return true;
}

static const char *remove_word(char **words)
{
	const char *removed = *words;

	for (; *words; words++)
		words[0] = words[1];
	return removed;
}

static int run_verb(const struct verb *verb, char **words)
{
	common_options.config.wait_for_daemon = common_options.config.patience > 0;

	CLEANUP(vixc_close_scoped)
	struct vixc_client *client = must(vixc_open(&common_options.config));

	if (!verb->only_prints)
		signal(SIGPIPE, SIG_IGN);
	return verb->run(client, words);
}

/* Options that come first are taken for those of list, whose complaint would mislead. */
static void explain_late_verb(char **words, struct problem *problem)
{
	struct problem ignored;

	for (char **word = words + 1; *word; word++)
		if (verb_find(*word, &ignored)) {
			problem_set(problem, "options follow the verb; begin with 'vixctl %s'",
				    *word);
			return;
		}
}

static int dispatch(char **words)
{
	struct problem problem;
	int position = options_find_verb(words + 1);
	const struct verb *verb =
		position < 0 ? &verb_list : verb_find(remove_word(words + 1 + position), &problem);

	if (!verb || !options_parse(verb, words, &problem)) {
		if (position < 0)
			explain_late_verb(words, &problem);
		return fail("%s", problem.text);
	}
	if (common_options.version)
		puts("vixctl " PACKAGE_VERSION);
	else if (common_options.help && position < 0)
		help_print_overview();
	else if (common_options.help)
		help_print_verb(verb);
	else
		return run_verb(verb, words);
	return 0;
}

int main(int argc UNUSED, char **argv)
{
	struct problem problem;

	if (!hold_standard_descriptors(&problem))
		return fail("%s", problem.text);
	output_open();

	int code = dispatch(argv);

	if (!output_flush(&problem))
		code = fail("%s", problem.text);
	events_pass_on_interrupt();
	return code;
}
