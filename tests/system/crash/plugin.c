/* Handlers that follow the ledger, that wait to be cut off, and that take the daemon down. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <vix/plugin.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/system/crash/ledger.h"

static struct ledger_entry *ledger;

__attribute__((constructor)) static void load(void)
{
	ledger = ledger_map();
}

/* The payload is the entry's number with a NUL, so that no allocation is needed to read it. */
static enum vix_error follow_ledger(struct vix_call *call, struct vix_token *token UNUSED)
{
	size_t size;
	const long number = strtol(vix_call_payload(call, &size), NULL, 10);

	ledger_begin(ledger, number);
	return ledger_end(&ledger[number]) ? VIX_OK : VIX_ERROR_FAILED;
}

static enum vix_error do_nothing(struct vix_call *call UNUSED, struct vix_token *token UNUSED)
{
	return VIX_OK;
}

static enum vix_error crash(struct vix_call *call UNUSED, struct vix_token *token UNUSED)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	abort();
}

static enum vix_error ignore_token(struct vix_call *call UNUSED, struct vix_token *token UNUSED)
{
	close(creat("ignoring", 0600));
	while (pause() < 0)
		continue;
	return VIX_OK;
}

static enum vix_error stop_on_demand(struct vix_call *call, struct vix_token *token UNUSED)
{
	size_t size;

	if (*(const char *)vix_call_payload(call, &size) != 's')
		return VIX_OK;
	dprintf(open("stopped", O_WRONLY | O_CREAT | O_APPEND, 0600), "\n");
	while (pause() < 0)
		continue;
	return VIX_OK;
}

/* It waits on the FIFO "answer", and completes if that gives a 'y'. */
static enum vix_error await_answer(struct vix_call *call UNUSED, struct vix_token *token UNUSED)
{
	const int fifo = open("answer", O_RDONLY | O_CLOEXEC);
	char answer = 0;
	const bool agrees = read(fifo, &answer, 1) == 1 && answer == 'y';

	close(fifo);
	return agrees ? VIX_OK : VIX_ERROR_FAILED;
}

struct long_wait {
	struct vix_op op;
	struct vix_call *call;
};

static void end_wait(struct vix_op *op, enum vix_error error)
{
	vix_call_finish(CONTAINER_OF(op, struct long_wait, op)->call, error);
}

static enum vix_error wait_long(struct vix_call *call, struct vix_token *token)
{
	struct long_wait *wait = vix_call_allocate(call, sizeof(*wait));

	if (!wait)
		return VIX_ERROR_FAILED;
	wait->call = call;
	return vix_sleep(vix_call_context(call), &wait->op, 3600 * SECOND, token, end_wait);
}

enum {
	REPEATABLE_WAIT = VIX_HANDLER_IDEMPOTENT | VIX_HANDLER_PURE_WAIT
};

static const struct vix_handler handlers[] = {
	{"once", "follows the ledger", VIX_HANDLER_POOL, follow_ledger, 0},
	{"again", "follows the ledger", VIX_HANDLER_POOL, follow_ledger, VIX_HANDLER_IDEMPOTENT},
	{"nothing", "returns", VIX_HANDLER_POOL, do_nothing, VIX_HANDLER_IDEMPOTENT},
	{"wait-once", "waits for an hour", VIX_HANDLER_ASYNC, wait_long, VIX_HANDLER_PURE_WAIT},
	{"wait-again", "waits for an hour", VIX_HANDLER_ASYNC, wait_long, REPEATABLE_WAIT},
	{"stubborn", "never returns", VIX_HANDLER_POOL, ignore_token, 0},
	{"stop-on-demand", "never returns if told so", VIX_HANDLER_POOL, stop_on_demand, 0},
	{"ask", "ends as it is told, and only then", VIX_HANDLER_POOL, await_answer, 0},
	{"crash-once", "aborts", VIX_HANDLER_POOL, crash, 0},
	{"crash-again", "aborts", VIX_HANDLER_POOL, crash, VIX_HANDLER_IDEMPOTENT},
	{"crash-on-loop", "aborts", VIX_HANDLER_ASYNC, crash, VIX_HANDLER_IDEMPOTENT},
	{"crash-in-wait", "aborts", VIX_HANDLER_ASYNC, crash, REPEATABLE_WAIT},
};

VIX_PLUGIN(handlers);
