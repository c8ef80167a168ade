#include <string.h>

#include "base/clock.h"
#include "client/vixctl/id_word.h"
#include "client/vixctl/job_table.h"
#include "client/vixctl/json.h"
#include "client/vixctl/output.h"
#include "client/vixctl/overview.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/selection.h"
#include "client/vixctl/verb.h"

#define WATCH_INTERVAL (500 * MILLISECOND)

enum {
	USUAL_LINES = 64
};

static bool all, watch, as_json, as_ids;

static int print_rows(void *context, const struct vixc_page *page)
{
	struct libscols_table *table = context;

	for (size_t index = 0; index < page->count; index++)
		job_table_add(table, &page->jobs[index]);
	if (page->cursor == 0 && !table_has_printed_part(table))
		table_print(table, stdout);
	else
		table_print_part(table, stdout);
	return 0;
}

static int print_objects(void *context UNUSED, const struct vixc_page *page)
{
	for (size_t index = 0; index < page->count; index++)
		json_print_line(json_job(&page->jobs[index]));
	return 0;
}

static int add_ids(void *word, const struct vixc_page *page)
{
	for (size_t index = 0; index < page->count; index++)
		id_word_add(word, page->jobs[index].id);
	return 0;
}

/* Prints a word even on failure: an empty "$(vixctl list --ids)" would mean the newest job. */
static int print_ids(struct vixc_client *client)
{
	struct id_word word;

	id_word_begin(&word);

	const int code = selection_list(client, true, add_ids, &word);
	CLEANUP(free_scoped) char *text = id_word_end(&word);

	puts(code == 0 && *text ? text : NO_IDS);
	return code;
}

static int print_table(struct vixc_client *client)
{
	SCOPED_TABLE *table = job_table_new();

	return selection_list(client, false, print_rows, table);
}

/* One is left for the prompt, or for the cursor. */
static size_t lines_on_screen(void)
{
	return terminal_size(STDOUT_FILENO).ws_row - 1u;
}

/* Each line is cleared only as it is drawn again, so nothing flickers. */
static void draw_over_screen(const char *frame)
{
	fputs("\033[H", stdout);
	for (const char *line = frame, *end; (end = strchr(line, '\n')); line = end + 1)
		printf("\033[K%.*s\n", (int)(end - line), line);
	fputs("\033[J", stdout);
}

/* A daemon that goes away once it has been seen is shown as that, and looked for again. */
static int show_frame(struct vixc_client *client, bool is_first)
{
	bool on_screen = terminal_takes_escapes(STDOUT_FILENO);
	size_t lines = on_screen ? lines_on_screen() : USUAL_LINES;
	struct string_builder builder;
	SCOPED_REPLY *failure =
		overview_print(client, selection_filter(), lines, string_begin(&builder));
	CLEANUP(free_scoped) char *reason = failure ? string_escape(failure->error.message) : NULL;

	if (failure)
		fprintf(builder.stream, "%s\n", reason);

	CLEANUP(free_scoped) char *frame = string_end(&builder);

	if (failure && is_first)
		return report_error(failure);
	if (on_screen)
		draw_over_screen(frame);
	else
		puts(frame);
	return 0;
}

/* The terminal's modes are left alone, so there is nothing to restore after Ctrl-C or Ctrl-Z. */
static int watch_jobs(struct vixc_client *client)
{
	static char buffer[64 * 1024];
	const struct timespec interval = clock_timespec(WATCH_INTERVAL);
	struct problem problem;

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	for (bool is_first = true;; is_first = false) {
		int code = show_frame(client, is_first);

		if (code != 0)
			return code;
		if (!output_flush(&problem))
			return fail("%s", problem.text);
		nanosleep(&interval, NULL);
	}
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	const size_t lines = isatty(STDOUT_FILENO) ? lines_on_screen() : USUAL_LINES;

	if (watch && (all || as_json || as_ids))
		return fail("--watch shows one screenful; give it without --all, --json or --ids");
	if (as_json && as_ids)
		return fail("--json and --ids each say what to print; give one");
	if (watch)
		return watch_jobs(client);
	if (as_ids)
		return print_ids(client);
	if (as_json)
		return selection_list(client, false, print_objects, NULL);
	if (all)
		return print_table(client);

	SCOPED_REPLY *failure =
		overview_print(client, selection_filter(), MIN(lines, USUAL_LINES), stdout);

	return failure ? report_error(failure) : 0;
}

const struct verb verb_list = {
	.name = "list",
	.usage = "[OPTION]... [SELECTION]",
	.summary = "Show the queues' load, unfinished jobs and the latest finished",
	.example = "vixctl list --state failed,timed_out --json | jq -r .command",
	.known_as = "status ls ps jobs top watch",
	.options =
		(const struct verb_option[]){
			{"all", 'a', NULL, &all, "every job on record"},
			{"watch", 'w', NULL, &watch, "keep the view up to date, until Ctrl-C"},
			{"json", 'j', NULL, &as_json, "every job that matches, an object a line"},
			{"ids", 0, NULL, &as_ids, "the same as one word, such as 3,5-9"},
			{0},
		},
	.selects = true,
	.operand = &value_ids,
	.operand_target = &selection.ids,
	.only_prints = true,
	.run = run,
};
