#include "async/resolve.h"

#include <string.h>

#include "async/address.h"
#include "async/op.h"
#include "base/cleanup.h"

#define LONGEST_NAME 254 /* with a final dot */

enum vix_error query_error(int status)
{
	switch (status) {
	case 0:
		return VIX_OK;
	case EAI_NONAME:
	case EAI_NODATA:
		return VIX_ERROR_NOT_FOUND;
	case EAI_MEMORY:
		return VIX_ERROR_NO_MEMORY;
	default:
		return vix_error_from_errno(EREMOTEIO);
	}
}

void query_answer(struct vix_query *query, enum vix_error error, const struct addrinfo *found)
{
	struct vix_op *op = TAKE(query->op);

	if (!op)
		return;
	for (; found && op->result.count < query->capacity; found = found->ai_next)
		address_from_info(&query->addresses[op->result.count++], found, query->port);
	op_finish(op, error);
}

static void cancel_query(struct vix_op *op, enum vix_error reason)
{
	struct vix_query *query = op->internal.of.query;

	query_answer(query, reason, NULL);
	if (query->request)
		dns_cancel(query);
	else
		lookup_cancel(query);
}

enum vix_error vix_resolve(struct vix_context *context, struct vix_op *op, const char *host,
			   uint16_t port, struct vix_address *addresses, size_t capacity,
			   struct vix_token *token, vix_done_function *done)
{
	static const struct vix_op_kind kind = {.cancel = cancel_query};
	enum vix_error error = op_check(context, op, VIX_SERVICE_NETWORK);

	if (!host || !*host || strlen(host) > LONGEST_NAME || capacity == 0)
		return VIX_ERROR_INVALID_ARGUMENT;
	if (!error && context->resolver.server_count > 0)
		error = dns_open(context);
	if (error)
		return error;

	struct vix_query *query = malloc(sizeof *query + strlen(host) + 1);

	if (!query)
		return VIX_ERROR_NO_MEMORY;
	*query = (struct vix_query){.context = context,
				    .op = op,
				    .port = port,
				    .addresses = addresses,
				    .capacity = capacity};
	memcpy(query->host, host, strlen(host) + 1);
	op->internal.of.query = query;
	if (!op_begin(context, op, &kind, token, done))
		free(query);
	else if (context->resolver.server_count > 0)
		dns_ask(query);
	else
		lookup_ask(query);
	return VIX_OK;
}

void resolver_stop(struct resolver *resolver)
{
	struct vix_query *query, *next;

	DL_FOREACH_SAFE(resolver->waiting, query, next)
		cancel_query(query->op, VIX_ERROR_STOPPED);
	DL_FOREACH_SAFE(resolver->active, query, next)
		if (query->op)
			cancel_query(query->op, VIX_ERROR_STOPPED);
	lookup_abandon_all(resolver);
}
