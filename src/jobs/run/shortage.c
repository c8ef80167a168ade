#include "jobs/run/shortage.h"

#include "log/log.h"

#define FIRST_BACKOFF (10 * MILLISECOND)
#define LONGEST_BACKOFF (2 * SECOND)

static void try_again(struct vix_timer *timer)
{
	struct shortage *shortage = CONTAINER_OF(timer, struct shortage, timer);

	shortage->affected = 0;
	model_wake(shortage->model);
}

void shortage_note(struct shortage *shortage, unsigned affected, const char *cause)
{
	if (shortage->backoff == 0)
		log_warning("a job could not start, and stays queued: %s", cause);
	if (!shortage->affected) {
		shortage->backoff = MIN(MAX(shortage->backoff * 2, FIRST_BACKOFF), LONGEST_BACKOFF);
		vix_timer_start(shortage->model->context, &shortage->timer, shortage->backoff,
				try_again, NULL);
	}
	shortage->affected |= affected;
}

void shortage_end(struct shortage *shortage)
{
	shortage->backoff = 0;
	shortage->affected = 0;
	vix_timer_cancel(&shortage->timer);
}
