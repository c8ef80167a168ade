/*
 * A request that is owed an answer. Its maker hands it to the scheduler, which gives it exactly one
 * last reply, at once or later, whether or not the client is still there.
 */
#ifndef JOBS_REQUESTS_TICKET_H
#define JOBS_REQUESTS_TICKET_H

#include "base/macros.h"
#include "jobs/model/watcher.h"
#include "jobs/requests/refusal.h"
#include "jobs/requests/service.h"
#include "jobs/run/receipt.h"
#include "store/origins.h"
#include "store/store.h"

struct ticket {
	struct service *service;
	/* Borrows the reply. Unless that says `more`, it is the last, and the ticket is gone. */
	void (*send)(struct ticket *ticket, Vix__Reply *reply);
	/* The request now waits for jobs, and no longer for the store. It may come again. */
	void (*parked)(struct ticket *ticket);
	int64_t received_at;  /* wall time */
	uint64_t job_id;      /* of the running job that the client is part of, or zero */
	uint64_t worker_id;   /* or else of the worker */
	struct origin origin; /* until its first reply */

	/* The scheduler's; zero at first. */
	bool abandoned;
	bool report;
	bool existing;
	bool differs;	      /* from that job */
	uint64_t finished_id; /* of the job that it made, after which no error is a refusal */
	struct watcher watcher;
	void (*release)(struct ticket *ticket); /* while it is parked */
	struct loan loan;
	void *wait;
};

/*
 * Begins a wait that has no bound of its own, for the jobs with those ids, or with none for all.
 * The ids are borrowed until it ends: with the last reply, which `release` gives on demand, or
 * earlier.
 */
void ticket_park(struct ticket *ticket, void (*release)(struct ticket *ticket), const uint64_t *ids,
		 size_t id_count);
void ticket_unpark(struct ticket *ticket);

/* The client has gone, or the daemon is going. The last reply comes now, or after a store task. */
void ticket_abandon(struct ticket *ticket);

/* Refuses a request that names too many jobs, and returns false then. */
bool ticket_check_id_count(struct ticket *ticket, size_t count);

/* Each of the rest is a last reply. */
void ticket_send(struct ticket *ticket, Vix__Reply *reply);
void ticket_answer(struct ticket *ticket, Vix__Detail *detail);
void ticket_answer_status(struct ticket *ticket, Vix__Status *status, ProtobufCBinaryData result);
void ticket_refuse_with(struct ticket *ticket, Vix__Error *error);
void ticket_refuse(struct ticket *ticket, Vix__ErrorCode code, const char *format, ...)
	PRINTF_LIKE(3);
void ticket_refuse_missing(struct ticket *ticket, uint64_t id);
void ticket_refuse_memory(struct ticket *ticket);
void ticket_refuse_stopped(struct ticket *ticket);
void ticket_refuse_storage(struct ticket *ticket, const struct store_failure *failure);

#endif
