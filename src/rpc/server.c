#include "rpc/server.h"

#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "log/log.h"
#include "proto/limits.h"
#include "rpc/connection.h"
#include "rpc/numbered.h"
#include "rpc/peer.h"

enum {
	REQUEST_BUDGET = 128 << 20, /* to unpack one; an argument of one byte takes about 64 */
	SPARE_DESCRIPTORS = 24,	    /* for keepers and the store, or clients could wait for ever */
};

struct server {
	struct connections connections;
	gid_t allowed_group;
	struct vix_socket *listener; /* NULL once it is closing */
	struct vix_deferred start;
	struct vix_op accept;
	int64_t complained_at;

	struct vix_timer flush_bound;
	void (*closed)(void *data);
	void *data;
};

static void report_if_closed(struct connections *connections)
{
	struct server *server = CONTAINER_OF(connections, struct server, connections);

	if (!server->closed || connections->count > 0 || vix_op_is_pending(&server->accept))
		return;
	vix_timer_cancel(&server->flush_bound);
	TAKE(server->closed)(server->data);
}

static bool admits(const struct server *server, const struct vix_socket *socket,
		   struct refusal *refusal)
{
	const int descriptor = vix_socket_descriptor(socket);

	if (!peer_is_allowed(descriptor, server->allowed_group, refusal))
		return false;
	if (server->connections.count >= MAX_CONNECTIONS)
		return refusal_set(refusal, ERROR_CODE(LIMIT),
				   "vixd has %d connections, which is the limit; close some",
				   MAX_CONNECTIONS);
	return io_leaves_descriptors(descriptor, SPARE_DESCRIPTORS) ||
	       refusal_set(refusal, ERROR_CODE(LIMIT),
			   "vixd has no descriptors to spare; close some connections, or raise its "
			   "hard limit");
}

static void complain(struct server *server, enum vix_error error)
{
	const int64_t now = clock_monotonic();

	if (server->complained_at && now - server->complained_at < MINUTE)
		return;
	server->complained_at = now;
	log_warning("new clients have to wait: %s", vix_error_text(error));
}

static void accept_next(struct server *server);

static void accepted(struct vix_op *op, enum vix_error error)
{
	struct server *server = CONTAINER_OF(op, struct server, accept);
	struct vix_socket *socket = op->result.socket;
	struct refusal refusal;

	if (!server->listener) {
		if (socket)
			connection_turn_away(&server->connections, socket);
		report_if_closed(&server->connections);
		return;
	}
	if (error == VIX_OK)
		connection_open(&server->connections, socket,
				admits(server, socket, &refusal) ? NULL : &refusal);
	else
		complain(server, error);
	accept_next(server);
}

static void accept_next(struct server *server)
{
	const enum vix_error error = vix_accept(server->listener, &server->accept, NULL, accepted);

	if (error != VIX_OK)
		log_error("cannot accept clients: %s", vix_error_text(error));
}

static void start(struct vix_deferred *deferred)
{
	accept_next(CONTAINER_OF(deferred, struct server, start));
}

struct server *server_new(struct vix_context *context, struct jobs *jobs, int listener,
			  gid_t allowed_group, struct problem *problem)
{
	CLEANUP(free_scoped) struct server *server = calloc(1, sizeof(*server));
	const enum vix_error error = server ? vix_socket_adopt(context, listener, &server->listener)
					    : VIX_ERROR_NO_MEMORY;

	if (error != VIX_OK) {
		close(listener);
		problem_set(problem, "cannot serve the socket: %s", vix_error_text(error));
		return NULL;
	}
	server->connections.context = context;
	server->connections.service = jobs_service(jobs);
	server->connections.released = report_if_closed;
	arena_init(&server->connections.arena, REQUEST_BUDGET);
	server->allowed_group = allowed_group;
	/* Not at once, so that a server which never runs has nothing pending when it is freed. */
	vix_defer(context, &server->start, start);
	return TAKE(server);
}

static void stop_flushing(struct vix_timer *timer)
{
	connections_close(&CONTAINER_OF(timer, struct server, flush_bound)->connections);
}

/* To a client in the backlog, a listener that merely closes looks like a crash. */
static void empty_backlog(struct server *server)
{
	const int listener = vix_socket_descriptor(server->listener);
	int descriptor;

	shutdown(listener, SHUT_RD);
	while ((descriptor = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0) {
		struct vix_socket *socket;

		if (vix_socket_adopt(server->connections.context, descriptor, &socket) == VIX_OK)
			connection_turn_away(&server->connections, socket);
		else
			close(descriptor);
	}
}

void server_close(struct server *server, bool listener_is_own, void (*closed)(void *data),
		  void *data)
{
	server->closed = closed;
	server->data = data;
	vix_deferred_cancel(&server->start);
	connections_wind_up(&server->connections);
	if (listener_is_own)
		empty_backlog(server);
	vix_socket_close(TAKE(server->listener));
	vix_timer_start(server->connections.context, &server->flush_bound, SECOND, stop_flushing,
			NULL);
	report_if_closed(&server->connections);
}

void server_free(struct server *server)
{
	if (!server)
		return;
	vix_deferred_cancel(&server->start);
	vix_socket_close(server->listener);
	numbered_forget_orphans(&server->connections);
	arena_release(&server->connections.arena);
	spares_release(&server->connections.requests);
	free(server);
}
