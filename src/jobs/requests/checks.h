/* Checks and refusals that several requests share. Each gives false, or NULL, with a refusal. */
#ifndef JOBS_REQUESTS_CHECKS_H
#define JOBS_REQUESTS_CHECKS_H

#include "jobs/model/model.h"
#include "jobs/requests/refusal.h"

/* Whether new jobs are taken in this phase, and whether there is room for one more. */
bool check_phase(const struct model *model, bool allow_after_stop, struct refusal *refusal);
bool check_room(const struct model *model, struct refusal *refusal);

bool check_id_count(size_t count, struct refusal *refusal);

/* The refusal lists the queues. */
struct queue *check_queue(const struct model *model, ProtobufCBinaryData name,
			  struct refusal *refusal);

const struct handler *check_handler(const struct model *model, ProtobufCBinaryData name,
				    struct refusal *refusal);

/* Whether the jobs of `after` can be waited for, as far as memory tells. */
bool check_needed(const struct model *model, const Vix__Options *options, struct refusal *refusal);
bool check_calendar(const Vix__Options *options, struct refusal *refusal);

/* These say why there is no such job. */
bool refusal_unissued(struct refusal *refusal, uint64_t id);
bool refusal_missing(struct refusal *refusal, const struct model *model, uint64_t id);

#endif
