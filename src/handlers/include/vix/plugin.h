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
#include <stdint.h>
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
	/* It runs on a thread of the pool, may block, and ends by returning. */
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

/* A key of the plugin's [plugin NAME] section. */
struct vix_setting {
	const char *key;
	const char **value; /* is set before init, if the key is given; valid until exit returns */
};

/* The daemon's start, as an init hook sees it. It lasts until the hook returns. */
struct vix_startup;

/* Each member may be NULL. */
struct vix_plugin_hooks {
	const struct vix_setting *settings;		     /* ends with one that has no key */
	enum vix_error (*init)(struct vix_startup *startup); /* an error keeps vixd from starting */
	void (*exit)(void); /* after the last call, if init has succeeded */
};

/* A plugin need not have it. Define it by VIX_PLUGIN_HOOKS(settings, init, exit); */
extern __attribute__((visibility("default"))) const struct vix_plugin_hooks vix_plugin_hooks;

#define VIX_PLUGIN_HOOKS(settings, init, exit) \
	const struct vix_plugin_hooks vix_plugin_hooks = {(settings), (init), (exit)}

/* The runtime that the calls will have. Its loop runs only after the last init has returned. */
struct vix_context *vix_startup_context(const struct vix_startup *startup);

/* Records why the daemon may not start. Returns VIX_ERROR_FAILED. */
enum vix_error vix_startup_fail(struct vix_startup *startup, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The job's id, and the number of this attempt, from 1. */
uint64_t vix_call_id(const struct vix_call *call);
uint32_t vix_call_attempt(const struct vix_call *call);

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

/* The same, and the job is not retried. */
enum vix_error vix_call_fatal(struct vix_call *call, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Sets what `show` and `list` say of the running job. */
void vix_call_progress(struct vix_call *call, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

enum vix_log_level {
	VIX_LOG_ERROR,
	VIX_LOG_WARNING,
	VIX_LOG_INFO,
	VIX_LOG_DEBUG,
};

/* Writes a line to the daemon's log, which names the call unless that is NULL. Any thread. */
void vix_log(const struct vix_call *call, enum vix_log_level level, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Ends an async handler. Call it once, on the loop, when none of its operations is pending. */
void vix_call_finish(struct vix_call *call, enum vix_error error);

#ifdef __cplusplus
}
#endif

#endif
