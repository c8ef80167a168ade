#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "client/vixctl/describe.h"
#include "client/vixctl/json.h"
#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"
#include "client/vixctl/selection.h"
#include "client/vixctl/times.h"
#include "client/vixctl/verb.h"

static bool as_json;

static void print_object(const struct vixc_event *event)
{
	const struct vixc_attempt *ended = event->ended;
	json_t *object = must(json_object());

	json_set(object, "time", json_time(event->time));
	json_set(object, "event", json_text(vixc_event_kind_name(event->kind).text));
	json_set(object, "id", json_count(event->id));
	json_set(object, "state", json_text(event->id ? vixc_state_name(event->state).text : ""));
	json_set(object, "queue", json_text(event->queue));
	json_set(object, "label", json_text(event->label));
	json_set(object, "key", json_text(event->key));
	json_set(object, "attempt", json_count(event->attempt));
	json_set(object, "outcome", json_text(ended ? vixc_state_name(ended->state).text : ""));
	json_set(object, "exit_code",
		 ended && ended->exit_code >= 0 ? json_integer(ended->exit_code) : json_null());
	json_set(object, "signal", json_count(ended ? (uint64_t)ended->signal : 0));
	json_set(object, "error", json_text(event->error));
	json_set(object, "progress", json_text(event->progress));
	json_set(object, "due_at", json_time(event->due_at));
	json_set(object, "missed", json_count(event->missed));
	json_print_line(object);
}

static void print_escaped(const char *before, const char *text, const char *after)
{
	if (!*text)
		return;

	CLEANUP(free_scoped) char *escaped = string_escape(text);

	printf("%s%s%s", before, escaped, after);
}

static void print_gap(const struct vixc_event *event)
{
	if (event->missed > 0)
		printf("- - missed: up to %" PRIu64 " event%s, by reading too slowly",
		       event->missed, plural(event->missed));
	else
		fputs("- - missed: whatever happened while vixd was out of reach", stdout);
}

static void print_change(const struct vixc_event *event)
{
	const struct vixc_attempt *ended = event->ended;

	printf("%" PRIu64, event->id);
	print_escaped(" ", event->queue, " ");
	if (event->kind == VIXC_EVENT_STATE)
		fputs(vixc_state_name(event->state).text, stdout);
	else
		fputs(vixc_event_kind_name(event->kind).text, stdout);
	if (event->kind == VIXC_EVENT_ATTEMPT && ended)
		printf(" %" PRIu32 " %s", event->attempt, vixc_state_name(ended->state).text);
	if (event->kind == VIXC_EVENT_STATE && event->state == VIXC_STATE_RUNNING)
		printf(" attempt %" PRIu32, event->attempt);
	if (event->due_at)
		printf(" until %s", time_format(event->due_at).text);
	if (ended && (ended->signal || ended->exit_code > 0))
		printf(" with %s%s", ended->signal ? "" : "exit code ",
		       describe_ending(ended).text);
	print_escaped(": ", event->progress, "");
	print_escaped(": ", event->error, "");
	print_escaped(" [", event->label, "]");
}

static void print_line(const struct vixc_event *event)
{
	printf("%s ", time_format(event->time).text);
	(event->kind == VIXC_EVENT_MISSED ? print_gap : print_change)(event);
	putchar('\n');
}

struct printing {
	bool failed;
	struct problem problem;
};

/* The next batch is asked for only when this one has been written. */
static void print_batch(void *context, const struct vixc_reply *reply)
{
	struct printing *printing = context;

	if (printing->failed)
		return;
	for (size_t i = 0; i < reply->events->count; i++)
		(as_json ? print_object : print_line)(&reply->events->items[i]);
	printing->failed = !output_flush(&printing->problem);
}

/* The next event may never come, so a pipe that has lost its reader is noticed without a write. */
static bool await_daemon(int descriptor, struct problem *problem)
{
	struct pollfd watched[] = {{.fd = descriptor, .events = POLLIN}, {.fd = STDOUT_FILENO}};

	if (descriptor < 0 || (poll(watched, ARRAY_LENGTH(watched), -1) < 0 && errno != EINTR))
		return problem_system(problem, "cannot watch the connection");
	if (!watched[1].revents)
		return true;
	raise(SIGPIPE);
	errno = EPIPE;
	return problem_system(problem, "cannot write to standard output");
}

static int run(struct vixc_client *client, char **words UNUSED)
{
	struct vixc_future *future = vixc_events(client, selection_filter());
	struct printing printing = {0};

	vixc_on_progress(future, print_batch, &printing);
	while (!vixc_ready(future, 0) && !printing.failed)
		printing.failed = !await_daemon(vixc_descriptor(client), &printing.problem);

	SCOPED_REPLY *reply = vixc_await(future, 0);

	return printing.failed ? fail("%s", printing.problem.text) : report_error(reply);
}

const struct verb verb_events = {
	.name = "events",
	.usage = "[--json] [SELECTION]",
	.summary = "Print each change of state, attempt and progress as it happens",
	.example = "vixctl events --queue nightly --state failed,timed_out",
	.known_as = "monitor subscribe stream",
	.options =
		(const struct verb_option[]){
			{"json", 'j', NULL, &as_json, "an object a line"},
			{0},
		},
	.selects = true,
	.operand = &value_ids,
	.operand_target = &selection.ids,
	.only_prints = true,
	.run = run,
};
