#include "base/macros.h"
#include "handlers/builtin/builtin.h"

struct query {
	struct vix_op op;
	struct vix_call *call;
	const char *host;
	struct vix_address addresses[32];
};

static enum vix_error explain(const struct query *query, enum vix_error error)
{
	if (error)
		vix_call_fail(query->call, "cannot resolve '%.255s': %s", query->host,
			      vix_error_text(error));
	return error;
}

static void on_resolved(struct vix_op *op, enum vix_error error)
{
	struct query *query = CONTAINER_OF(op, struct query, op);

	for (size_t i = 0; !error && i < op->result.count; i++)
		error = vix_call_print(query->call, "%s\n",
				       vix_address_host(&query->addresses[i]).text);
	vix_call_finish(query->call, explain(query, error));
}

static enum vix_error start(struct vix_call *call, struct vix_token *token)
{
	const char *host = builtin_argument(call);
	struct query *query = vix_call_allocate(call, sizeof(*query));

	if (!host || !query)
		return VIX_ERROR_FAILED;
	if (!host[0])
		return vix_call_fail(call, "no host was given; pass its name as the payload");
	query->call = call;
	query->host = host;
	return explain(query,
		       vix_resolve(vix_call_context(call), &query->op, host, 0, query->addresses,
				   ARRAY_LENGTH(query->addresses), token, on_resolved));
}

const struct vix_handler builtin_resolve = {
	.name = "resolve",
	.description = "HOST: returns its addresses, one to a line",
	.kind = VIX_HANDLER_ASYNC,
	.function = start,
	.marks = VIX_HANDLER_IDEMPOTENT,
};
