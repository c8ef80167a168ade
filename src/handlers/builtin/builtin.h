/* The built-in handlers. They see the daemon only as a plugin does. */
#ifndef HANDLERS_BUILTIN_BUILTIN_H
#define HANDLERS_BUILTIN_BUILTIN_H

#include <vix/plugin.h>

extern const struct vix_handler builtin_echo;
extern const struct vix_handler builtin_sleep;
extern const struct vix_handler builtin_resolve;
extern const struct vix_handler builtin_tcp_wait;
extern const struct vix_handler builtin_signal_wait;

/* The payload as a string, less the final white space that a pipe or a file brings; or NULL. */
char *builtin_argument(struct vix_call *call);

/* An operation whose outcome is the call's: pass builtin_finish as its callback. */
struct builtin_wait {
	struct vix_op op;
	struct vix_call *call;
};

struct builtin_wait *builtin_wait_new(struct vix_call *call);
void builtin_finish(struct vix_op *op, enum vix_error error);

/* Finds all addresses of a host. Zero it, and set the first five members. It may be used again. */
struct host_query {
	struct vix_call *call;
	struct vix_token *token;
	const char *host;
	uint16_t port;
	void (*done)(struct host_query *query, enum vix_error error);

	struct vix_address *addresses;
	size_t count, capacity;
	struct vix_op op;
};

/* Calls `done` once, perhaps before it returns. */
void host_query_begin(struct host_query *query);

/* Ends the call with a message for this error. */
void host_query_fail(const struct host_query *query, enum vix_error error);

#endif
