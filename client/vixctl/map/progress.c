#include "client/vixctl/map/progress.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "client/vixctl/output.h"

#define FRAME_INTERVAL (100 * MILLISECOND)

enum {
	WIDEST_BAR = 40,
	ROOM_FOR_WORDS = 52
};

void progress_open(struct progress *progress, bool wanted)
{
	int64_t now = clock_monotonic();

	*progress = (struct progress){
		.enabled = wanted && terminal_takes_escapes(STDERR_FILENO),
		.started_at = now,
		.drawn_at = now,
	};
}

static void print_bar(FILE *stream, const struct progress_counts *counts, int width)
{
	uint64_t filled = counts->done * (uint64_t)width / counts->total;

	fputc('[', stream);
	for (uint64_t cell = 0; cell < (uint64_t)width; cell++)
		fputc(cell < filled ? '#' : '-', stream);
	fputs("] ", stream);
}

static void print_counts(FILE *stream, const struct progress_counts *counts, int64_t elapsed)
{
	fprintf(stream, "%" PRIu64 "/%s%" PRIu64 "%s done", counts->done,
		counts->certainty == TOTAL_ESTIMATED ? "~" : "", counts->total,
		counts->certainty == TOTAL_SO_FAR ? "+" : "");
	if (counts->failed > 0)
		fprintf(stream, ", %" PRIu64 " failed", counts->failed);
	if (counts->done == 0 || counts->certainty == TOTAL_SO_FAR)
		return;

	double left =
		(double)elapsed * (double)(counts->total - counts->done) / (double)counts->done;
	int64_t seconds = (int64_t)MIN(left, (double)(36500 * DAY)) / SECOND + 1;

	fprintf(stream, ", %s left", duration_format(seconds * SECOND).text);
}

static void draw(const struct progress_counts *counts, int64_t elapsed)
{
	int columns = terminal_size(STDERR_FILENO).ws_col;
	struct string_builder builder;
	FILE *stream = string_begin(&builder);

	if (columns > ROOM_FOR_WORDS)
		print_bar(stream, counts, MIN(columns - ROOM_FOR_WORDS, WIDEST_BAR));
	print_counts(stream, counts, elapsed);

	CLEANUP(free_scoped) char *line = string_end(&builder);

	fprintf(stderr, "\r%.*s\033[K", columns - 1, line);
}

int64_t progress_draw(struct progress *progress, const struct progress_counts *counts)
{
	if (!progress->enabled || counts->total == 0)
		return FOREVER;

	int64_t now = clock_monotonic();

	if (now - progress->drawn_at >= FRAME_INTERVAL) {
		draw(counts, now - progress->started_at);
		progress->drawn_at = now;
		progress->on_screen = true;
	}
	return progress->drawn_at + FRAME_INTERVAL - now;
}

void progress_erase(struct progress *progress)
{
	if (progress->on_screen)
		fputs("\r\033[K", stderr);
	progress->on_screen = false;
}
