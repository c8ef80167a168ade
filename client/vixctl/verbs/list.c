#include <string.h>

#include "base/clock.h"
#include "client/vixctl/job_table.h"
#include "client/vixctl/json.h"
#include "client/vixctl/output.h"
#include "client/vixctl/overview.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/verb.h"

#define WATCH_INTERVAL (500 * MILLISECOND)

enum {
	USUAL_LINES = 64
};

static struct vixc_filter filter;
static bool all, watch, as_json;

static void print_page(struct libscols_table *table, const struct vixc_page *page)
{
	for (size_t index = 0; index < page->count; index++)
		job_table_add(table, &page->jobs[index]);
	if (page->cursor == 0 && filter.cursor == 0)
		table_print(table, stdout);
	else
		table_print_part(table, stdout);
}

static int print_all(struct vixc_client *client)
{
	SCOPED_TABLE *table = as_json ? NULL : job_table_new();

	do {
		SCOPED_REPLY *reply = ask(vixc_list(client, &filter));

		if (reply->error.code != VIXC_OK)
			return report_error(reply);
		if (table)
			print_page(table, reply->page);
		for (size_t index = 0; as_json && index < reply->page->count; index++)
			json_print_line(json_job(&reply->page->jobs[index]));
		filter.cursor = reply->page->cursor;
	} while (filter.cursor != 0 && !ferror(stdout));
	return 0;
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
	size_t lines = on_screen ? terminal_size(STDOUT_FILENO).ws_row - 1u : USUAL_LINES;
	struct string_builder builder;
	SCOPED_REPLY *failure = overview_print(client, &filter, lines, string_begin(&builder));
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
	if (watch && (all || as_json))
		return fail("--watch shows one screenful; give it without --all or --json");
	if (watch)
		return watch_jobs(client);
	if (all || as_json)
		return print_all(client);

	SCOPED_REPLY *failure = overview_print(client, &filter, USUAL_LINES, stdout);

	return failure ? report_error(failure) : 0;
}

const struct verb verb_list = {
	.name = "list",
	.usage = "[OPTION]...",
	.summary = "Show the queues' load, unfinished jobs and the latest finished",
	.example = "vixctl list --state failed,timed_out --json | jq -r .command",
	.known_as = "status ls ps jobs top watch",
	.options =
		(const struct verb_option[]){
			{"all", 'a', NULL, &all, "every job on record"},
			{"state", 's', &value_states, &filter.states,
			 "only in these: running,failed..."},
			{"queue", 'q', &value_queue, &filter.queue, "only in this queue"},
			{"label", 'l', &value_text, &filter.label, "only with this label"},
			{"watch", 'w', NULL, &watch, "keep the view up to date, until Ctrl-C"},
			{"json", 'j', NULL, &as_json, "every job that matches, an object a line"},
			{0},
		},
	.only_prints = true,
	.run = run,
};
