#include "requests.h"

static const struct field arguments_fields[] = {
	{VALUE(arguments, job, job)},
	{VALUE(arguments, query, log_query)},
	{VALUE(arguments, filter, filter)},
	{VALUE(arguments, changes, changes)},
	{VALUE(arguments, drain, drain)},
	{VALUE(arguments, id, uint64)},
	{ARRAY(arguments, ids, uint64, count)},
	{VALUE(arguments, timeout, duration)},
	{VALUE(arguments, name, text)},
	{VALUE(arguments, slots, uint32)},
	{VALUE(arguments, interval, duration)},
	{VALUE(arguments, force, flag)},
	{VALUE(arguments, waiting, flag)},
	{VALUE(arguments, paused, flag)},
	{0},
};
RECORD(arguments, arguments, NULL);

#define REQUEST(request, ...)            \
	if (strcmp(name, #request) == 0) \
	return vixc_##request(__VA_ARGS__)

struct vixc_future *request_make(struct vixc_client *client, const char *name,
				 const struct arguments *given)
{
	REQUEST(post, client, &given->job);
	REQUEST(handle, client, &given->job);
	REQUEST(submit, client, &given->job);
	REQUEST(wait, client, given->ids, given->count, given->timeout);
	REQUEST(wait_idle, client, given->timeout);
	REQUEST(result, client, given->id);
	REQUEST(logs, client, &given->query);
	REQUEST(cancel, client, given->ids, given->count, given->force);
	REQUEST(retry, client, given->ids, given->count);
	REQUEST(forget, client, given->ids, given->count);
	REQUEST(cancel_selected, client, &given->filter, given->force);
	REQUEST(retry_selected, client, &given->filter);
	REQUEST(forget_selected, client, &given->filter);
	REQUEST(hold, client, &given->filter);
	REQUEST(release, client, &given->filter);
	REQUEST(edit, client, &given->filter, &given->changes);
	REQUEST(clear, client, given->name, given->waiting);
	REQUEST(list, client, &given->filter);
	REQUEST(events, client, &given->filter);
	REQUEST(show, client, given->id);
	REQUEST(get_payload, client, given->id);
	REQUEST(get_queues, client);
	REQUEST(get_handlers, client);
	REQUEST(get_metrics, client);
	REQUEST(get_daemon, client);
	REQUEST(set_slots, client, given->name, given->slots);
	REQUEST(set_rate, client, given->name, given->interval);
	REQUEST(set_paused, client, given->name, given->paused);
	REQUEST(remove_queue, client, given->name);
	REQUEST(shutdown, client, &given->drain);
	REQUEST(stop, client, &given->drain);
	REQUEST(start, client);
	REQUEST(reload, client, given->name);
	return NULL;
}
