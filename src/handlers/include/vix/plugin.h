/*
 * Handlers for vixd, in a shared object. See vix-plugin(7).
 *
 * The daemon supplies these functions and all of libvix, so a plugin links to nothing:
 *
 *	cc -shared -fPIC $(pkg-config --cflags vix) plugin.c -o plugin.so
 */
#ifndef VIX_PLUGIN_H
#define VIX_PLUGIN_H

#include <stddef.h>
#include <vix/async.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It changes with the layout of any structure here or in libvix. */
#define VIX_PLUGIN_ABI 1

/* One run of a handler. It lasts until the handler has ended, and suits one thread at a time. */
struct vix_call;

/*
 * The token is set when the job is cancelled, times out or is interrupted: then return its error.
 */
typedef enum vix_error vix_handler_function(struct vix_call *call, struct vix_token *token);

enum vix_handler_kind {
	/* It runs on a worker, may block, and ends by returning. */
	VIX_HANDLER_POOL,
	/*
	 * It runs on the loop and must not block. Either it returns an error, with no operation
	 * pending, or it returns VIX_OK and ends by calling vix_call_finish, then or later.
	 */
	VIX_HANDLER_ASYNC,
};

enum vix_handler_mark {
	VIX_HANDLER_IDEMPOTENT = 1 << 0, /* a call that was cut short may be run again */
	VIX_HANDLER_PURE_WAIT = 1 << 1,	 /* a shutdown releases it instead of waiting for it */
};

struct vix_handler {
	const char *name;
	const char *description;
	enum vix_handler_kind kind;
	vix_handler_function *function;
	unsigned marks;
};

struct vix_plugin {
	unsigned abi; /* first in every version */
	const struct vix_handler *handlers;
	size_t handler_count;
};

/* What the daemon looks for. Define it by VIX_PLUGIN(an array of struct vix_handler); */
extern __attribute__((visibility("default"))) const struct vix_plugin vix_plugin;

#define VIX_PLUGIN(handlers)                                              \
	const struct vix_plugin vix_plugin = {VIX_PLUGIN_ABI, (handlers), \
					      sizeof(handlers) / sizeof((handlers)[0])}

/* Never NULL, and not ended by a NUL. */
const void *vix_call_payload(const struct vix_call *call, size_t *size);

/*
 * A copy as a string, which lasts as long as the call. NULL, with the failure recorded, if the
 * payload holds a NUL or memory ran out.
 */
char *vix_call_text(struct vix_call *call);

/* The daemon's runtime. Use it and its pool, but do not stop either. */
struct vix_context *vix_call_context(const struct vix_call *call);

/*
 * Zeroed memory that lasts as long as the call. NULL, with the failure recorded, if there is none.
 */
void *vix_call_allocate(struct vix_call *call, size_t size);

/* These two add to the result. If one fails, so does the call, whatever the handler returns. */
enum vix_error vix_call_write(struct vix_call *call, const void *data, size_t size);
enum vix_error vix_call_print(struct vix_call *call, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Records why the call fails, unless a failure is recorded already. Returns VIX_ERROR_FAILED. */
enum vix_error vix_call_fail(struct vix_call *call, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Ends an async handler. Call it once, on the loop, when none of its operations is pending. */
void vix_call_finish(struct vix_call *call, enum vix_error error);

#ifdef __cplusplus
}
#endif

#endif
