#include "keeper/process/capture.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "keeper/procfs.h"

#define FLUSH_INTERVAL (500 * MILLISECOND)

enum {
	DEFAULT_PIPE_SIZE = 64 << 10,
	LARGE_PIPE_SIZE = 256 << 10, /* only for busy streams: a user's pipes share a quota */
};

void capture_aim(struct capture *capture, struct output_name name, uint64_t max_log,
		 struct tail *copy)
{
	timeline_init(&capture->timeline, &name, max_log);
	for (name.stream = 0; name.stream < OUTPUT_STREAM_COUNT; name.stream++) {
		capture->streams[name.stream].diverted = NULL;
		capture->streams[name.stream].copy = copy;
		output_writer_init(&capture->streams[name.stream].output, &name, max_log);
	}
}

void capture_init(struct capture *capture, struct output_name name, uint64_t max_log)
{
	capture->flush_at = FOREVER;
	for (int i = 0; i < OUTPUT_STREAM_COUNT; i++)
		capture->streams[i] = (struct capture_stream){.reader = -1, .writer = -1};
	capture_aim(capture, name, max_log, NULL);
}

bool capture_open(struct capture *capture, int writers[OUTPUT_STREAM_COUNT])
{
	for (int i = 0; i < OUTPUT_STREAM_COUNT; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) < 0)
			return false;
		capture->streams[i].reader = ends[0];
		capture->streams[i].writer = writers[i] = ends[1];
	}
	return true;
}

void capture_close_writers(struct capture *capture)
{
	for (int i = 0; i < OUTPUT_STREAM_COUNT; i++)
		close_scoped(&capture->streams[i].writer);
}

bool capture_is_open(const struct capture *capture)
{
	return capture->streams[OUTPUT_STDOUT].reader >= 0 ||
	       capture->streams[OUTPUT_STDERR].reader >= 0;
}

bool capture_is_held_by(const struct capture *capture, pid_t pid)
{
	struct stat pipe;

	for (int i = 0; i < OUTPUT_STREAM_COUNT; i++)
		if (capture->streams[i].reader >= 0 &&
		    fstat(capture->streams[i].reader, &pipe) == 0 &&
		    process_has_pipe(pid, pipe.st_ino))
			return true;
	return false;
}

void capture_prepare_poll(const struct capture *capture, struct pollfd polls[OUTPUT_STREAM_COUNT])
{
	for (int i = 0; i < OUTPUT_STREAM_COUNT; i++)
		polls[i] = (struct pollfd){.fd = capture->streams[i].reader, .events = POLLIN};
}

/* The pipe must hold something. Returns how much was moved. */
static ssize_t transfer(struct capture_stream *stream, struct timeline *timeline)
{
	static uint8_t buffer[LARGE_PIPE_SIZE];
	ssize_t size = read(stream->reader, buffer, sizeof(buffer));

	if (size >= DEFAULT_PIPE_SIZE && !stream->enlarged) {
		stream->enlarged = true;
		fcntl(stream->reader, F_SETPIPE_SZ, LARGE_PIPE_SIZE);
	}
	if (size > 0 && stream->diverted) {
		tail_append(stream->diverted, buffer, (size_t)size);
	} else if (size > 0) {
		timeline_note(timeline, stream->output.name.stream, (size_t)size, clock_wall());
		output_writer_append(&stream->output, buffer, (size_t)size);
		if (stream->copy)
			tail_append(stream->copy, buffer, (size_t)size);
	}
	return size;
}

void capture_work(struct capture *capture, const struct pollfd polls[OUTPUT_STREAM_COUNT])
{
	int64_t now = clock_monotonic();
	bool flush = now >= capture->flush_at;

	if (flush)
		capture->flush_at = FOREVER;
	for (int i = 0; i < OUTPUT_STREAM_COUNT; i++) {
		struct capture_stream *stream = &capture->streams[i];

		if (polls[i].revents & POLLIN)
			transfer(stream, &capture->timeline);
		else if (polls[i].revents)
			close_scoped(&stream->reader);
		if (stream->diverted)
			continue;
		if (flush)
			output_writer_flush(&stream->output);
		if (output_writer_visible(&stream->output) < stream->output.length)
			capture->flush_at = MIN(capture->flush_at, now + FLUSH_INTERVAL);
	}
}

/* A process beyond the keeper's reach may write for ever, so this takes only what is there. */
static void drain(struct capture_stream *stream, struct timeline *timeline)
{
	int held = 0;

	if (stream->reader >= 0)
		ioctl(stream->reader, FIONREAD, &held);
	for (ssize_t size; held > 0 && (size = transfer(stream, timeline)) > 0;)
		held -= (int)size;
}

void capture_divert(struct capture *capture, struct tail *tail)
{
	for (int i = 0; i < OUTPUT_STREAM_COUNT; i++) {
		struct capture_stream *stream = &capture->streams[i];

		drain(stream, &capture->timeline);
		if (!stream->diverted)
			output_writer_close(&stream->output);
		stream->diverted = tail;
	}
	timeline_close(&capture->timeline);
	capture->flush_at = FOREVER;
}

void capture_close(struct capture *capture)
{
	capture_close_writers(capture);
	capture_divert(capture, capture->streams[OUTPUT_STDOUT].diverted);
	for (int i = 0; i < OUTPUT_STREAM_COUNT; i++)
		close_scoped(&capture->streams[i].reader);
}

struct capture_totals capture_totals(const struct capture *capture)
{
	struct capture_totals totals = {0};

	for (int i = 0; i < OUTPUT_STREAM_COUNT; i++) {
		const struct output_writer *output = &capture->streams[i].output;

		totals.stored += output_writer_stored(output);
		totals.missing += output->length - output_writer_stored(output);
		totals.visible += output_writer_visible(output);
		totals.error = output->error ? output->error : totals.error;
	}
	return totals;
}
