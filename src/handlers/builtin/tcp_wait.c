/*
 * Rounds of: resolve the host, try each address, pause. Only a name that does not exist ends the
 * wait by itself; a network or a name server that is down may yet come up.
 */
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "handlers/builtin/builtin.h"

#define FIRST_PAUSE (10 * MILLISECOND)
#define LONGEST_PAUSE SECOND
#define CONNECT_LIMIT (5 * SECOND) /* the kernel would try a silent address for minutes */

struct probe {
	struct host_query query;
	size_t next; /* of its addresses */
	struct vix_context *context;
	struct vix_op op;
	struct vix_timer limit;
	int64_t pause;
};

static vix_done_function on_connected, on_paused;

static void on_limit(struct vix_timer *timer)
{
	vix_op_cancel(&CONTAINER_OF(timer, struct probe, limit)->op);
}

static bool begin_connect(struct probe *probe)
{
	const struct vix_address *address = &probe->query.addresses[probe->next++];

	if (vix_connect(probe->context, &probe->op, address, probe->query.token, on_connected))
		return false;
	vix_timer_start(probe->context, &probe->limit, CONNECT_LIMIT, on_limit, NULL);
	return true;
}

/* Goes on after a step that did not connect: to the next address, or else to the pause. */
static void advance(struct probe *probe)
{
	enum vix_error error = vix_token_check(probe->query.token);

	while (!error && probe->next < probe->query.count)
		if (begin_connect(probe))
			return;
	if (!error)
		error = vix_sleep(probe->context, &probe->op, probe->pause, probe->query.token,
				  on_paused);
	probe->pause = MIN(2 * probe->pause, LONGEST_PAUSE);
	if (error)
		vix_call_finish(probe->query.call, error);
}

/* A socket that is given the very port it calls, on the same machine, connects to itself. */
static bool reached_itself(const struct vix_socket *socket, const struct vix_address *peer)
{
	struct vix_address own;

	return !vix_socket_address(socket, &own) &&
	       vix_address_port(&own) == vix_address_port(peer) &&
	       strcmp(vix_address_host(&own).text, vix_address_host(peer).text) == 0;
}

static void on_connected(struct vix_op *op, enum vix_error error)
{
	struct probe *probe = CONTAINER_OF(op, struct probe, op);
	const struct vix_address *peer = &probe->query.addresses[probe->next - 1];
	bool accepted = !error && !reached_itself(op->result.socket, peer);

	vix_timer_cancel(&probe->limit);
	vix_socket_close(op->result.socket);
	if (accepted || error == VIX_ERROR_STOPPED)
		vix_call_finish(probe->query.call, error);
	else
		advance(probe);
}

static void on_resolved(struct host_query *query, enum vix_error error)
{
	struct probe *probe = CONTAINER_OF(query, struct probe, query);

	probe->next = 0;
	if (error == VIX_ERROR_NOT_FOUND || error == VIX_ERROR_INVALID_ARGUMENT ||
	    error == VIX_ERROR_STOPPED || error == VIX_ERROR_NO_MEMORY)
		host_query_fail(query, error);
	else
		advance(probe);
}

static void on_paused(struct vix_op *op, enum vix_error error)
{
	struct probe *probe = CONTAINER_OF(op, struct probe, op);

	if (error)
		vix_call_finish(probe->query.call, error);
	else
		host_query_begin(&probe->query);
}

/* Cuts the text in place, and only if it is well formed. */
static bool split_target(struct probe *probe, char *text)
{
	char *colon = strrchr(text, ':');
	struct problem problem;
	uint64_t port;

	if (!colon || colon == text || !count_parse(colon + 1, 1, UINT16_MAX, &port, &problem))
		return false;

	bool bracketed = text[0] == '[' && colon[-1] == ']';

	if (!bracketed && strchr(text, ':') != colon)
		return false;
	*(bracketed ? colon - 1 : colon) = '\0';
	probe->query.host = bracketed ? text + 1 : text;
	probe->query.port = (uint16_t)port;
	return true;
}

static enum vix_error start(struct vix_call *call, struct vix_token *token)
{
	char *text = builtin_argument(call);
	struct probe *probe = vix_call_allocate(call, sizeof(*probe));

	if (!text || !probe)
		return VIX_ERROR_FAILED;
	if (!split_target(probe, text))
		return vix_call_fail(
			call, "'%.300s' is not HOST:PORT; write localhost:5432 or [::1]:80", text);
	probe->query.call = call;
	probe->context = vix_call_context(call);
	probe->query.token = token;
	probe->query.done = on_resolved;
	probe->pause = FIRST_PAUSE;
	host_query_begin(&probe->query);
	return VIX_OK;
}

const struct vix_handler builtin_tcp_wait = {
	.name = "tcp-wait",
	.description = "HOST:PORT: waits until it accepts a connection",
	.kind = VIX_HANDLER_ASYNC,
	.function = start,
	.marks = VIX_HANDLER_IDEMPOTENT | VIX_HANDLER_PURE_WAIT,
};
