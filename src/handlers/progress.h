/* A call's progress text, on its way from any thread to the loop. Only the latest arrives. */
#ifndef HANDLERS_PROGRESS_H
#define HANDLERS_PROGRESS_H

#include <stdarg.h>
#include <vix/plugin.h>

struct progress_relay;

/* Runs on the loop. The text is only lent. */
typedef void progress_function(struct vix_call *call, const char *text);

/* NULL without memory. */
struct progress_relay *progress_relay_new(struct vix_call *call, progress_function *deliver);

/* For any thread. */
void progress_relay_send(struct progress_relay *relay, const char *format, va_list arguments);

/* On the loop, after the last send: delivers any pending text, and frees the relay. */
void progress_relay_finish(struct progress_relay *relay);

#endif
