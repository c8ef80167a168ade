#include "client/vixctl/map/printer.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/output.h"

enum {
	MOST_HELD_SIZE = 16 << 20,
	SHORT_SIZE = 32 << 10,
	FETCH_DISTANCE = 256, /* from the head of the queue */
};

enum stage {
	STAGE_AWAITED,
	STAGE_STORED, /* the daemon has the output */
	STAGE_FETCHING,
	STAGE_STREAMING,
	STAGE_HELD,
};

/* Bytes for a stream; or, for NO_STREAM, a string that says why nothing follows. */
struct chunk {
	STAILQ_ENTRY(chunk) link;
	int descriptor;
	size_t size;
	char data[];
};

#define NO_STREAM (-1)

struct printout {
	TAILQ_ENTRY(printout) link;
	struct printer *printer;
	STAILQ_HEAD(, chunk) chunks;
	uint64_t id;
	uint32_t attempt;
	enum stage stage;
	bool is_long;
	char prefix[]; /* empty for none */
};

void printer_open(struct printer *printer, struct vixc_client *client, struct progress *progress,
		  bool unordered, bool of_calls)
{
	*printer = (struct printer){client, progress, unordered, .of_calls = of_calls};
	TAILQ_INIT(&printer->queue);
	TAILQ_INIT(&printer->unplaced);
	printer->relay.interruptible = true;
	printer->on_terminal = isatty(STDOUT_FILENO);
}

static size_t printout_size(const char *prefix)
{
	return sizeof(struct printout) + strlen(prefix) + 1;
}

struct printout *printer_expect(struct printer *printer, const char *tag)
{
	CLEANUP(free_scoped) char *tagged = tag ? string_format("%s\t", tag) : NULL;
	const char *prefix = tagged ? tagged : "";
	struct printout *printout = must(calloc(1, printout_size(prefix)));
	struct printouts *list = printer->unordered ? &printer->unplaced : &printer->queue;

	printout->printer = printer;
	STAILQ_INIT(&printout->chunks);
	memcpy(printout->prefix, prefix, strlen(prefix) + 1);
	TAILQ_INSERT_TAIL(list, printout, link);
	printer->held_size += printout_size(prefix);
	return printout;
}

static void drop(struct printer *printer, struct printout *printout)
{
	TAILQ_REMOVE(&printer->queue, printout, link);
	printer->held_size -= printout_size(printout->prefix);
	free(printout);
}

/* ---- Writing ---- */

static void stop_at_gap(struct printer *printer, uint64_t id, const char *reason)
{
	relay_end_line(&printer->relay, STDERR_FILENO);
	if (relay_flush(&printer->relay))
		say("the output ends here, as that of job %" PRIu64 " is not whole: %s", id,
		    reason);
	printer->gap_id = id;
	printer->stopped = true;
}

static void print_bytes(const struct printout *printout, int descriptor, struct vixc_bytes bytes)
{
	struct printer *printer = printout->printer;

	if (printer->stopped)
		return;
	if (descriptor != STDOUT_FILENO || printer->on_terminal)
		progress_erase(printer->progress);
	if (descriptor == NO_STREAM)
		stop_at_gap(printer, printout->id, bytes.data);
	else
		relay_write(&printer->relay, descriptor, bytes,
			    *printout->prefix ? printout->prefix : NULL);
}

static void flush(struct printer *printer)
{
	printer->stopped |= !relay_flush(&printer->relay);
}

static void print_held(struct printer *printer, struct printout *printout)
{
	for (struct chunk *chunk; (chunk = STAILQ_FIRST(&printout->chunks)); free(chunk)) {
		STAILQ_REMOVE_HEAD(&printout->chunks, link);
		printer->held_size -= sizeof(*chunk) + chunk->size;
		print_bytes(printout, chunk->descriptor,
			    (struct vixc_bytes){chunk->data, chunk->size});
	}
	if (!printer->stopped && (*printout->prefix || printer->of_calls)) {
		relay_end_line(&printer->relay, STDOUT_FILENO);
		relay_end_line(&printer->relay, STDERR_FILENO);
	}
}

/* ---- Fetching ---- */

static void take_bytes(struct printout *printout, int descriptor, struct vixc_bytes bytes)
{
	if (bytes.size == 0)
		return;
	if (printout->stage == STAGE_STREAMING) {
		print_bytes(printout, descriptor, bytes);
		return;
	}

	struct chunk *chunk = must(malloc(sizeof(*chunk) + bytes.size));

	chunk->descriptor = descriptor;
	chunk->size = bytes.size;
	memcpy(chunk->data, bytes.data, bytes.size);
	STAILQ_INSERT_TAIL(&printout->chunks, chunk, link);
	printout->printer->held_size += sizeof(*chunk) + bytes.size;
}

static void take_gap(struct printout *printout, const char *reason)
{
	take_bytes(printout, NO_STREAM, (struct vixc_bytes){reason, strlen(reason) + 1});
}

static void take_stream(struct printout *printout, int descriptor, const struct vixc_stream *stream)
{
	if (stream->missing > 0) {
		CLEANUP(free_scoped)
		char *reason = string_format("%s " MISSING_OUTPUT_CAUSES
					     "; have such a job write to a file",
					     size_format(stream->missing).text);

		take_gap(printout, reason);
	}
	take_bytes(printout, descriptor, stream->bytes);
}

static void take_piece(void *context, const struct vixc_reply *reply)
{
	if (!reply->output)
		return;
	take_stream(context, STDOUT_FILENO, &reply->output->out);
	take_stream(context, STDERR_FILENO, &reply->output->err);
}

static void take_fetched(void *context, const struct vixc_reply *reply)
{
	struct printout *printout = context;

	if (reply->error.code != VIXC_OK)
		take_gap(printout, reply->error.message);
	else
		take_bytes(printout, STDOUT_FILENO, reply->payload);
	printout->stage = STAGE_HELD;
	printout->printer->fetch_count--;
}

static void fetch(struct printer *printer, struct printout *printout)
{
	const struct vixc_log_query query = {
		.id = printout->id,
		.attempt = printout->attempt,
		.direct = true,
	};

	printout->stage = printout->is_long ? STAGE_STREAMING : STAGE_FETCHING;
	printer->fetch_count++;

	struct vixc_future *future = printer->of_calls ? vixc_result(printer->client, printout->id)
						       : vixc_logs(printer->client, &query);

	vixc_on_progress(future, take_piece, printout);
	vixc_then(future, take_fetched, printout);
}

/* A request may run callbacks, but they remove only printouts that are still awaited. */
void printer_fetch(struct printer *printer)
{
	struct printout *printout = printer->stopped ? NULL : TAILQ_FIRST(&printer->queue);

	for (size_t distance = 0; printout && distance < FETCH_DISTANCE; distance++) {
		if (printout->stage == STAGE_STORED && !printout->is_long)
			fetch(printer, printout);
		printout = TAILQ_NEXT(printout, link);
	}
}

static uint64_t output_size(const struct printer *printer, const struct vixc_reply *reply)
{
	const struct vixc_attempt *attempt = reply->status ? reply->status->last_attempt : NULL;

	if (printer->of_calls)
		return reply->payload.size;
	return attempt ? attempt->stored_bytes + attempt->missing_bytes : 0;
}

void printer_take_outcome(struct printout *printout, const struct vixc_reply *reply)
{
	struct printer *printer = printout->printer;
	const uint64_t size = output_size(printer, reply);

	if (printer->unordered) {
		TAILQ_REMOVE(&printer->unplaced, printout, link);
		TAILQ_INSERT_TAIL(&printer->queue, printout, link);
	}
	printout->id = reply->id;
	printout->is_long = size > SHORT_SIZE;
	printout->stage = STAGE_HELD;
	if (reply->error.code != VIXC_OK && reply->id != 0) {
		take_gap(printout, "its outcome is unknown");
	} else if (size == 0 || printer->stopped) {
		drop(printer, printout);
	} else if (!printer->of_calls) {
		printout->attempt = reply->status->last_attempt->number;
		printout->stage = STAGE_STORED;
	} else if (printout->is_long || printer->held_size > MOST_HELD_SIZE / 2) {
		printout->stage = STAGE_STORED;
	} else {
		take_bytes(printout, STDOUT_FILENO, reply->payload);
	}
}

/* ---- The queue ---- */

bool printer_is_due(const struct printer *printer)
{
	const struct printout *head = TAILQ_FIRST(&printer->queue);

	return head && !printer->stopped && (head->stage == STAGE_HELD || head->is_long);
}

void printer_print(struct printer *printer)
{
	struct printout *head = TAILQ_FIRST(&printer->queue);

	for (struct printout *next; head && head->stage == STAGE_HELD; head = next) {
		next = TAILQ_NEXT(head, link);
		print_held(printer, head);
		drop(printer, head);
	}
	flush(printer);
	if (head && !printer->stopped && head->is_long && head->stage == STAGE_STORED)
		fetch(printer, head);
}

bool printer_is_behind(const struct printer *printer)
{
	return printer->fetch_count >= FETCH_DISTANCE / 2 || printer_is_due(printer);
}

bool printer_has_room(const struct printer *printer)
{
	return printer->stopped || printer->held_size < MOST_HELD_SIZE;
}

bool printer_is_done(const struct printer *printer)
{
	return printer->stopped || TAILQ_EMPTY(&printer->queue);
}

bool printer_leaves_line_free(const struct printer *printer)
{
	const bool *within_line = printer->relay.within_line;

	return !within_line[STDERR_FILENO] && !(printer->on_terminal && within_line[STDOUT_FILENO]);
}
