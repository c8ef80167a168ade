/*
 * A keeper may write meanwhile, so the order of looking matters. The streams are measured first and
 * the timeline next: what the streams had beyond its last mark is then all of one stretch. If there
 * are marks, the streams are measured again, so as to hold every byte that those cover.
 */
#include "output/reader.h"

#include <errno.h>

#include "base/cleanup.h"
#include "output/layout.h"
#include "output/snapshot.h"
#include "output/timeline.h"

enum {
	MOST_MARKS = 1024,	  /* for one excerpt */
	MOST_LEFT_OUT = 16 << 20, /* bytes of a piece that the client reads itself */
};

struct cursor {
	struct snapshot snapshot;
	uint64_t first_length; /* before the timeline was looked at */
	const struct extent *extent;
	uint64_t start, stop; /* of the bytes that this excerpt can take */
	bool is_left_out;
};

struct reader {
	struct output_name name;
	struct cursor cursors[OUTPUT_STREAM_COUNT];
	struct timeline_reader timeline;
	struct output_excerpt *excerpt;
	bool is_full;
};

static void reader_close(struct reader *reader)
{
	for (size_t stream = 0; stream < OUTPUT_STREAM_COUNT; stream++)
		snapshot_close(&reader->cursors[stream].snapshot);
	close_scoped(&reader->timeline.file);
}

static bool take_snapshots(struct reader *reader,
			   bool (*open)(struct snapshot *, const struct output_name *))
{
	struct output_name name = reader->name;

	for (name.stream = 0; name.stream < OUTPUT_STREAM_COUNT; name.stream++) {
		snapshot_close(&reader->cursors[name.stream].snapshot);
		if (!open(&reader->cursors[name.stream].snapshot, &name))
			return false;
	}
	return true;
}

/* If there is no directory after the heads were measured, there was no other file before. */
static bool finds_only_heads(struct reader *reader)
{
	const struct output_name *name = &reader->name;

	return output_lies_beside(name, OUTPUT_HEAD) &&
	       take_snapshots(reader, snapshot_open_beside) &&
	       access(output_directory(name->state_directory, name->id).text, F_OK) < 0 &&
	       errno == ENOENT;
}

static bool reader_open(struct reader *reader)
{
	const bool only_heads = finds_only_heads(reader);

	if (!only_heads && !take_snapshots(reader, snapshot_open))
		return false;
	for (size_t stream = 0; stream < OUTPUT_STREAM_COUNT; stream++)
		reader->cursors[stream].first_length = reader->cursors[stream].snapshot.length;
	return only_heads ||
	       (timeline_open(&reader->timeline, &reader->name) &&
		(reader->timeline.count == 0 || take_snapshots(reader, snapshot_open)));
}

static void place(struct cursor *cursor, uint64_t offset, size_t limit, uint64_t open_inode)
{
	const struct snapshot *snapshot = &cursor->snapshot;
	const struct extent *extent =
		offset < snapshot->head.end ? &snapshot->head : &snapshot->tail;
	const bool stored = offset < extent->end;

	cursor->extent = extent;
	cursor->is_left_out =
		open_inode && extent == &snapshot->head && extent->inode == open_inode;
	if (cursor->is_left_out)
		limit = MOST_LEFT_OUT;
	cursor->start = MAX(offset, stored ? extent->start : snapshot->length);
	cursor->stop = cursor->start + (stored ? MIN(limit, extent->end - cursor->start) : 0);
}

/* Adds a span with what the stream has up to that length, as far as the excerpt has room. */
static void take_up_to(struct reader *reader, enum output_stream stream, uint64_t length,
		       int64_t time)
{
	const struct cursor *cursor = &reader->cursors[stream];
	struct output_excerpt *excerpt = reader->excerpt;
	struct output_piece *piece = &excerpt->pieces[stream];
	const uint64_t wanted = MIN(length, cursor->snapshot.length);

	if (reader->is_full || wanted <= piece->next_offset)
		return;

	const uint64_t from = MAX(piece->next_offset, cursor->start);
	const uint64_t to = MAX(MIN(wanted, cursor->stop), from);

	reader->is_full = to < wanted;
	if (to == piece->next_offset)
		return;
	piece->missing += from - piece->next_offset;
	piece->size += (size_t)(to - from);
	piece->next_offset = to;
	excerpt->spans[excerpt->span_count++] =
		(struct output_span){stream, (size_t)(to - from), time};
}

static bool find_first_mark(const struct reader *reader, uint64_t *index)
{
	uint64_t offsets[OUTPUT_STREAM_COUNT];

	/* Marks may be ahead of a stream whose latest bytes are not stored yet. */
	for (size_t stream = 0; stream < OUTPUT_STREAM_COUNT; stream++) {
		offsets[stream] = reader->excerpt->pieces[stream].next_offset;
		if (offsets[stream] >= reader->cursors[stream].snapshot.length)
			offsets[stream] = UINT64_MAX;
	}
	return timeline_find(&reader->timeline, offsets, index);
}

static bool choose_spans(struct reader *reader)
{
	uint64_t first;

	if (!find_first_mark(reader, &first))
		return false;

	const size_t count = (size_t)MIN(reader->timeline.count - first, MOST_MARKS);
	struct timeline_mark marks[MOST_MARKS];

	reader->excerpt->spans =
		calloc((count + 1) * OUTPUT_STREAM_COUNT, sizeof(struct output_span));
	if (!reader->excerpt->spans ||
	    (count > 0 && !timeline_read(&reader->timeline, first, count, marks)))
		return false;
	for (size_t index = 0; index < count; index++)
		for (enum output_stream stream = 0; stream < OUTPUT_STREAM_COUNT; stream++)
			take_up_to(reader, stream, marks[index].lengths[stream],
				   (int64_t)marks[index].time);
	reader->is_full |= first + count < reader->timeline.count;
	for (enum output_stream stream = 0; stream < OUTPUT_STREAM_COUNT; stream++) {
		const struct cursor *cursor = &reader->cursors[stream];

		take_up_to(reader, stream, cursor->first_length, snapshot_time(&cursor->snapshot));
	}
	return true;
}

static bool fill(struct output_piece *piece, const struct cursor *cursor)
{
	if (cursor->extent == &cursor->snapshot.head)
		piece->head_inode = cursor->extent->inode;
	return piece->size == 0 || cursor->is_left_out ||
	       ((piece->data = malloc(piece->size)) &&
		extent_read(cursor->extent, cursor->start, piece->data, piece->size));
}

static bool cannot_read(const struct output_name *name, struct problem *problem)
{
	return problem_system(problem, "cannot read the output in %s",
			      output_directory(name->state_directory, name->id).text);
}

bool output_read(const struct output_name *name, const uint64_t offsets[OUTPUT_STREAM_COUNT],
		 size_t limit, uint64_t open_inode, struct output_excerpt *excerpt,
		 struct problem *problem)
{
	CLEANUP(reader_close)
	struct reader reader = {
		.name = *name,
		.cursors = {{.snapshot = EMPTY_SNAPSHOT}, {.snapshot = EMPTY_SNAPSHOT}},
		.timeline.file = -1,
		.excerpt = excerpt,
	};

	*excerpt = (struct output_excerpt){.end = true};
	if (!reader_open(&reader))
		return cannot_read(name, problem);
	for (size_t stream = 0; stream < OUTPUT_STREAM_COUNT; stream++) {
		excerpt->pieces[stream].next_offset = offsets[stream];
		place(&reader.cursors[stream], offsets[stream], limit,
		      stream == OUTPUT_STDOUT ? open_inode : 0);
	}
	if (!choose_spans(&reader))
		return cannot_read(name, problem);
	for (size_t stream = 0; stream < OUTPUT_STREAM_COUNT; stream++) {
		const struct cursor *cursor = &reader.cursors[stream];

		if (!fill(&excerpt->pieces[stream], cursor))
			return cannot_read(name, problem);
		excerpt->end &= excerpt->pieces[stream].next_offset >= cursor->first_length;
		snapshot_add_up(&cursor->snapshot, &excerpt->totals);
	}
	return true;
}

void output_excerpt_release(struct output_excerpt *excerpt)
{
	for (size_t stream = 0; stream < OUTPUT_STREAM_COUNT; stream++)
		free(excerpt->pieces[stream].data);
	free(excerpt->spans);
	*excerpt = (struct output_excerpt){.end = true};
}

bool output_find_tail(const struct output_name *name, uint64_t lines, uint64_t *offset,
		      struct problem *problem)
{
	CLEANUP(snapshot_close) struct snapshot snapshot = EMPTY_SNAPSHOT;

	return (snapshot_open(&snapshot, name) && snapshot_find_tail(&snapshot, lines, offset)) ||
	       cannot_read(name, problem);
}
