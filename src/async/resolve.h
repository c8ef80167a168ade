#ifndef ASYNC_RESOLVE_H
#define ASYNC_RESOLVE_H

#include <vix/async.h>

struct resolver {
	struct evdns_base *base; /* only while there are queries */
	struct vix_query *queries;
	struct vix_deferred closing;
	size_t server_count;
	struct vix_address servers[3];
};

void resolver_stop(struct resolver *resolver);

static inline bool resolver_is_idle(const struct resolver *resolver)
{
	return !resolver->base;
}

#endif
