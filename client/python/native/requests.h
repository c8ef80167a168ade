/* The library's requests, by their names without `vixc_`. */
#ifndef CLIENT_PYTHON_REQUESTS_H
#define CLIENT_PYTHON_REQUESTS_H

#include "convert.h"

#pragma GCC visibility push(hidden)

/* Every argument that some request takes. */
struct arguments {
	struct vixc_job job;
	struct vixc_log_query query;
	struct vixc_filter filter;
	struct vixc_changes changes;
	struct vixc_drain drain;
	uint64_t id;
	const uint64_t *ids;
	size_t count;
	int64_t timeout;
	const char *name;
	uint32_t slots;
	int64_t interval;
	bool force;
	bool waiting;
	bool paused;
};

DECLARE_KIND(arguments, struct arguments);

/* NULL if no request has that name. */
struct vixc_future *request_make(struct vixc_client *client, const char *name,
				 const struct arguments *given);

#pragma GCC visibility pop

#endif
