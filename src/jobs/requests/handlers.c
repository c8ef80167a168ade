/* `handlers`. */
#include "jobs/model/handlers.h"

#include "jobs/requests/requests.h"
#include "proto/arena.h"
#include "proto/bytes.h"

static Vix__Handler *describe_handler(const struct handler *handler, struct arena *arena)
{
	Vix__Handler *message = arena_message(arena, &vix__handler__descriptor);

	if (!message)
		return NULL;
	message->name = bytes_of_text(handler->name);
	message->description = bytes_of_text(handler->description);
	message->plugin = bytes_of_text(handler->plugin);
	message->on_loop = handler->on_loop;
	message->idempotent = handler->idempotent;
	message->pure_wait = handler->pure_wait;
	return message;
}

void jobs_list_handlers(struct ticket *ticket)
{
	const struct handler_table *handlers = ticket->service->model->handlers;
	Vix__Detail detail = VIX__DETAIL__INIT;
	SCRATCH(arena);

	detail.n_handlers = handlers->count;
	detail.handlers = arena_zeroed(&arena, detail.n_handlers, sizeof(Vix__Handler *));
	for (size_t i = 0; detail.handlers && i < detail.n_handlers; i++)
		detail.handlers[i] = describe_handler(handlers->entries[i].handler, &arena);
	if (arena.exhausted)
		ticket_refuse_memory(ticket);
	else
		ticket_answer(ticket, &detail);
}
