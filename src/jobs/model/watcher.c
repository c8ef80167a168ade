#include "jobs/model/watcher.h"

#include "jobs/model/job.h"

void watcher_attach(struct watcher *watcher, struct job *job, watcher_function *notify)
{
	watcher->job = job;
	watcher->notify = notify;
	LIST_INSERT_HEAD(&job->watchers, watcher, link);
}

void watcher_detach(struct watcher *watcher)
{
	if (!watcher->job)
		return;
	LIST_REMOVE(watcher, link);
	watcher->job = NULL;
}

void watchers_tell(const struct job_news *news)
{
	const bool last = news->event >= JOB_REFUSED;
	struct watcher *watcher = LIST_FIRST(&news->job->watchers);

	while (watcher) {
		struct watcher *next = LIST_NEXT(watcher, link);

		if (last)
			watcher_detach(watcher);
		watcher->notify(watcher, news);
		watcher = last ? LIST_FIRST(&news->job->watchers) : next;
	}
}

bool watchers_want_status(const struct job *job)
{
	const struct watcher *watcher;

	LIST_FOREACH(watcher, &job->watchers, link)
		if (watcher->wants_status)
			return true;
	return false;
}
