/* A plugin that uses all that the daemon offers. Its settings and payloads say how. */
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>
#include <vix/plugin.h>

#include "base/macros.h"

static const char *name = "nobody";
static const char *refusal;
static const char *hang;
static bool has_context;

static enum vix_error start(struct vix_startup *startup)
{
	has_context = vix_context_pool(vix_startup_context(startup)) != NULL;
	vix_log(NULL, VIX_LOG_INFO, "init of %s", name);
	return refusal ? vix_startup_fail(startup, "it says %s", refusal) : VIX_OK;
}

static void finish(void)
{
	vix_log(NULL, VIX_LOG_INFO, "exit of %s", name);
	if (hang)
		for (;;)
			pause();
}

static enum vix_error who(struct vix_call *call, struct vix_token *token UNUSED)
{
	vix_log(call, VIX_LOG_WARNING, "two\nlines");
	vix_log(call, VIX_LOG_DEBUG, "unheard");
	if (vix_call_attempt(call) == 1)
		return vix_call_fail(call, "once more");
	return vix_call_print(call, "[%s] %d %" PRIu64 " %" PRIu32, name, has_context,
			      vix_call_id(call), vix_call_attempt(call));
}

/* Counts to 1000 as its progress, and then waits for its token or ends as the payload says. */
static enum vix_error count(struct vix_call *call, struct vix_token *token)
{
	const char *ending = vix_call_text(call);

	for (int step = 1; step <= 1000; step++)
		vix_call_progress(call, "step %d", step);
	if (!ending || strcmp(ending, "fatal") == 0)
		return vix_call_fatal(call, "no use in %s", "retrying");
	while (strcmp(ending, "wait") == 0 && !vix_token_check(token))
		usleep(1000);
	return vix_token_check(token);
}

static const struct vix_handler handlers[] = {
	{"who", .function = who},
	{"count", .function = count},
};

VIX_PLUGIN(handlers);

static const struct vix_setting settings[] = {
	{"own-name", &name},
	{"refusal", &refusal},
	{"hang", &hang},
	{0},
};

VIX_PLUGIN_HOOKS(settings, start, finish);
