/* The crews together, as the configuration gives them. */
#ifndef JOBS_RUN_CREWS_H
#define JOBS_RUN_CREWS_H

#include "jobs/model/settings.h"

struct runs;

/* Makes ready what the settings need, and changes nothing yet. crews_settle must follow. */
bool crews_propose(struct runs *runs, const struct job_settings *settings, struct problem *problem);

/* Applies the proposal, or drops it. Returns whether some handler has come or gone. */
bool crews_settle(struct runs *runs, bool apply);

bool crews_are_renewing(const struct runs *runs);

/* After runs_close, once no run is left. */
void crews_free(struct runs *runs);

#endif
