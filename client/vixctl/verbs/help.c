#include "client/vixctl/help.h"

#include <string.h>

#include "client/vixctl/options.h"
#include "client/vixctl/output.h"

enum {
	HELP_COLUMN = 32
};

static const char *topic;

static void print_options(const struct verb *verb)
{
	struct option_set options = options_of(verb);

	puts("\nOptions:");
	for (size_t index = 0; index < options.count; index++) {
		const struct verb_option *option = options.items[index];
		int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

		width += printf("--%s %s", option->name,
				option->type ? option->type->placeholder : "");
		printf("%*s%s\n", MAX(HELP_COLUMN - width, 1), "", option->help);
	}
}

void help_print_overview(void)
{
	puts("Usage: vixctl [--socket PATH | --system] [VERB [ARGUMENT]...]\n\n"
	     "Give jobs to vixd and see what became of them. Without a verb, list the jobs.\n\n"
	     "Verbs:");
	for (const struct verb *const *verb = verbs; *verb; verb++)
		if ((*verb)->summary)
			printf("  %-10s%s\n", (*verb)->name, (*verb)->summary);
	print_options(&verb_help);
	puts("\n'vixctl VERB --help' gives a verb's options, and 'man vixctl' the rest.");
}

void help_print_verb(const struct verb *verb)
{
	const char *form = verb->usage ? verb->usage : "";
	const char *heading = "Usage:";

	do {
		int length = (int)strcspn(form, "\n");

		printf("%s vixctl %s%s%.*s\n", heading, verb->name, length ? " " : "", length,
		       form);
		form += length;
		heading = "      ";
	} while (*form++);
	if (verb->summary)
		printf("\n%s.\n", verb->summary);
	if (verb->remarks)
		puts(verb->remarks);
	print_options(verb);
	if (verb->example)
		printf("\nExample:\n  %s\n", verb->example);
}

static int run(struct vixc_client *client UNUSED, char **words UNUSED)
{
	struct problem problem;

	if (!topic) {
		help_print_overview();
		return 0;
	}

	const struct verb *verb = verb_find(topic, &problem);

	if (!verb)
		return fail("%s", problem.text);
	help_print_verb(verb);
	return 0;
}

const struct verb verb_help = {
	.name = "help",
	.usage = "[VERB]",
	.summary = "Describe the verbs, or one verb's options",
	.operand = &value_verb,
	.operand_target = &topic,
	.one_operand = true,
	.only_prints = true,
	.run = run,
};
