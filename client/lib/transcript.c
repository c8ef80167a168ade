#include "client/lib/transcript.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/lib/decode.h"

struct gathering {
	FILE *stream; /* NULL until there is a byte */
	char *data;
	size_t size;
};

struct transcript {
	struct vixc_output output;
	struct gathering out;
	struct gathering err;
	Vix__Request *request; /* for the next piece */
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

static bool deliver(struct vixc_future *future, const Vix__Reply *reply, const Vix__Output *output)
{
	struct transcript *transcript = future->transcript;
	struct vixc_output *whole = &transcript->output;
	const struct vixc_output piece = {output->attempt, view(output->stdout_piece),
					  view(output->stderr_piece)};
	const struct vixc_reply progress = {
		.error.message = "",
		.id = reply->id,
		.state = decode_state(reply->state),
		.payload.data = "",
		.output = &piece,
	};

	/* Following ends with an empty reply about the attempt that never came. */
	if (!reply->detail->status || reply->detail->status->attempt_count >= output->attempt)
		whole->attempt = output->attempt;
	whole->out.missing += piece.out.missing;
	whole->err.missing += piece.err.missing;
	if (!future->on_progress.function)
		return gather(&transcript->out, piece.out.bytes, &whole->out.bytes) &&
		       gather(&transcript->err, piece.err.bytes, &whole->err.bytes);
	if (piece.out.bytes.size || piece.out.missing || piece.err.bytes.size || piece.err.missing)
		future_show_progress(future, &progress);
	return true;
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
		return TRANSCRIPT_NO_MEMORY;
	if (!advance(future, reply, output))
		return TRANSCRIPT_WHOLE;
	return future_keep_request(future, future->transcript->request) ? TRANSCRIPT_CONTINUES
									: TRANSCRIPT_NO_MEMORY;
}
