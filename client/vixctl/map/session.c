/*
 * One loop reads rows, posts their jobs, takes in the outcomes and prints. Reading stops for good
 * at the first refusal, bad item, failed write or Ctrl-C; the jobs that were accepted are then
 * still seen to their end.
 *
 * A write may block for as long as the reader likes, and the daemon drops a client that falls
 * silent within a frame. So nothing is printed while a post is unanswered, and nothing is posted
 * while there is something to print.
 */
#include "client/vixctl/map/session.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "client/vixctl/map/batch.h"
#include "client/vixctl/map/pacer.h"
#include "client/vixctl/output.h"

#define NAP (10 * MILLISECOND)

enum {
	MOST_OUTSTANDING = 20000,
	MOST_UNANSWERED = 512,
	NAP_BACKLOG = 200,
};

struct session {
	struct session_settings settings;
	struct session_source source;
	struct events events;
	struct batch batch;
	struct pacer pacer;
	struct printer printer;
	struct progress progress;
	enum items_result input;
	struct problem problem; /* behind ITEMS_FAILED */
};

static uint64_t outstanding(const struct session *session)
{
	return batch_outstanding(&session->batch);
}

static bool has_failed_fast(const struct session *session)
{
	return session->settings.fail_fast && session->batch.failed > 0;
}

/* Output that has nowhere to go counts as Ctrl-C. */
static enum urgency urgency(const struct session *session)
{
	const enum urgency least = session->printer.relay.failed ? URGENCY_CANCEL : URGENCY_NONE;

	return MAX(session->events.urgency, least);
}

static bool is_reading(const struct session *session)
{
	return session->input != ITEMS_ENDED && session->input != ITEMS_FAILED &&
	       !session->batch.error && !has_failed_fast(session) &&
	       urgency(session) == URGENCY_NONE;
}

static bool has_room(const struct session *session)
{
	return outstanding(session) < MOST_OUTSTANDING &&
	       session->batch.unanswered < MOST_UNANSWERED && !vixc_busy(session->events.client) &&
	       printer_has_room(&session->printer) && !printer_is_due(&session->printer);
}

static bool is_over(const struct session *session)
{
	if (urgency(session) == URGENCY_LEAVE)
		return true;
	if (urgency(session) != URGENCY_NONE)
		return outstanding(session) == session->batch.joined;
	return !is_reading(session) && outstanding(session) == 0 &&
	       printer_is_done(&session->printer);
}

/* ---- Posting ---- */

static char *tag_of(const struct row *row)
{
	struct string_builder builder;
	FILE *stream = string_begin(&builder);

	for (size_t index = 0; index < row->count; index++)
		fprintf(stream, "%s%s", index > 0 ? " " : "", row->fields[index]);

	CLEANUP(free_scoped) char *tag = string_end(&builder);

	return string_escape(tag);
}

static struct vixc_future *send_job(const struct session *session, struct vixc_job job)
{
	struct resume *resume = session->source.resume;
	CLEANUP(free_scoped) char *key = resume ? resume_next_key(resume, &job) : NULL;
	struct vixc_options options = *job.options;

	options.report = !session->settings.no_wait;
	if (key) {
		options.key = key;
		options.once = true;
	}
	job.options = &options;
	return vixc_handle(session->events.client, &job);
}

static bool post_row(struct session *session, const struct row *row)
{
	const struct vixc_job *job = pattern_fill(session->source.pattern, row, &session->problem);

	if (!job)
		return false;

	CLEANUP(free_scoped) char *tag = session->settings.tag ? tag_of(row) : NULL;
	struct printout *printout =
		session->printer.stopped ? NULL : printer_expect(&session->printer, tag);

	batch_add(&session->batch, send_job(session, *job), printout);
	return true;
}

static void post_rows(struct session *session)
{
	const struct row *row;

	while (is_reading(session) && has_room(session) &&
	       (!session->settings.fail_fast || pacer_has_room(&session->pacer))) {
		session->input = rows_next(session->source.rows, &row, &session->problem);
		if (session->input != ITEMS_FOUND)
			return;
		if (!post_row(session, row))
			session->input = ITEMS_FAILED;
	}
}

/* Returns how long to sleep at most. */
static int64_t look_for_slots(struct session *session)
{
	const bool has_row = is_reading(session) && session->input == ITEMS_FOUND;

	return session->settings.fail_fast && has_row && has_room(session)
		       ? pacer_look(&session->pacer)
		       : FOREVER;
}

/* The free slots that the pacer saw are used at once or not at all, since a write may block. */
static void fill_slots(struct session *session)
{
	if (session->pacer.limit > 0)
		post_rows(session);
	session->pacer.limit = 0;
}

/* ---- The loop ---- */

static int64_t draw_progress(struct session *session)
{
	const struct batch *batch = &session->batch;
	struct progress_counts counts = {batch->ended, batch->failed, batch->posted, TOTAL_EXACT};

	if (!printer_leaves_line_free(&session->printer))
		return FOREVER;
	if (is_reading(session)) {
		uint64_t estimate = rows_estimate(session->source.rows);

		counts.total = MAX(counts.total, estimate);
		counts.certainty = estimate ? TOTAL_ESTIMATED : TOTAL_SO_FAR;
	}
	return progress_draw(&session->progress, &counts);
}

/* With a long backlog in vixd, let replies gather: a wake-up for each would slow the jobs. */
static void nap_if_ahead(const struct session *session, uint64_t just_ended)
{
	const struct timespec nap = clock_timespec(NAP);
	const uint64_t backlog = is_reading(session) ? MOST_OUTSTANDING / 2 : NAP_BACKLOG;

	if (session->batch.unanswered > 0 || outstanding(session) <= backlog ||
	    just_ended >= NAP_BACKLOG || printer_is_behind(&session->printer))
		return;
	vixc_flush(session->events.client);
	nanosleep(&nap, NULL);
}

static void print(struct session *session)
{
	session->printer.stopped |= urgency(session) != URGENCY_NONE;
	printer_fetch(&session->printer);
	if (session->batch.unanswered == 0)
		printer_print(&session->printer);
	printer_fetch(&session->printer);
	if (session->settings.no_wait && !output_flush(&session->problem))
		session->input = ITEMS_FAILED;
}

static void cancel_if_due(struct session *session)
{
	if (urgency(session) != URGENCY_NONE)
		batch_cancel(&session->batch, session->events.client,
			     MIN(urgency(session), URGENCY_KILL));
	else if (has_failed_fast(session))
		batch_withdraw(&session->batch, session->events.client);
}

static void take_turn(struct session *session)
{
	const bool wants_input = is_reading(session) && session->input == ITEMS_NEED_INPUT;
	const uint64_t ended_before = session->batch.ended;
	const int64_t until_look = look_for_slots(session);
	const int64_t until_frame = draw_progress(session);

	if (events_wait(&session->events, wants_input ? STDIN_FILENO : -1,
			MIN(until_look, until_frame))) {
		const bool was_read = rows_read(session->source.rows, &session->problem);

		session->input = was_read ? ITEMS_FOUND : ITEMS_FAILED;
	}
	if (session->batch.accepted > 0) /* so that a restart does not leave it half done */
		vixc_set_wait_for_daemon(session->events.client, true);
	fill_slots(session);
	print(session);
	cancel_if_due(session);
	if (!wants_input)
		nap_if_ahead(session, session->batch.ended - ended_before);
	post_rows(session);
}

/* ---- The summary ---- */

static int report_cancellation(const struct session *session)
{
	const struct batch *batch = &session->batch;
	const struct relay *relay = &session->printer.relay;
	const bool is_broken = relay->failed && relay->problem.number != EINTR;
	CLEANUP(free_scoped) char *jobs = batch_name_jobs(batch);

	say("%s%scancelled %" PRIu64 " job%s; %" PRIu64 " had completed (%s)",
	    is_broken ? relay->problem.text : "", is_broken ? "; " : "", batch->cancelled,
	    plural(batch->cancelled), batch->completed, jobs);
	return is_broken ? VIXC_EXIT_ERROR : VIXC_EXIT_CANCELLED;
}

static int report_leaving(const struct session *session)
{
	const uint64_t count = outstanding(session);
	CLEANUP(free_scoped) char *jobs = batch_name_outstanding(&session->batch);

	if (count > session->batch.joined)
		say("left without seeing %" PRIu64 " job%s end; 'vixctl list' shows them", count,
		    plural(count));
	else if (count == 1)
		say("%s was there before, and goes on; 'vixctl cancel' ends it", jobs);
	else
		say("%s were there before, and go on; 'vixctl cancel' ends them", jobs);
	return VIXC_EXIT_OUTCOME_UNKNOWN;
}

static int report_bad_input(const struct session *session)
{
	if (session->batch.accepted == 0)
		return fail("%s", session->problem.text);
	return fail("%s (the first %" PRIu64 " became jobs)", session->problem.text,
		    session->batch.accepted);
}

static void report_success(const struct session *session)
{
	const struct batch *batch = &session->batch;
	CLEANUP(free_scoped) char *jobs = batch_name_jobs(batch);

	say("%" PRIu64 " job%s completed in %s (%s)", batch->completed, plural(batch->completed),
	    duration_format(clock_monotonic() - session->progress.started_at).text, jobs);
}

/* That something is unknown matters most, then our own errors, then what became of the jobs. */
static int worse(int code, int other)
{
	if (code == VIXC_EXIT_OUTCOME_UNKNOWN || other == VIXC_EXIT_OUTCOME_UNKNOWN)
		return VIXC_EXIT_OUTCOME_UNKNOWN;
	return code == VIXC_EXIT_ERROR ? code : other;
}

static int conclude(struct session *session)
{
	const struct batch *batch = &session->batch;

	progress_erase(&session->progress);
	if (!printer_leaves_line_free(&session->printer) &&
	    (batch->failed > 0 || session->progress.enabled))
		fputc('\n', stderr);

	if (batch->differing.id && !session->source.resume)
		say("job %" PRIu64 " has the key of item %" PRIu64
		    ", but other work or options; --replace would run the item's",
		    batch->differing.id, batch->differing.position);

	const int jobs_code = batch_report(batch);
	int code = batch->error ? jobs_code : session->printer.gap_id ? VIXC_EXIT_ERROR : 0;

	if (session->input == ITEMS_FAILED)
		code = worse(code, report_bad_input(session));
	else if (has_failed_fast(session) && batch->cancelled > 0)
		say("--fail-fast started no more after that, and cancelled %" PRIu64 " job%s",
		    batch->cancelled, plural(batch->cancelled));
	else if (has_failed_fast(session) && session->input != ITEMS_ENDED)
		say("--fail-fast started no more after that");
	if (urgency(session) != URGENCY_NONE && urgency(session) != URGENCY_LEAVE)
		code = worse(code, report_cancellation(session));
	if (outstanding(session) > 0)
		code = report_leaving(session);
	if (code == 0 && urgency(session) == URGENCY_LEAVE)
		code = report_cancellation(session);
	if (code == 0 && jobs_code == 0 && session->progress.enabled)
		report_success(session);
	return code != 0 ? code : jobs_code;
}

/* What reads a pipe may write to the terminal, where we cannot make way for it. */
static bool wants_progress(const struct session_settings *settings)
{
	struct stat output;
	const bool is_piped = fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode);

	return !settings->no_wait && !settings->reads_terminal &&
	       (settings->no_output || !is_piped);
}

int session_run(struct vixc_client *client, const struct session_settings *settings,
		const struct session_source *source)
{
	static struct session session; /* closing the client runs the callbacks that remain */
	const bool of_calls = source->model->handler != NULL;

	session.settings = *settings;
	session.source = *source;
	session.input = ITEMS_FOUND;
	session.batch = (struct batch){.prints_ids = settings->no_wait, .of_calls = of_calls};
	session.pacer = (struct pacer){client, source->model, .batch = &session.batch};
	printer_open(&session.printer, client, &session.progress, settings->unordered, of_calls);
	session.printer.stopped = settings->no_output || settings->no_wait;
	if (!events_open(&session.events, client, &session.problem))
		return fail("%s", session.problem.text);
	progress_open(&session.progress, wants_progress(settings));
	if (!settings->no_wait)
		events_catch(SIGINT);
	for (post_rows(&session); !is_over(&session);)
		take_turn(&session);
	return conclude(&session);
}
