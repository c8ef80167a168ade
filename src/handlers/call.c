/*
 * While a handler runs on the pool, its worker owns the result and the error. The pool is given no
 * token and there is no timer: a call that has not begun is withdrawn instead, and a timeout is a
 * deadline on the token, set where the handler begins.
 */
#include "handlers/call.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "async/work.h"
#include "base/clock.h"
#include "log/log.h"
#include "proto/limits.h"

enum {
	ERROR_SIZE = 1024,
};

struct call_block {
	struct call_block *next;
	max_align_t data[];
};

/* What a handler may use */

uint64_t vix_call_id(const struct vix_call *call)
{
	return call->owner->identify(call).job;
}

uint32_t vix_call_attempt(const struct vix_call *call)
{
	return call->owner->identify(call).attempt;
}

const void *vix_call_payload(const struct vix_call *call, size_t *size)
{
	*size = call->payload_size;
	return call->payload;
}

struct vix_context *vix_call_context(const struct vix_call *call)
{
	return call->context;
}

static enum vix_error fail_for_memory(struct vix_call *call)
{
	call->starved = true;
	if (!call->error)
		call->error = vix_error_text(VIX_ERROR_NO_MEMORY);
	return VIX_ERROR_NO_MEMORY;
}

void *vix_call_allocate(struct vix_call *call, size_t size)
{
	struct call_block *block = size < PTRDIFF_MAX / 2 ? calloc(1, sizeof(*block) + size) : NULL;

	if (!block) {
		fail_for_memory(call);
		return NULL;
	}
	block->next = call->blocks;
	call->blocks = block;
	return block->data;
}

char *vix_call_text(struct vix_call *call)
{
	size_t size;
	const void *payload = vix_call_payload(call, &size);

	if (memchr(payload, '\0', size)) {
		vix_call_fail(call, "the payload holds a NUL byte, but %s takes text",
			      call->handler->name);
		return NULL;
	}

	char *text = vix_call_allocate(call, size + 1);

	return text ? memcpy(text, payload, size) : NULL;
}

static void record_failure(struct vix_call *call, const char *format, va_list arguments)
{
	char *text = call->error ? NULL : vix_call_allocate(call, ERROR_SIZE);

	if (text) {
		vsnprintf(text, ERROR_SIZE, format, arguments);
		call->error = text;
	}
}

enum vix_error vix_call_fail(struct vix_call *call, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record_failure(call, format, arguments);
	va_end(arguments);
	return VIX_ERROR_FAILED;
}

enum vix_error vix_call_fatal(struct vix_call *call, const char *format, ...)
{
	va_list arguments;

	call->fatal = true;
	va_start(arguments, format);
	record_failure(call, format, arguments);
	va_end(arguments);
	return VIX_ERROR_FAILED;
}

void vix_call_progress(struct vix_call *call, const char *format, ...)
{
	va_list arguments;

	if (!call->has_relay && !(call->relay = progress_relay_new(call, call->owner->progress)))
		return;
	call->has_relay = true;
	va_start(arguments, format);
	progress_relay_send(call->relay, format, arguments);
	va_end(arguments);
}

void vix_log(const struct vix_call *call, enum vix_log_level level, const char *format, ...)
{
	static __typeof__(log_error) *const writers[] = {
		[VIX_LOG_ERROR] = log_error,
		[VIX_LOG_WARNING] = log_warning,
		[VIX_LOG_INFO] = log_info,
		[VIX_LOG_DEBUG] = log_debug,
	};
	__typeof__(log_error) *const writer = writers[MIN(level, VIX_LOG_DEBUG)];
	char text[ERROR_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (call)
		writer("job %" PRIu64 " (%s): %s", vix_call_id(call), call->handler->name, text);
	else
		writer("%s", text);
}

static enum vix_error grow_result(struct vix_call *call, size_t more)
{
	if (more > MAX_PAYLOAD_SIZE - call->result_size)
		return vix_call_fail(call, "the result is larger than %d MiB; write it to a file",
				     MAX_PAYLOAD_SIZE >> 20);

	uint32_t doubled = MIN(2 * call->result_capacity, MAX_PAYLOAD_SIZE);
	uint32_t capacity = MAX(doubled, call->result_size + (uint32_t)more);
	uint8_t *result = realloc(call->result_is_allocated ? call->result : NULL, capacity);

	if (!result)
		return fail_for_memory(call);
	if (!call->result_is_allocated)
		memcpy(result, call->result, call->result_size);
	call->result_is_allocated = true;
	call->result = result;
	call->result_capacity = capacity;
	return VIX_OK;
}

enum vix_error vix_call_write(struct vix_call *call, const void *data, size_t size)
{
	bool fits = size <= call->result_capacity - call->result_size;
	enum vix_error error = fits ? VIX_OK : grow_result(call, size);

	if (!error && size > 0) {
		memcpy(call->result + call->result_size, data, size);
		call->result_size += (uint32_t)size;
	}
	return error;
}

enum vix_error vix_call_print(struct vix_call *call, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);

	if (length < 0)
		return fail_for_memory(call);

	enum vix_error error = vix_call_write(call, text, (size_t)length);

	free(text);
	return error;
}

/* Running */

/* What an error means. A handler that gives up may word it as it likes: its token knows why. */
static enum call_outcome outcome_of_error(const struct vix_call *call, enum vix_error error)
{
	enum vix_error reason = vix_token_check(&call->token);

	if (call->withdrawn)
		return CALL_WITHDRAWN;
	if (reason == VIX_ERROR_CANCELLED)
		return CALL_CANCELLED;
	if (reason == VIX_ERROR_TIMED_OUT)
		return CALL_TIMED_OUT;
	if (reason == VIX_ERROR_STOPPED)
		return CALL_STOPPED;
	if ((error == VIX_ERROR_STOPPED || error == VIX_ERROR_REJECTED) &&
	    vix_context_get_state(call->context) != VIX_CONTEXT_RUNNING)
		return CALL_STOPPED;
	return CALL_FAILED;
}

/* This is done where the handler ends, so that a later cancel or deadline cannot rewrite it. */
static void settle(struct vix_call *call, enum vix_error error)
{
	call->outcome = CALL_COMPLETED;
	if (!error && !call->error)
		return;
	call->outcome = outcome_of_error(call, error);
	call->starved |= error == VIX_ERROR_NO_MEMORY || error == vix_error_from_errno(EMFILE) ||
			 error == vix_error_from_errno(ENFILE);
	call->result_size = 0;
	if (call->outcome != CALL_FAILED)
		call->error = NULL;
	else if (!call->error || !call->error[0])
		call->error = vix_error_text(error ? error : VIX_ERROR_FAILED);
}

static enum vix_error enter_handler(struct vix_call *call)
{
	int64_t timeout = call->timeout;

	if (timeout > 0 && timeout != FOREVER)
		vix_token_set_deadline(&call->token, clock_add(clock_monotonic(), timeout));
	if (call->begun)
		*call->begun = 1;
	return call->handler->function(call, &call->token);
}

static void settle_on_loop(struct vix_call *call, enum vix_error error)
{
	call->finished_at = clock_wall();
	settle(call, error);
}

static void conclude(struct vix_call *call, enum vix_error error)
{
	if (!call->finished_at)
		settle_on_loop(call, error);
	if (call->has_relay) {
		call->has_relay = false;
		progress_relay_finish(call->relay);
	}
	call->owner->done(call);
}

static enum vix_error run_on_pool(struct vix_work *work, UNUSED struct vix_token *token)
{
	struct vix_call *call = CONTAINER_OF(work, struct vix_call, work);

	settle(call, enter_handler(call));
	return VIX_OK;
}

static void on_work_done(struct vix_op *op, enum vix_error error)
{
	struct vix_call *call = CONTAINER_OF(op, struct vix_call, work.op);

	if (vix_work_has_begun(&call->work)) {
		const struct work_times times = work_times(&call->work);

		call->started_at = times.started_at;
		call->finished_at = times.finished_at;
	}
	conclude(call, error);
}

void vix_call_finish(struct vix_call *call, enum vix_error error)
{
	settle_on_loop(call, error);
	vix_flow_finish(&call->flow, error);
}

static void run_on_loop(struct vix_flow *flow, UNUSED struct vix_token *token)
{
	struct vix_call *call = CONTAINER_OF(flow, struct vix_call, flow);
	enum vix_error error = vix_token_check(&call->token);

	if (!error) {
		call->started_at = clock_wall();
		error = enter_handler(call);
	}
	if (error)
		vix_call_finish(call, error);
}

static void on_flow_done(struct vix_op *op, enum vix_error error)
{
	conclude(CONTAINER_OF(op, struct vix_call, flow.op), error);
}

static void on_refusal(struct vix_post *post)
{
	struct vix_call *call = CONTAINER_OF(post, struct vix_call, refusal);

	call->owner->done(call);
}

/* The scheduler's side */

static enum vix_error launch(struct vix_call *call, const struct call_order *order)
{
	if (order->handler->on_loop) {
		call->flow = (struct vix_flow){0};
		return vix_flow_spawn(order->context, &call->flow, run_on_loop, NULL, on_flow_done);
	}
	if (call->runner != CALL_RUNNER_WORK)
		call->work = (struct vix_work){0};
	return vix_work_submit(order->context, &call->work, run_on_pool, order->priority, NULL,
			       on_work_done);
}

/* A copy of a small payload reaches the worker with the call, at no further cost. */
static void place_bytes(struct vix_call *call, const struct call_order *order)
{
	const bool is_small = order->payload_size <= CALL_INLINE_SIZE;
	const uint32_t copied = is_small ? (uint32_t)order->payload_size : 0;

	if (copied > 0)
		memcpy(call->bytes, order->payload, copied);
	call->payload = is_small ? call->bytes : order->payload;
	call->payload_size = (uint32_t)order->payload_size;
	call->result = call->bytes + copied;
	call->result_capacity = (uint32_t)sizeof(call->bytes) - copied;
}

void call_begin(struct vix_call *call, const struct call_order *order)
{
	call->owner = order->owner;
	call->context = order->context;
	call->handler = order->handler;
	call->timeout = order->timeout;
	call->begun = order->begun;
	call->token = (struct vix_token){0};
	call->withdrawn = call->starved = call->fatal = false;
	call->started_at = call->finished_at = 0;
	place_bytes(call, order);

	enum vix_error error = launch(call, order);

	call->runner = order->handler->on_loop ? CALL_RUNNER_FLOW : CALL_RUNNER_WORK;
	if (error) {
		call->runner = CALL_RUNNER_NONE;
		settle_on_loop(call, error);
		vix_post(order->context, &call->refusal, on_refusal);
	}
}

bool call_has_begun(const struct vix_call *call)
{
	if (call->runner == CALL_RUNNER_WORK)
		return vix_work_has_begun(&call->work);
	return call->started_at != 0;
}

/* True if this, or something earlier, keeps the handler from ever beginning. */
static bool hold_back(struct vix_call *call)
{
	if (call->runner == CALL_RUNNER_WORK)
		return vix_work_withdraw(&call->work);
	return !call_has_begun(call);
}

void call_cancel(struct vix_call *call)
{
	hold_back(call);
	vix_token_cancel(&call->token);
}

void call_stop(struct vix_call *call)
{
	hold_back(call);
	vix_token_stop(&call->token);
}

bool call_withdraw(struct vix_call *call)
{
	if (call->runner == CALL_RUNNER_NONE || vix_token_check(&call->token) || !hold_back(call))
		return false;
	call->withdrawn = true;
	vix_token_cancel(&call->token);
	return true;
}

void call_release(struct vix_call *call)
{
	if (call->result_is_allocated)
		free(call->result);
	while (call->blocks) {
		struct call_block *block = call->blocks;

		call->blocks = block->next;
		free(block);
	}
	call->result_is_allocated = false;
	call->result = NULL;
	call->result_size = 0;
	call->error = NULL;
}
