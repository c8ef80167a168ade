/* What the files that send requests share. */
#ifndef TESTS_UNIT_JOBS_MODEL_REQUESTS_H
#define TESTS_UNIT_JOBS_MODEL_REQUESTS_H

#include "jobs/requests/requests.h"
#include "tests/unit/jobs/model/model.h"

struct request {
	struct ticket ticket;
	LIST_ENTRY(request) link;
	void (*answered)(struct request *request, const Vix__Reply *reply);
	struct fact *fact;
	struct fact *waiter;
	int queue;
	unsigned states;
	bool gone; /* its client */
};

static inline const Vix__Error *error_of(const Vix__Reply *reply)
{
	return reply->detail ? reply->detail->error : NULL;
}

/* ---- requests.c ---- */

/* It is freed after its last reply. Either argument may be NULL. */
struct request *request_new(struct fact *fact,
			    void (*answered)(struct request *, const Vix__Reply *));

/* Mostly a recent one. NULL if it has no id, and for the second if it is periodic. */
struct fact *some_job(void);
struct fact *some_job_that_ends(void);

struct fact *fact_with_id(uint64_t id);

/* ---- making.c ---- */

void verb_post(void);
void verb_post_from_job(void);

/* ---- changing.c ---- */

void verb_cancel(void);
void verb_cancel_queued(void);
void verb_clear(void);
void verb_retry(void);
void verb_forget(void);
void verb_hold_or_release(void);
void verb_edit(void);
void learn_of_changes(struct fact *fact, const Vix__Status *status);

/* ---- asking.c ---- */

void verb_wait(void);

#endif
