#include "keeper/worker/news.h"

#include "proto/bytes.h"

#define INTERVAL (50 * MILLISECOND)

void news_set_progress(struct news *news, const char *text, size_t size)
{
	news->progress_size = MIN(size, sizeof(news->progress));
	news->progress_unsent = true;
	memcpy(news->progress, text, news->progress_size);
}

int64_t news_next_time(const struct news *news, const struct link *link)
{
	const bool unsent = news->progress_unsent || news->printed_sent < news->printed.total;

	return unsent && link->socket >= 0 ? news->quiet_until : FOREVER;
}

void news_flush(struct news *news, struct link *link)
{
	const struct tail *printed = &news->printed;
	const size_t size = (size_t)MIN(printed->total - news->printed_sent, printed->size);
	Keeper__Report report = KEEPER__REPORT__INIT;

	if (size > 0) {
		report.kind_case = KEEPER__REPORT__KIND_PRINTED;
		report.printed = bytes_of(printed->bytes + printed->size - size, size);
		link_send(link, &report);
	}
	if (news->progress_unsent) {
		report.kind_case = KEEPER__REPORT__KIND_PROGRESS;
		report.progress = bytes_of(news->progress, news->progress_size);
		link_send(link, &report);
	}
	news->printed_sent = printed->total;
	news->progress_unsent = false;
}

void news_send(struct news *news, struct link *link)
{
	const int64_t due = news_next_time(news, link);

	if (due == FOREVER || due > clock_monotonic())
		return;
	news->quiet_until = clock_after(INTERVAL);
	if (link_has_room(link))
		news_flush(news, link);
}
