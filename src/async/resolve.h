/*
 * Names. A query is answered by getaddrinfo (lookup.c) or, if the program has named servers, by
 * evdns (dns.c). Neither can be stopped at once, so a query may outlive its operation.
 */
#ifndef ASYNC_RESOLVE_H
#define ASYNC_RESOLVE_H

#include <netdb.h>
#include <stdatomic.h>
#include <vix/async.h>

struct vix_query {
	struct vix_context *context;
	struct vix_query *prev, *next;
	struct vix_op *op; /* NULL once that has finished */
	uint16_t port;
	struct vix_address *addresses;
	size_t capacity;

	struct evdns_getaddrinfo_request *request; /* only dns.c sets it */

	/* For lookup.c. */
	bool has_thread;
	atomic_bool released; /* by its thread or by the loop; the second to do so frees it */
	struct vix_post post;
	struct addrinfo *found;
	enum vix_error error;

	char host[];
};

struct resolver {
	struct vix_query *active, *waiting; /* the second for a thread */
	unsigned threads;

	size_t server_count;
	struct vix_address servers[3];
	struct evdns_base *base; /* only while there are queries */
	struct vix_deferred closing;
};

static const struct addrinfo query_hints = {.ai_socktype = SOCK_STREAM, .ai_protocol = IPPROTO_TCP};

/* Finishes the query's operation, if that is still pending. */
void query_answer(struct vix_query *query, enum vix_error error, const struct addrinfo *found);

/* The error for a status of getaddrinfo. */
enum vix_error query_error(int status);

void resolver_stop(struct resolver *resolver);

static inline bool resolver_is_idle(const struct resolver *resolver)
{
	return !resolver->active && !resolver->base;
}

/* The two that ask take the query, and free it. */
void lookup_ask(struct vix_query *query);
void lookup_cancel(struct vix_query *query);

/* Leaves the cancelled queries to their threads, so that a shutdown need not wait for a server. */
void lookup_abandon_all(struct resolver *resolver);

enum vix_error dns_open(struct vix_context *context);
void dns_ask(struct vix_query *query);
void dns_cancel(struct vix_query *query);

#endif
