#include "daemon/status.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "daemon/systemd.h"

/* The stop timer is pushed on in steps, so that a daemon that hangs is still killed soon. */
#define EXTENSION (30 * SECOND)
#define EXTENSION_BEAT (5 * SECOND)

static const char *describe_phase(const struct jobs_summary *summary)
{
	if (summary->exiting)
		return "Shutting down";
	if (summary->phase == VIX__PHASE__PHASE_STOPPING)
		return "Stopping";
	if (summary->phase == VIX__PHASE__PHASE_STOPPED)
		return "Stopped until 'vixctl start'";
	return summary->storage_trouble ? "Refusing durable jobs" : "Accepting jobs";
}

/* Counts go only with a beat, which keeps them fresh. */
static void send_text(const struct jobs_summary *summary, bool with_counts)
{
	const char *trouble = summary->storage_trouble ? summary->storage_trouble : "";
	char counts[128] = "", text[512];

	if (with_counts)
		snprintf(counts, sizeof(counts),
			 ": %" PRIu64 " running, %" PRIu64 " queued, %" PRIu64 " waiting",
			 summary->running, summary->queued, summary->waiting);
	snprintf(text, sizeof(text), "STATUS=%s%s%s%.*s", describe_phase(summary), counts,
		 trouble[0] ? "; " : "", (int)strcspn(trouble, "\n"), trouble);
	systemd_notify(text);
}

static void extend_stop(struct status *status)
{
	char text[64];

	if (!status->said_stopping)
		systemd_notify("STOPPING=1");
	status->said_stopping = true;
	snprintf(text, sizeof(text), "EXTEND_TIMEOUT_USEC=%" PRId64, EXTENSION / MICROSECOND);
	systemd_notify(text);
}

static void on_beat(struct vix_timer *timer)
{
	status_update(CONTAINER_OF(timer, struct status, timer));
}

void status_update(struct status *status)
{
	if (!status->jobs)
		return;

	struct jobs_summary summary = jobs_summarize(status->jobs);
	int64_t beat = status->beat;

	if (beat != FOREVER)
		systemd_notify("WATCHDOG=1");
	if (summary.exiting && (!status->said_stopping || clock_monotonic() < summary.done_by)) {
		extend_stop(status);
		beat = MIN(beat, EXTENSION_BEAT);
	}
	send_text(&summary, beat != FOREVER);
	if (beat != FOREVER)
		vix_timer_start(status->context, &status->timer, beat, on_beat, NULL);
}

void status_start(struct status *status, struct vix_context *context, const struct jobs *jobs)
{
	int64_t limit = systemd_watchdog_limit();

	if (!systemd_notify("READY=1"))
		return;
	status->context = context;
	status->jobs = jobs;
	status->beat = limit == FOREVER ? FOREVER : limit / 2;
	status_update(status);
}

void status_reloading(const struct status *status)
{
	char text[64];

	snprintf(text, sizeof(text), "RELOADING=1\nMONOTONIC_USEC=%" PRId64,
		 clock_monotonic() / MICROSECOND);
	if (status->jobs)
		systemd_notify(text);
}

void status_reloaded(struct status *status)
{
	if (status->jobs)
		systemd_notify("READY=1");
	status_update(status);
}

void status_end(struct status *status)
{
	vix_timer_cancel(&status->timer);
	status->jobs = NULL;
}
