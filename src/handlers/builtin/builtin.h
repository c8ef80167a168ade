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

#endif
