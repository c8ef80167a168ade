#include <signal.h>
#include <strings.h>

#include "handlers/builtin/builtin.h"

static int signal_named(const char *text)
{
	const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;

	if (strcasecmp(name, "USR1") == 0)
		return SIGUSR1;
	return strcasecmp(name, "USR2") == 0 ? SIGUSR2 : 0;
}

/* The daemon catches both signals from its start, so that a stray one is harmless. */
static enum vix_error start(struct vix_call *call, struct vix_token *token)
{
	const char *text = builtin_argument(call);
	struct builtin_wait *wait = builtin_wait_new(call);

	if (!text || !wait)
		return VIX_ERROR_FAILED;

	int number = signal_named(text);

	if (!number)
		return vix_call_fail(call, "cannot wait for '%.80s'; use USR1 or USR2", text);
	return vix_signal_wait(vix_call_context(call), &wait->op, number, token, builtin_finish);
}

const struct vix_handler builtin_signal_wait = {
	.name = "signal-wait",
	.description = "USR1|USR2: waits until the daemon gets that signal",
	.kind = VIX_HANDLER_ASYNC,
	.function = start,
	.marks = VIX_HANDLER_IDEMPOTENT | VIX_HANDLER_PURE_WAIT,
};
