#include "jobs/requests/reload.h"

#include "base/cleanup.h"
#include "jobs/run/crew.h"
#include "jobs/run/crews.h"
#include "jobs/run/run.h"
#include "proto/bytes.h"

struct reload {
	LIST_ENTRY(reload) link;
	struct ticket *ticket;
	uint64_t number;
	size_t key_count;
	ProtobufCBinaryData keys[];
};

static void release(struct ticket *ticket)
{
	CLEANUP(free_scoped) struct reload *reload = ticket->wait;

	LIST_REMOVE(reload, link);
	ticket_refuse_stopped(ticket);
}

static bool renew_named(struct ticket *ticket, ProtobufCBinaryData name)
{
	const struct handler_table *handlers = ticket->service->model->handlers;
	const struct handler *handler = handlers_find(handlers, name);

	if (handler && handler->worker && !handler->retired) {
		crew_renew(handlers->entries[handler->index].crew);
		return true;
	}
	name.len = MIN(name.len, (size_t)MAX_NAME_SIZE);
	ticket_refuse(ticket, ERROR_CODE(INVALID_ARGUMENT),
		      "the configuration was reloaded, but has no worker '%.*s'; 'vixctl handlers' "
		      "lists them",
		      BYTES_FORMAT(name));
	return false;
}

void reload_await(struct ticket *ticket, const Vix__Reload *request, const char *const *keys)
{
	size_t count = 0;

	if (request->worker.len > 0 && !renew_named(ticket, request->worker))
		return;
	while (keys[count])
		count++;

	struct reload *reload = malloc(sizeof(*reload) + count * sizeof(*reload->keys));

	if (!reload) {
		ticket_refuse_memory(ticket);
		return;
	}
	*reload = (struct reload){
		.ticket = ticket,
		.number = ticket->service->runs->reload_count,
		.key_count = count,
	};
	for (size_t i = 0; i < count; i++)
		reload->keys[i] = bytes_of_text(keys[i]);
	LIST_INSERT_HEAD(ticket->service->reloads, reload, link);
	ticket->wait = reload;
	/* It waits for no job, so it lends nothing. */
	ticket->job_id = ticket->worker_id = 0;
	ticket_park(ticket, release, NULL, 0);
	model_wake(ticket->service->model);
}

static void answer(struct reload *reload)
{
	Vix__Reloaded reloaded = VIX__RELOADED__INIT;
	Vix__Detail detail = VIX__DETAIL__INIT;
	const struct crew *crew;

	SLIST_FOREACH(crew, &reload->ticket->service->runs->crews, link)
		if (crew->failed_reload >= reload->number)
			break;
	reloaded.n_needing_restart = reload->key_count;
	reloaded.needing_restart = reload->keys;
	detail.reloaded = &reloaded;
	if (crew)
		ticket_refuse(reload->ticket, ERROR_CODE(WRONG_STATE),
			      "the worker %s was not renewed; mend it and reload again: %s",
			      crew->handler->name, crew->renewal_error);
	else
		ticket_answer(reload->ticket, &detail);
}

void reloads_check(struct service *service)
{
	if (LIST_EMPTY(service->reloads) || crews_are_renewing(service->runs))
		return;
	for (struct reload *reload = LIST_FIRST(service->reloads), *next; reload; reload = next) {
		next = LIST_NEXT(reload, link);
		LIST_REMOVE(reload, link);
		answer(reload);
		free(reload);
	}
}
