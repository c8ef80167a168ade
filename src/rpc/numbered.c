#include "rpc/numbered.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "jobs/requests/resends.h"

static bool is_durable_job(const Vix__Request *message)
{
	return message->kind_case == VIX__REQUEST__KIND_POST ||
	       message->kind_case == VIX__REQUEST__KIND_HANDLE;
}

static bool is_valid(const struct connection *connection, const Vix__Request *message)
{
	return message->number && connection->client_id && is_durable_job(message);
}

/* The client had our Hello only after we sent it, so this time errs on the early side. */
static struct resend resend_of(const struct connection *connection, const Vix__Request *message)
{
	struct resend resend = {.origin = {connection->client_id, message->number}};

	if (__builtin_sub_overflow(connection->greeted_at, message->resend->age,
				   &resend.first_sent_at))
		resend.first_sent_at = INT64_MIN;
	return resend;
}

/* They may hold an earlier sending that has not been read. */
static void close_others(const struct connection *connection)
{
	struct connection *other;

	LIST_FOREACH(other, &connection->connections->all, link)
		if (other != connection && other->client_id == connection->client_id)
			wire_close(&other->wire);
}

static bool has_unanswered(const struct request_list *requests, uint64_t client_id)
{
	const struct request *request;

	LIST_FOREACH(request, requests, link)
		if (request->ticket.origin.number && request->ticket.origin.client == client_id)
			return true;
	return false;
}

bool numbered_is_ready(struct connection *connection, const Vix__Request *message)
{
	struct connections *connections = connection->connections;

	if (!message->resend || !is_valid(connection, message))
		return true;

	const struct resend resend = resend_of(connection, message);

	if (connection->resends && resends_cover(connection->resends, &resend))
		return !resends_are_searching(connection->resends);
	resends_free(TAKE(connection->resends));
	close_others(connection);
	if (!has_unanswered(&connection->requests, connection->client_id) &&
	    !has_unanswered(&connections->orphans, connection->client_id))
		connection->resends = resends_search(connections->service, &resend);
	return false;
}

bool numbered_answer(struct request *request, const Vix__Request *message)
{
	struct connection *connection = request->connection;

	if (!is_valid(connection, message)) {
		ticket_refuse(&request->ticket, ERROR_CODE(INVALID_ARGUMENT),
			      "a resend needs a number, and a number needs a post or handle and a "
			      "client_id in the Hello; see vixd-protocol(7)");
		return true;
	}
	request->ticket.origin = (struct origin){connection->client_id, message->number};
	if (!message->resend) {
		if (connection->resends)
			resends_free(TAKE(connection->resends));
		return false;
	}

	const struct resend resend = resend_of(connection, message);

	return resends_answer(connection->resends, &resend, &request->ticket);
}

static void leave_orphans(struct request *request)
{
	if (request->is_orphan)
		LIST_REMOVE(request, link);
	request->is_orphan = false;
}

void numbered_note_reply(struct request *request, const Vix__Reply *reply)
{
	struct ticket *ticket = &request->ticket;

	if (reply->detail && reply->detail->existing)
		resends_note_join(ticket->service, ticket->origin, reply->id,
				  reply->detail->differs);
	ticket->origin.number = 0;
	leave_orphans(request);
}

void numbered_note_orphan(struct connections *connections, struct request *request)
{
	request->is_orphan = request->ticket.origin.number != 0;
	if (request->is_orphan)
		LIST_INSERT_HEAD(&connections->orphans, request, link);
}

void numbered_forget_orphans(struct connections *connections)
{
	while (!LIST_EMPTY(&connections->orphans))
		leave_orphans(LIST_FIRST(&connections->orphans));
}
