#include "client/lib/transcript.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/lib/client.h"
#include "client/lib/decode.h"
#include "client/lib/output_file.h"

struct gathering {
	FILE *stream; /* NULL until there is a byte */
	char *data;
	size_t size;
};

struct transcript {
	struct vixc_output output;
	struct gathering out;
	struct gathering err;
	Vix__Request *request;	 /* for the next piece */
	struct output_file file; /* of standard output, if we read that ourselves */
	bool spans_attempts;
};

static void release_gathering(struct gathering *gathering)
{
	if (gathering->stream)
		fclose(gathering->stream);
	free(gathering->data);
}

void transcript_release(struct transcript *transcript)
{
	release_gathering(&transcript->out);
	release_gathering(&transcript->err);
	output_file_close(&transcript->file);
}

/* A submitted command has sent no Logs request so far. */
static bool ask_for_logs(struct vixc_future *future)
{
	Vix__Logs logs = VIX__LOGS__INIT;
	Vix__Control control = VIX__CONTROL__INIT;

	control.kind_case = VIX__CONTROL__KIND_LOGS;
	control.logs = &logs;
	return future_keep_control(future, &control);
}

static bool begin(struct vixc_future *future)
{
	struct transcript *transcript = arena_zeroed(&future->arena, 1, sizeof(*transcript));

	if (!transcript || (future->traits & TRAIT_ANSWERED && !ask_for_logs(future)))
		return false;

	transcript->request = future_unpack_request(future, &future->arena);
	if (!transcript->request)
		return false;

	const Vix__Logs *logs = transcript->request->control->logs;

	transcript->spans_attempts = logs->follow && logs->attempt == 0;
	transcript->output.out.bytes.data = transcript->output.err.bytes.data = "";
	future->transcript = transcript;
	future->reply.output = &transcript->output;
	return true;
}

static bool gather(struct gathering *gathering, struct vixc_bytes piece, struct vixc_bytes *whole)
{
	if (piece.size == 0)
		return true;
	if (!gathering->stream)
		gathering->stream = open_memstream(&gathering->data, &gathering->size);
	*whole = (struct vixc_bytes){"", 0};
	if (!gathering->stream || fwrite(piece.data, piece.size, 1, gathering->stream) != 1 ||
	    fflush(gathering->stream) != 0)
		return false;
	*whole = (struct vixc_bytes){gathering->data, gathering->size};
	return true;
}

static struct vixc_stream view(const Vix__Piece *piece)
{
	if (!piece)
		return (struct vixc_stream){.bytes = {"", 0}};

	const void *data = piece->data.len > 0 ? (const void *)piece->data.data : "";

	return (struct vixc_stream){{data, piece->data.len}, piece->missing};
}

static void show(struct vixc_future *future, const Vix__Reply *reply,
		 const struct vixc_output *piece)
{
	const struct vixc_reply progress = {
		.error.message = "",
		.id = reply->id,
		.state = decode_state(reply->state),
		.payload.data = "",
		.output = piece,
	};

	if (piece->out.bytes.size || piece->out.missing || piece->err.bytes.size ||
	    piece->err.missing)
		future_show_progress(future, &progress);
}

/* Takes so many bytes, and what is missing before them, from the start of a stream. */
static struct vixc_stream split_off(struct vixc_stream *rest, size_t size)
{
	const struct vixc_stream start = {{rest->bytes.data, MIN(size, rest->bytes.size)},
					  rest->missing};

	rest->bytes.data = (const char *)rest->bytes.data + start.bytes.size;
	rest->bytes.size -= start.bytes.size;
	rest->missing = 0;
	return start;
}

/* Shows so many bytes that the reply has left out, from our own descriptor of the file. */
static bool show_from_file(struct vixc_future *future, const Vix__Reply *reply,
			   struct vixc_output piece, uint64_t *offset, size_t size)
{
	for (const uint64_t end = *offset + size; *offset < end; *offset += piece.out.bytes.size) {
		if (!output_file_read(&future->transcript->file, *offset, end, &piece.out.bytes))
			return false;
		show(future, reply, &piece);
	}
	return true;
}

/* A daemon of the first release sends no spans, which leaves everything for the last showing. */
static bool show_in_order(struct vixc_future *future, const Vix__Reply *reply,
			  struct vixc_output rest)
{
	const Vix__Output *output = reply->detail->output;
	const uint64_t left_out = output->stdout_piece ? output->stdout_piece->left_out : 0;
	uint64_t offset = left_out ? output->stdout_piece->next_offset - left_out : 0;

	for (size_t i = 0; i < output->n_spans; i++) {
		const Vix__Span *span = output->spans[i];
		struct vixc_output piece = {rest.attempt, view(NULL), view(NULL), span->time};

		if (span->of_stderr)
			piece.err = split_off(&rest.err, span->size);
		else if (!left_out)
			piece.out = split_off(&rest.out, span->size);
		else if (!show_from_file(future, reply, piece, &offset, span->size))
			return false;
		show(future, reply, &piece);
	}
	show(future, reply, &rest);
	return true;
}

static bool deliver(struct vixc_future *future, const Vix__Reply *reply, const Vix__Output *output)
{
	struct transcript *transcript = future->transcript;
	struct vixc_output *whole = &transcript->output;
	const struct vixc_output piece = {output->attempt, view(output->stdout_piece),
					  view(output->stderr_piece), 0};

	/* Following ends with an empty reply about the attempt that never came. */
	if (!reply->detail->status || reply->detail->status->attempt_count >= output->attempt)
		whole->attempt = output->attempt;
	whole->out.missing += piece.out.missing;
	whole->err.missing += piece.err.missing;
	if (!future->on_progress.function)
		return gather(&transcript->out, piece.out.bytes, &whole->out.bytes) &&
		       gather(&transcript->err, piece.err.bytes, &whole->err.bytes);
	return show_in_order(future, reply, piece);
}

/* A path that the daemon names is opened only if the daemon runs as our own user. */
static void take_file(struct vixc_future *future, const Vix__Output *output)
{
	struct transcript *transcript = future->transcript;

	if (future->traits & TRAIT_READS_FILE && future->on_progress.function &&
	    output->stdout_file && output->stdout_piece &&
	    future->client->daemon.user_id == geteuid())
		transcript->request->control->logs->open_inode =
			output_file_open(&transcript->file, output) ? output->stdout_file->inode
								    : 0;
}

static bool may_run_again(const Vix__Reply *reply, const Vix__Output *output)
{
	const Vix__Status *status = reply->detail->status;

	return decode_state(reply->state) < VIXC_STATE_COMPLETED ||
	       (status && status->attempt_count > output->attempt);
}

/* Points the request at what follows this reply. False if nothing does. */
static bool advance(struct vixc_future *future, const Vix__Reply *reply, const Vix__Output *output)
{
	Vix__Logs *logs = future->transcript->request->control->logs;

	logs->id = reply->id;
	logs->attempt = output->attempt;
	logs->start_case = VIX__LOGS__START__NOT_SET;
	if (output->stdout_piece)
		logs->stdout_offset = output->stdout_piece->next_offset;
	if (output->stderr_piece)
		logs->stderr_offset = output->stderr_piece->next_offset;
	if (!output->end)
		return true;
	output_file_close(&future->transcript->file); /* or its space would outlast its removal */
	logs->open_inode = 0;
	logs->attempt++;
	logs->stdout_offset = logs->stderr_offset = 0;
	return future->transcript->spans_attempts && may_run_again(reply, output);
}

enum transcript_state transcript_add(struct vixc_future *future, const Vix__Reply *reply)
{
	const Vix__Output *output = reply->detail ? reply->detail->output : NULL;

	if (!future->transcript && !begin(future))
		return TRANSCRIPT_NO_MEMORY;
	if (!output)
		return TRANSCRIPT_WHOLE;
	if (!deliver(future, reply, output))
		return future->on_progress.function ? TRANSCRIPT_UNREADABLE : TRANSCRIPT_NO_MEMORY;
	take_file(future, output);
	if (!advance(future, reply, output))
		return TRANSCRIPT_WHOLE;
	return future_keep_request(future, future->transcript->request) ? TRANSCRIPT_CONTINUES
									: TRANSCRIPT_NO_MEMORY;
}
