#include <errno.h>

#include "base/macros.h"
#include "handlers/builtin/builtin.h"

static bool grow(struct host_query *query)
{
	const size_t capacity = query->capacity ? 8 * query->capacity : 8;

	query->addresses = vix_call_allocate(query->call, capacity * sizeof(*query->addresses));
	query->capacity = query->addresses ? capacity : 0;
	return query->addresses != NULL;
}

/* An answer that fills the array may have been cut short, so it is asked for again. */
static void on_answer(struct vix_op *op, enum vix_error error)
{
	struct host_query *query = CONTAINER_OF(op, struct host_query, op);

	query->count = op->result.count;
	if (query->count == query->capacity)
		host_query_begin(query);
	else
		query->done(query, error);
}

void host_query_begin(struct host_query *query)
{
	enum vix_error error = VIX_ERROR_NO_MEMORY;

	if (query->count < query->capacity || grow(query))
		error = vix_resolve(vix_call_context(query->call), &query->op, query->host,
				    query->port, query->addresses, query->capacity, query->token,
				    on_answer);
	query->count = 0;
	if (error)
		query->done(query, error);
}

void host_query_fail(const struct host_query *query, enum vix_error error)
{
	vix_call_fail(query->call, "cannot resolve '%.255s': %s", query->host,
		      error == vix_error_from_errno(EREMOTEIO)
			      ? "its name servers failed or did not answer; try again later"
			      : vix_error_text(error));
	vix_call_finish(query->call, error);
}

static void print_addresses(struct host_query *query, enum vix_error error)
{
	for (size_t i = 0; !error && i < query->count; i++)
		error = vix_call_print(query->call, "%s\n",
				       vix_address_host(&query->addresses[i]).text);
	if (error)
		host_query_fail(query, error);
	else
		vix_call_finish(query->call, VIX_OK);
}

static enum vix_error start(struct vix_call *call, struct vix_token *token)
{
	const char *host = builtin_argument(call);
	struct host_query *query = vix_call_allocate(call, sizeof(*query));

	if (!host || !query)
		return VIX_ERROR_FAILED;
	if (!host[0])
		return vix_call_fail(call, "no host was given; pass its name as the payload");
	*query = (struct host_query){
		.call = call, .token = token, .host = host, .done = print_addresses};
	host_query_begin(query);
	return VIX_OK;
}

const struct vix_handler builtin_resolve = {
	.name = "resolve",
	.description = "HOST: returns its addresses, one to a line",
	.kind = VIX_HANDLER_ASYNC,
	.function = start,
	.marks = VIX_HANDLER_IDEMPOTENT,
};
