/* `handlers`. */
#include "jobs/requests/handlers.h"

#include "jobs/requests/requests.h"
#include "jobs/run/crew.h"
#include "proto/bytes.h"

static Vix__Worker *describe_crew(const struct crew *crew, struct arena *arena)
{
	Vix__Worker *message = arena_message(arena, &vix__worker__descriptor);

	if (!message)
		return NULL;
	message->name = bytes_of_text(crew->handler->name);
	message->processes = crew->recipe->limits.processes;
	message->starting = (uint32_t)crew->counts[MEMBER_STARTING];
	message->idle = (uint32_t)(crew->counts[MEMBER_IDLE] + crew->counts[MEMBER_FULL]);
	message->busy = (uint32_t)crew->places_taken;
	message->restarts = crew->restarts;
	message->jobs = crew->jobs;
	message->error = bytes_of_text(crew->trouble);
	return message;
}

Vix__Worker **workers_describe(const struct service *service, struct arena *arena, size_t *count)
{
	const struct handler_table *handlers = service->model->handlers;
	Vix__Worker **workers = arena_zeroed(arena, handlers->count, sizeof(Vix__Worker *));

	for (size_t i = 0; workers && i < handlers->count; i++)
		if (handlers->entries[i].crew && !handlers->entries[i].handler->retired)
			workers[(*count)++] = describe_crew(handlers->entries[i].crew, arena);
	return arena->exhausted ? NULL : workers;
}

static Vix__Worker *describe_in_full(const struct crew *crew, struct arena *arena)
{
	Vix__Worker *message = describe_crew(crew, arena);
	const Vix__Command *command = recipe_command(crew->recipe, arena);

	if (!message || !command)
		return NULL;
	message->n_command = command->n_arguments;
	message->command = command->arguments;
	message->printed = bytes_of(crew->printed.bytes, crew->printed.size);
	return message;
}

static Vix__Handler *describe_handler(const struct handler_entry *entry, struct arena *arena)
{
	const struct handler *handler = entry->handler;
	Vix__Handler *message = arena_message(arena, &vix__handler__descriptor);

	if (!message)
		return NULL;
	message->name = bytes_of_text(handler->name);
	message->description = bytes_of_text(handler->description);
	message->plugin = bytes_of_text(handler->plugin);
	message->on_loop = handler->on_loop;
	message->idempotent = handler->idempotent;
	message->pure_wait = handler->pure_wait;
	message->worker = entry->crew ? describe_in_full(entry->crew, arena) : NULL;
	return message;
}

void jobs_list_handlers(struct ticket *ticket)
{
	const struct handler_table *handlers = ticket->service->model->handlers;
	Vix__Detail detail = VIX__DETAIL__INIT;
	SCRATCH(arena);

	detail.handlers = arena_zeroed(&arena, handlers->count, sizeof(Vix__Handler *));
	for (size_t i = 0; detail.handlers && i < handlers->count; i++)
		if (!handlers->entries[i].handler->retired)
			detail.handlers[detail.n_handlers++] =
				describe_handler(&handlers->entries[i], &arena);
	if (arena.exhausted)
		ticket_refuse_memory(ticket);
	else
		ticket_answer(ticket, &detail);
}
