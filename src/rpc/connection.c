#include "rpc/connection.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "jobs/requests/requests.h"
#include "jobs/requests/resends.h"
#include "log/log.h"
#include "proto/bytes.h"
#include "proto/limits.h"
#include "rpc/numbered.h"
#include "rpc/route.h"

enum {
	CREDIT = 64 << 20 /* of memory for unanswered requests; past it, no more are read */
};

static struct connection *connection_of(struct wire *wire)
{
	return CONTAINER_OF(wire, struct connection, wire);
}

/* ---- Replies ---- */

static void send_error(struct connection *connection, uint64_t tag, struct refusal *refusal)
{
	Vix__Reply reply = VIX__REPLY__INIT;
	Vix__Detail detail = VIX__DETAIL__INIT;

	detail.error = &refusal->error;
	reply.tag = tag;
	reply.detail = &detail;
	wire_send(&connection->wire, &reply.base);
}

static void send_hello(struct connection *connection, uint32_t version, struct refusal *refusal)
{
	Vix__Hello hello = VIX__HELLO__INIT;

	hello.version = version;
	hello.software = bytes_of_text(PACKAGE_STRING);
	hello.error = refusal ? &refusal->error : NULL;
	if (!refusal) {
		hello.user_id = geteuid();
		hello.process_id = (uint32_t)getpid();
		hello.store_id = connection->connections->service->store_identity;
	}
	wire_send(&connection->wire, &hello.base);
	connection->greeted = true;
}

static void say_farewell(struct connection *connection)
{
	struct refusal refusal;

	refusal_set(&refusal, ERROR_CODE(STOPPED), "vixd is exiting; ask again once it is back");
	if (!connection->greeted)
		send_hello(connection, PROTOCOL_VERSION, &refusal);
	else if (connection->version > FIRST_PROTOCOL_VERSION)
		send_error(connection, 0, &refusal);
}

static void close_if_done(struct connection *connection)
{
	if (!connection->finished || connection->request_count > 0)
		return;
	if (connection->owes_farewell && !connection->wire.closing)
		say_farewell(connection);
	wire_close_when_sent(&connection->wire);
}

static void change_charge(struct connection *connection, struct request *request, uint32_t charge)
{
	connection->charged = connection->charged - request->charge + charge;
	request->charge = charge;
	wire_resume(&connection->wire);
}

static void unlink_request(struct connection *connection, struct request *request)
{
	change_charge(connection, request, 0);
	LIST_REMOVE(request, link);
	request->connection = NULL;
	connection->request_count--;
}

static void note_parked(struct ticket *ticket)
{
	struct request *request = CONTAINER_OF(ticket, struct request, ticket);
	struct connection *connection = request->connection;

	if (connection && request->charge != request->parked_charge)
		change_charge(connection, request, request->parked_charge);
}

static void send_reply(struct ticket *ticket, Vix__Reply *reply)
{
	struct request *request = CONTAINER_OF(ticket, struct request, ticket);
	struct connection *connection = request->connection;
	struct refusal refusal;

	if (ticket->origin.number)
		numbered_note_reply(request, reply);
	reply->tag = request->tag;
	if (connection && !wire_send(&connection->wire, &reply->base)) {
		refusal_set(&refusal, ERROR_CODE(LIMIT),
			    "the reply would not fit in a frame; ask for less at a time");
		send_error(connection, request->tag, &refusal);
	}
	if (reply->detail && reply->detail->more)
		return;
	if (!connection) {
		free(request);
		return;
	}
	unlink_request(connection, request);
	spares_give(&connection->connections->requests, request, sizeof(*request));
	close_if_done(connection);
}

/* ---- Frames ---- */

static void end_with_error(struct connection *connection, struct refusal *refusal)
{
	log_info("a connection is closed: %s", refusal->text);
	if (connection->greeted)
		send_error(connection, 0, refusal);
	else
		send_hello(connection, PROTOCOL_VERSION, refusal);
	wire_close_when_sent(&connection->wire);
}

static bool greet(struct connection *connection, const struct frame *frame, struct refusal *refusal)
{
	const Vix__Hello *hello = vix__hello__unpack(&connection->connections->arena.allocator,
						     frame->size, frame->data);

	if (!hello)
		return refusal_set(refusal, ERROR_CODE(PROTOCOL),
				   "the first frame is not a Hello; see vixd-protocol(7)");
	if (hello->version < FIRST_PROTOCOL_VERSION || hello->version > PROTOCOL_VERSION)
		return refusal_set(
			refusal, ERROR_CODE(VERSION),
			"the client speaks protocol version %" PRIu32 " and " PACKAGE_STRING
			" speaks version %d; use a client and a daemon of the same release",
			hello->version, PROTOCOL_VERSION);
	connection->job_id = hello->job_id;
	connection->worker_id = hello->worker_id;
	connection->client_id = hello->client_id;
	connection->version =
		MIN(MAX(hello->version, hello->highest_version), (uint32_t)PROTOCOL_VERSION);
	connection->greeted_at = clock_boottime();
	send_hello(connection, connection->version, NULL);
	/* So a client that never gets it knows that nothing has had an effect. */
	wire_flush(&connection->wire);
	return true;
}

static struct request *request_new(struct connection *connection, const Vix__Request *message,
				   size_t size, struct refusal *refusal)
{
	if (connection->request_count == MAX_REQUESTS_IN_FLIGHT) {
		refusal_set(
			refusal, ERROR_CODE(LIMIT),
			"%d requests are in flight on this connection, which is the limit; wait "
			"for some",
			MAX_REQUESTS_IN_FLIGHT);
		return NULL;
	}

	struct request *request = spares_take(&connection->connections->requests, sizeof(*request));

	if (!request) {
		refusal_no_memory(refusal);
		return NULL;
	}
	*request = (struct request){
		.ticket = {.service = connection->connections->service,
			   .send = send_reply,
			   .parked = note_parked,
			   .received_at = connection->wire.received_at,
			   .job_id = connection->job_id,
			   .worker_id = connection->worker_id},
		.connection = connection,
		.tag = message->tag,
		.charge = (uint32_t)(size + route_reply_size(message)),
		.parked_charge = (uint32_t)route_parked_size(message, size),
	};
	LIST_INSERT_HEAD(&connection->requests, request, link);
	connection->request_count++;
	connection->charged += request->charge;
	return request;
}

static void end_pause(struct vix_timer *timer)
{
	wire_resume(&CONTAINER_OF(timer, struct connection, pause)->wire);
}

/* Whether a resend has had its effect is not known yet, so it cannot simply be refused. */
static void refuse_untaken(struct connection *connection, const Vix__Request *message,
			   struct refusal *refusal)
{
	if (message->resend)
		refusal->error.code = ERROR_CODE(OUTCOME_UNKNOWN);
	send_error(connection, message->tag, refusal);
}

/* Returns false if the request has to wait. */
static bool take_request(struct connection *connection, const Vix__Request *message,
			 const struct frame *frame)
{
	struct connections *connections = connection->connections;
	struct refusal refusal;

	if (message->kind_case != VIX__REQUEST__KIND_CONTROL &&
	    (!jobs_can_decide(connections->service, message->post /* of any verb */) ||
	     (message->resend && !numbered_is_ready(connection, message)))) {
		vix_timer_start(connections->context, &connection->pause, MILLISECOND, end_pause,
				NULL);
		return false;
	}

	struct request *request = request_new(connection, message, frame->size, &refusal);

	connection->awaits_exit |= route_is_shutdown(message);
	if (route_is_for_events(message) && !connection->reads_events) {
		connection->reads_events = true;
		jobs_add_event_reader(connections->service);
	}
	if (!request)
		refuse_untaken(connection, message, &refusal);
	else if (!(message->number || message->resend) || !numbered_answer(request, message))
		route_request(&request->ticket, message, wire_parcel(&connection->wire, frame));
	return true;
}

static const Vix__Request *unpack(struct arena *arena, const struct frame *frame,
				  struct refusal *refusal)
{
	const Vix__Request *message =
		vix__request__unpack(&arena->allocator, frame->size, frame->data);

	if (message && message->tag)
		return message;
	if (arena->exhausted)
		refusal_set(refusal, ERROR_CODE(LIMIT),
			    "a request needs more memory than vixd can give it; make it smaller");
	else
		refusal_set(refusal, ERROR_CODE(PROTOCOL),
			    "a frame is not a Request with a tag; see vixd-protocol(7)");
	return NULL;
}

DEFINE_CLEANUP(struct arena *, arena_reset)

static bool take_frame(struct wire *wire, const struct frame *frame)
{
	struct connection *connection = connection_of(wire);
	CLEANUP(arena_reset_scoped) struct arena *arena = &connection->connections->arena;
	struct refusal refusal;

	if (connection->charged >= CREDIT)
		return false;
	if (connection->greeted) {
		const Vix__Request *message = unpack(arena, frame, &refusal);

		if (message)
			return take_request(connection, message, frame);
	} else if (greet(connection, frame, &refusal)) {
		return true;
	}
	end_with_error(connection, &refusal);
	return true;
}

/* ---- The connection's life ---- */

static void note_input_ended(struct wire *wire, struct refusal *fault)
{
	struct connection *connection = connection_of(wire);

	connection->finished = true;
	if (fault)
		end_with_error(connection, fault);
	else
		close_if_done(connection);
}

static void note_closed(struct wire *wire)
{
	struct connection *connection = connection_of(wire);
	struct request *request;

	vix_timer_cancel(&connection->pause);
	resends_free(TAKE(connection->resends));
	while ((request = LIST_FIRST(&connection->requests))) {
		unlink_request(connection, request);
		numbered_note_orphan(connection->connections, request);
		ticket_abandon(&request->ticket);
	}
	if (connection->reads_events)
		jobs_remove_event_reader(connection->connections->service);
}

static void note_released(struct wire *wire)
{
	struct connection *connection = connection_of(wire);
	struct connections *connections = connection->connections;

	LIST_REMOVE(connection, link);
	connections->count--;
	free(connection);
	connections->released(connections);
}

/* Takes the socket. NULL without memory. */
static struct connection *connection_new(struct connections *connections, struct vix_socket *socket)
{
	static const struct wire_events events = {
		.frame = take_frame,
		.input_ended = note_input_ended,
		.closed = note_closed,
		.released = note_released,
	};
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection) {
		vix_socket_close(socket);
		return NULL;
	}
	connection->connections = connections;
	LIST_INSERT_HEAD(&connections->all, connection, link);
	connections->count++;
	wire_open(&connection->wire, connections->context, socket, &events);
	return connection;
}

void connection_open(struct connections *connections, struct vix_socket *socket,
		     struct refusal *refusal)
{
	struct connection *connection = connection_new(connections, socket);

	if (connection && refusal)
		end_with_error(connection, refusal);
}

static void wind_up(struct connection *connection)
{
	struct request *next;

	/* A copy that only the exit closes, so that this client learns when the daemon has gone. */
	if (connection->awaits_exit)
		fcntl(vix_socket_descriptor(connection->wire.socket), F_DUPFD_CLOEXEC, 0);
	connection->owes_farewell = true;
	wire_end_input(&connection->wire);
	for (struct request *request = LIST_FIRST(&connection->requests); request; request = next) {
		next = LIST_NEXT(request, link);
		ticket_abandon(&request->ticket);
	}
	connection->finished = true;
	close_if_done(connection);
}

void connection_turn_away(struct connections *connections, struct vix_socket *socket)
{
	struct connection *connection = connection_new(connections, socket);

	if (connection)
		wind_up(connection);
}

void connections_wind_up(struct connections *connections)
{
	struct connection *connection;

	LIST_FOREACH(connection, &connections->all, link)
		if (connection->wire.socket)
			wind_up(connection);
}

void connections_close(struct connections *connections)
{
	struct connection *connection;

	LIST_FOREACH(connection, &connections->all, link)
		wire_close(&connection->wire);
}
