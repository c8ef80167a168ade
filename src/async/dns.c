/*
 * Names from servers that the program has chosen, which getaddrinfo cannot be told. evdns is set up
 * for the first query and taken down after the last, so an idle context probes no server. It calls
 * back even for a query that was cancelled, and cannot be freed before it has.
 */
#include <event2/dns.h>

#include "async/address.h"
#include "async/op.h"
#include "base/cleanup.h"
#include "base/macros.h"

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

static void close_if_idle(struct vix_deferred *closing)
{
	struct resolver *resolver = CONTAINER_OF(closing, struct resolver, closing);

	if (!resolver->active)
		close_base(resolver);
}

enum vix_error dns_open(struct vix_context *context)
{
	static pthread_once_t silenced = PTHREAD_ONCE_INIT;
	struct resolver *resolver = &context->resolver;

	if (resolver->base)
		return VIX_OK;
	pthread_once(&silenced, silence_evdns);
	resolver->base = evdns_base_new(context->loop.base, 0);
	if (!resolver->base)
		return VIX_ERROR_NO_MEMORY;
	vix_defer(context, &resolver->closing, close_if_idle);
	errno = 0;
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

static void on_answer(int status, struct addrinfo *found, void *argument)
{
	struct vix_query *query = argument;
	struct resolver *resolver = &query->context->resolver;

	query_answer(query, query_error(status), found);
	if (found)
		evutil_freeaddrinfo(found);
	DL_DELETE(resolver->active, query);
	vix_defer(query->context, &resolver->closing, close_if_idle);
	free(query);
}

void dns_ask(struct vix_query *query)
{
	struct resolver *resolver = &query->context->resolver;

	DL_APPEND(resolver->active, query);

	struct evdns_getaddrinfo_request *request = evdns_getaddrinfo(
		resolver->base, query->host, NULL, &query_hints, on_answer, query);

	if (request) /* else it has been answered, and freed */
		query->request = request;
}

void dns_cancel(struct vix_query *query)
{
	evdns_getaddrinfo_cancel(query->request);
}

enum vix_error vix_resolve_use_servers(struct vix_context *context,
				       const struct vix_address *servers, size_t count)
{
	struct resolver *resolver = &context->resolver;

	if (count > ARRAY_LENGTH(resolver->servers))
		return VIX_ERROR_INVALID_ARGUMENT;
	if (resolver->active)
		return VIX_ERROR_BUSY;
	close_base(resolver);
	resolver->server_count = count;
	for (size_t i = 0; i < count; i++)
		resolver->servers[i] = servers[i];
	return VIX_OK;
}
