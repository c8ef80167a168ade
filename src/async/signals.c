/*
 * The handler counts the signal and posts to the loop, so it may run on any thread. libevent's
 * signal events would serve one base only, and bring back the default action when they are freed.
 */
#include "async/signals.h"

#include <sched.h>
#include <stdlib.h>

#include "async/op.h"
#include "base/macros.h"

struct catcher {
	struct vix_context *context;
	int number;
	struct vix_post post; /* under way while `arrived` is not zero */
	atomic_uint arrived;
	size_t kept;
	struct catcher *prev, *next;
	struct sigaction earlier;
	bool was_blocked;
};

/* Signal actions belong to the process, so these do too. */
static _Atomic(struct catcher *) owners[NSIG];
static atomic_uint running_handlers;

static bool is_added(const struct signals *signals, int number)
{
	return number > 0 && number < NSIG && signals->catchers[number] &&
	       owners[number] == signals->catchers[number];
}

static void end_wait(struct vix_op *op, enum vix_error error)
{
	OP_LIST_REMOVE(op->internal.context->signals.waits, op);
	op_finish(op, error);
}

/* Returns whether anybody was waiting. */
static bool tell_waiters(struct signals *signals, int number)
{
	struct vix_op *op, *next;
	bool told = false;

	DL_FOREACH_SAFE2(signals->waits, op, next, internal.next) {
		if (op->internal.of.signal != number && op->internal.of.signal != 0)
			continue;
		op->result.signal = number;
		end_wait(op, VIX_OK);
		told = true;
	}
	return told;
}

static void set_kept(struct catcher *catcher, size_t count)
{
	if (count && !catcher->kept)
		DL_APPEND(catcher->context->signals.kept, catcher);
	else if (!count && catcher->kept)
		DL_DELETE(catcher->context->signals.kept, catcher);
	catcher->kept = count;
}

static void take_arrivals(struct vix_post *post)
{
	struct catcher *catcher = CONTAINER_OF(post, struct catcher, post);
	struct signals *signals = &catcher->context->signals;
	size_t count = atomic_exchange(&catcher->arrived, 0);

	if (!is_added(signals, catcher->number))
		return;
	if (tell_waiters(signals, catcher->number))
		count--;
	set_kept(catcher, catcher->kept + count);
}

static void handle_signal(int number)
{
	int saved = errno;

	running_handlers++;

	struct catcher *catcher = owners[number];

	if (catcher && catcher->arrived++ == 0)
		inbox_push(&catcher->context->loop.inbox, &catcher->post, take_arrivals);
	running_handlers--;
	errno = saved;
}

/* Returns whether it was blocked. */
static bool change_mask(int how, int number)
{
	sigset_t set, earlier;

	sigemptyset(&set);
	sigaddset(&set, number);
	pthread_sigmask(how, &set, &earlier);
	return sigismember(&earlier, number) == 1;
}

static enum vix_error install(struct catcher *catcher)
{
	const struct sigaction action = {.sa_handler = handle_signal, .sa_flags = SA_RESTART};
	struct catcher *nobody = NULL;

	if (!atomic_compare_exchange_strong(&owners[catcher->number], &nobody, catcher))
		return VIX_ERROR_BUSY;
	if (sigaction(catcher->number, &action, &catcher->earlier) < 0) {
		owners[catcher->number] = NULL;
		return VIX_ERROR_INVALID_ARGUMENT;
	}
	catcher->was_blocked = change_mask(SIG_UNBLOCK, catcher->number);
	return VIX_OK;
}

static void uninstall(struct catcher *catcher)
{
	struct sigaction current;

	if (catcher->was_blocked)
		change_mask(SIG_BLOCK, catcher->number);
	if (sigaction(catcher->number, NULL, &current) == 0 && current.sa_handler == handle_signal)
		sigaction(catcher->number, &catcher->earlier, NULL);
	owners[catcher->number] = NULL;
	while (running_handlers > 0)
		sched_yield();
	set_kept(catcher, 0);
}

enum vix_error vix_signal_add(struct vix_context *context, int number)
{
	if (!context_serves(context, VIX_SERVICE_SIGNALS))
		return VIX_ERROR_STOPPED;
	if (number <= 0 || number >= NSIG)
		return VIX_ERROR_INVALID_ARGUMENT;
	if (is_added(&context->signals, number))
		return VIX_OK;

	struct catcher **catcher = &context->signals.catchers[number];

	if (!*catcher) {
		*catcher = calloc(1, sizeof **catcher);
		if (!*catcher)
			return VIX_ERROR_NO_MEMORY;
		(*catcher)->context = context;
		(*catcher)->number = number;
	}
	return install(*catcher);
}

enum vix_error vix_signal_remove(struct vix_context *context, int number)
{
	struct vix_op *op, *next;

	if (!is_added(&context->signals, number))
		return VIX_ERROR_INVALID_ARGUMENT;
	uninstall(context->signals.catchers[number]);
	DL_FOREACH_SAFE2(context->signals.waits, op, next, internal.next)
		if (op->internal.of.signal == number)
			end_wait(op, VIX_ERROR_CANCELLED);
	return VIX_OK;
}

enum vix_error vix_signal_wait(struct vix_context *context, struct vix_op *op, int number,
			       struct vix_token *token, vix_done_function *done)
{
	static const struct vix_op_kind kind = {.cancel = end_wait};
	struct signals *signals = &context->signals;
	enum vix_error error = op_check(context, op, VIX_SERVICE_SIGNALS);

	if (!error && number != 0 && !is_added(signals, number))
		return VIX_ERROR_INVALID_ARGUMENT;
	if (error || !op_begin(context, op, &kind, token, done))
		return error;

	struct catcher *catcher = number ? signals->catchers[number] : signals->kept;

	if (catcher && catcher->kept) {
		set_kept(catcher, catcher->kept - 1);
		op->result.signal = catcher->number;
		op_finish(op, VIX_OK);
	} else {
		op->internal.of.signal = number;
		OP_LIST_APPEND(signals->waits, op);
	}
	return VIX_OK;
}

void signals_stop(struct vix_context *context)
{
	while (context->signals.waits)
		end_wait(context->signals.waits, VIX_ERROR_STOPPED);
}

void signals_remove_all(struct vix_context *context)
{
	for (int number = 1; number < NSIG; number++)
		vix_signal_remove(context, number);
}

void signals_close(struct signals *signals)
{
	for (int number = 1; number < NSIG; number++)
		free(signals->catchers[number]);
}
