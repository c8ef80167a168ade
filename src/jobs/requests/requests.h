/* What clients may ask of the scheduler. Each message is only borrowed; each ticket is taken. */
#ifndef JOBS_REQUESTS_REQUESTS_H
#define JOBS_REQUESTS_REQUESTS_H

#include "jobs/requests/ticket.h"
#include "proto/descriptors.h"

/* The descriptors, as many as the command says or NULL, are borrowed too. */
void jobs_accept(struct ticket *ticket, Vix__Verb verb, const Vix__Job *request,
		 const struct descriptor_set *descriptors);

/*
 * False for the moment in which more ids are being reserved, or in which the store is being asked
 * whether the holder of its key becomes a job: hold the request back until then. Accepts NULL.
 */
bool jobs_can_decide(const struct service *service, const Vix__Job *request);

void jobs_wait(struct ticket *ticket, const Vix__Wait *request);
void jobs_result(struct ticket *ticket, const Vix__Result *request);
void jobs_payload(struct ticket *ticket, const Vix__Result *request);
void jobs_cancel(struct ticket *ticket, const Vix__Cancel *request);
void jobs_retry(struct ticket *ticket, const Vix__Retry *request);
void jobs_forget(struct ticket *ticket, const Vix__Forget *request);
void jobs_edit(struct ticket *ticket, const Vix__Edit *request);
void jobs_hold(struct ticket *ticket, const Vix__Selection *selection, bool holds);
void jobs_clear(struct ticket *ticket, const Vix__Clear *request);
void jobs_list(struct ticket *ticket, const Vix__List *request);
void jobs_show(struct ticket *ticket, const Vix__Show *request);
void jobs_logs(struct ticket *ticket, const Vix__Logs *request);
void jobs_change_queue(struct ticket *ticket, const Vix__ChangeQueue *request);
void jobs_list_queues(struct ticket *ticket);
void jobs_list_handlers(struct ticket *ticket);
void jobs_metrics(struct ticket *ticket);

/* A connection is added before its first such request, and removed when all have been answered. */
void jobs_read_events(struct ticket *ticket, const Vix__Events *request);
void jobs_add_event_reader(struct service *service);
void jobs_remove_event_reader(struct service *service);

#endif
