/*
 * Names, by evdns. It is set up for the first query and taken down after the last, so an idle
 * context probes no server, and changes to the system's files take effect.
 *
 * evdns calls back even for a query that was cancelled, and cannot be freed before it has. So a
 * query is an object of its own, which may outlive its operation.
 */
#include "async/resolve.h"

#include <event2/dns.h>
#include <string.h>

#include "async/address.h"
#include "async/op.h"
#include "base/cleanup.h"
#include "base/macros.h"

#define LONGEST_NAME 254 /* with a final dot */

struct vix_query {
	struct vix_context *context;
	struct vix_query *prev, *next;
	struct vix_op *op; /* NULL once that has finished */
	struct evdns_getaddrinfo_request *request;
	uint16_t port;
	struct vix_address *addresses;
	size_t capacity;
};

static void say_nothing(int is_warning UNUSED, const char *message UNUSED)
{
}

/* evdns would otherwise print to stderr. */
static void silence_evdns(void)
{
	evdns_set_log_fn(say_nothing);
}

static void close_base(struct resolver *resolver)
{
	if (resolver->base)
		evdns_base_free(TAKE(resolver->base), 0);
}

static enum vix_error open_base(struct vix_context *context)
{
	static pthread_once_t silenced = PTHREAD_ONCE_INIT;
	struct resolver *resolver = &context->resolver;

	pthread_once(&silenced, silence_evdns);
	resolver->base = evdns_base_new(context->loop.base, 0);
	if (!resolver->base)
		return VIX_ERROR_NO_MEMORY;
	errno = 0;
	if (resolver->server_count == 0)
		evdns_base_resolv_conf_parse(resolver->base, DNS_OPTIONS_ALL, "/etc/resolv.conf");
	else
		evdns_base_load_hosts(resolver->base, "/etc/hosts");
	for (size_t i = 0; i < resolver->server_count; i++)
		evdns_base_nameserver_sockaddr_add(resolver->base,
						   address_raw(&resolver->servers[i]),
						   resolver->servers[i].size, 0);

	/* With no server, evdns would keep a query waiting for good. */
	if (evdns_base_count_nameservers(resolver->base) > 0)
		return VIX_OK;

	enum vix_error error = vix_error_from_errno(errno ? errno : ENETUNREACH);

	close_base(resolver);
	return error;
}

static void close_if_idle(struct vix_deferred *closing)
{
	struct resolver *resolver = CONTAINER_OF(closing, struct resolver, closing);

	if (!resolver->queries)
		close_base(resolver);
}

static enum vix_error translate(int status)
{
	switch (status) {
	case 0:
		return VIX_OK;
	case EVUTIL_EAI_NONAME:
	case EVUTIL_EAI_NODATA:
		return VIX_ERROR_NOT_FOUND;
	case EVUTIL_EAI_MEMORY:
		return VIX_ERROR_NO_MEMORY;
	default:
		return vix_error_from_errno(EREMOTEIO);
	}
}

static size_t store_addresses(const struct vix_query *query, const struct addrinfo *found)
{
	size_t count = 0;

	for (; found && count < query->capacity; found = found->ai_next)
		address_from_info(&query->addresses[count++], found, query->port);
	return count;
}

static void on_answer(int status, struct addrinfo *found, void *argument)
{
	struct vix_query *query = argument;
	struct resolver *resolver = &query->context->resolver;

	if (query->op) {
		query->op->result.count = store_addresses(query, found);
		op_finish(query->op, translate(status));
	}
	if (found)
		evutil_freeaddrinfo(found);
	DL_DELETE(resolver->queries, query);
	vix_defer(query->context, &resolver->closing, close_if_idle);
	free(query);
}

static void cancel_query(struct vix_op *op, enum vix_error reason)
{
	struct vix_query *query = op->internal.of.query;

	query->op = NULL;
	evdns_getaddrinfo_cancel(query->request);
	op_finish(op, reason);
}

static void ask(struct vix_query *query, const char *host)
{
	const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_protocol = IPPROTO_TCP};
	struct resolver *resolver = &query->context->resolver;

	query->op->internal.of.query = query;
	DL_APPEND(resolver->queries, query);

	struct evdns_getaddrinfo_request *request =
		evdns_getaddrinfo(resolver->base, host, NULL, &hints, on_answer, query);

	if (request) /* else it has been answered, and freed */
		query->request = request;
}

enum vix_error vix_resolve(struct vix_context *context, struct vix_op *op, const char *host,
			   uint16_t port, struct vix_address *addresses, size_t capacity,
			   struct vix_token *token, vix_done_function *done)
{
	static const struct vix_op_kind kind = {.cancel = cancel_query};
	enum vix_error error = op_check(context, op, VIX_SERVICE_NETWORK);

	if (!host || !*host || strlen(host) > LONGEST_NAME || capacity == 0)
		return VIX_ERROR_INVALID_ARGUMENT;
	if (!error && !context->resolver.base)
		error = open_base(context);
	if (error)
		return error;
	vix_defer(context, &context->resolver.closing, close_if_idle);

	struct vix_query *query = malloc(sizeof *query);

	if (!query)
		return VIX_ERROR_NO_MEMORY;
	*query = (struct vix_query){.context = context,
				    .op = op,
				    .port = port,
				    .addresses = addresses,
				    .capacity = capacity};
	if (op_begin(context, op, &kind, token, done))
		ask(query, host);
	else
		free(query);
	return VIX_OK;
}

enum vix_error vix_resolve_use_servers(struct vix_context *context,
				       const struct vix_address *servers, size_t count)
{
	struct resolver *resolver = &context->resolver;

	if (count > ARRAY_LENGTH(resolver->servers))
		return VIX_ERROR_INVALID_ARGUMENT;
	if (resolver->queries)
		return VIX_ERROR_BUSY;
	close_base(resolver);
	resolver->server_count = count;
	for (size_t i = 0; i < count; i++)
		resolver->servers[i] = servers[i];
	return VIX_OK;
}

void resolver_stop(struct resolver *resolver)
{
	struct vix_query *query, *next;

	DL_FOREACH_SAFE(resolver->queries, query, next)
		if (query->op)
			cancel_query(query->op, VIX_ERROR_STOPPED);
}
