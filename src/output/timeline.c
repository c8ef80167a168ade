#include "output/timeline.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/io.h"
#include "output/layout.h"
#include "output/writer.h"

void timeline_init(struct timeline *timeline, const struct output_name *name, uint64_t limit)
{
	*timeline = (struct timeline){.name = *name, .limit = limit, .file = -1};
}

/* A mark that is written in part is not read, and the next takes its place. */
static void add_mark(struct timeline *timeline)
{
	const struct timeline_mark *latest = &timeline->latest;
	const struct timeline_mark mark = {
		htole64(latest->time),
		{htole64(latest->lengths[OUTPUT_STDOUT]), htole64(latest->lengths[OUTPUT_STDERR])},
	};

	if (timeline->size + sizeof(mark) > timeline->limit)
		return;
	if (timeline->file < 0)
		timeline->file = output_create(&timeline->name,
					       output_timeline(&timeline->name).text, false);
	if (timeline->file >= 0 &&
	    pwrite(timeline->file, &mark, sizeof(mark), (off_t)timeline->size) == sizeof(mark))
		timeline->size += sizeof(mark);
}

void timeline_note(struct timeline *timeline, enum output_stream stream, size_t size, int64_t now)
{
	const int64_t age = now - timeline->stretch_began_at;

	if (stream != timeline->name.stream || age < 0 || age >= TIMELINE_RESOLUTION) {
		if (timeline->stretch_began_at != 0)
			add_mark(timeline);
		timeline->name.stream = stream;
		timeline->stretch_began_at = now;
	}
	timeline->latest.time = (uint64_t)now;
	timeline->latest.lengths[stream] += size;
}

void timeline_close(struct timeline *timeline)
{
	if (timeline->file >= 0)
		add_mark(timeline);
	close_scoped(&timeline->file);
}

bool timeline_open(struct timeline_reader *reader, const struct output_name *name)
{
	struct stat status;

	*reader = (struct timeline_reader){
		.file = open(output_timeline(name).text, O_RDONLY | O_CLOEXEC)};
	if (reader->file < 0)
		return errno == ENOENT;
	if (fstat(reader->file, &status) < 0)
		return false;
	reader->count = (uint64_t)status.st_size / sizeof(struct timeline_mark);
	return true;
}

bool timeline_read(const struct timeline_reader *reader, uint64_t first, size_t count,
		   struct timeline_mark marks[])
{
	if (!io_read_at(reader->file, marks, count * sizeof(*marks), first * sizeof(*marks)))
		return false;
	for (struct timeline_mark *mark = marks; mark < marks + count; mark++) {
		mark->time = le64toh(mark->time);
		for (size_t stream = 0; stream < OUTPUT_STREAM_COUNT; stream++)
			mark->lengths[stream] = le64toh(mark->lengths[stream]);
	}
	return true;
}

bool timeline_find(const struct timeline_reader *reader,
		   const uint64_t offsets[OUTPUT_STREAM_COUNT], uint64_t *index)
{
	struct timeline_mark mark;

	*index = 0;
	for (uint64_t end = reader->count; *index < end;) {
		const uint64_t middle = *index + (end - *index) / 2;

		if (!timeline_read(reader, middle, 1, &mark))
			return false;
		if (mark.lengths[OUTPUT_STDOUT] > offsets[OUTPUT_STDOUT] ||
		    mark.lengths[OUTPUT_STDERR] > offsets[OUTPUT_STDERR])
			end = middle;
		else
			*index = middle + 1;
	}
	return true;
}
