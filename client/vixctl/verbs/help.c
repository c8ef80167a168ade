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

/* Each group runs from that verb to the next group's. */
static const struct {
	const struct verb *first;
	const char *heading;
} groups[] = {
	{&verb_post, "Start jobs"}, {&verb_list, "Watch jobs"},	    {&verb_edit, "Change jobs"},
	{&verb_queue, "Queues"},    {&verb_handlers, "The daemon"}, {&verb_help, "Help"},
};

static void print_verbs(void)
{
	size_t next = 0;

	for (const struct verb *const *verb = verbs; *verb; verb++) {
		if (next < ARRAY_LENGTH(groups) && *verb == groups[next].first)
			printf("\n%s:\n", groups[next++].heading);
		if ((*verb)->summary)
			printf("  %-10s%s\n", (*verb)->name, (*verb)->summary);
	}
}

void help_print_overview(void)
{
	puts("Usage: vixctl [--socket PATH | --system] [VERB [ARGUMENT]...]\n\n"
	     "Give jobs to vixd and see what became of them. Without a verb, list the jobs.");
	print_verbs();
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
	if (verb->selects)
		puts("A selection is ids such as 7 or 9-12, the options that select, or both.");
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
