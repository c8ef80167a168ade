/*
 * A request follows our first Hello without waiting for the daemon's. It is held for that only
 * where it decides something: whether the environment may be sent, and, on a later connection,
 * whether ids and numbers still mean the same jobs.
 */
#include "client/lib/sending.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "client/lib/client.h"
#include "proto/bytes.h"
#include "proto/schema.h"

/* Whether it matters to the request that jobs may run as another user. */
static bool depends_on_user(const struct vixc_future *future)
{
	return future->traits & TRAIT_INHERITS || future->parcel;
}

bool sending_may_begin(const struct vixc_future *future)
{
	const struct vixc_client *client = future->client;

	if (client->greeted)
		return true;
	/* The user's own socket has been checked: its daemon is no other user's. */
	return wire_is_open(&client->wire) && !client->has_met && !client->may_be_old &&
	       !future->was_written &&
	       (!depends_on_user(future) || client->socket_kind == SOCKET_OF_USER);
}

bool sending_may_repeat(const struct vixc_future *future)
{
	const struct vixc_client *client = future->client;

	/* Descriptors are kept only on request, since the caller may wait for a pipe to close. */
	return future->traits & (TRAIT_RESUMES | TRAIT_DURABLE) || client->waits_for_daemon ||
	       (!client->greeted && !future->parcel);
}

static void adapt_to_other_user(const struct vixc_future *future, Vix__Command *command)
{
	if (future->traits & TRAIT_INHERITS)
		command->environment = bytes_of(NULL, 0);
	if (future->parcel)
		parcel_share_pipes(future->parcel);
}

/* What lets a daemon tell that an earlier sending has had its effect. */
static void identify(struct vixc_future *future, Vix__Request *request, Vix__Resend *resend)
{
	struct vixc_client *client = future->client;

	if (!future->number)
		future->number = ++client->last_number;
	request->number = future->number;
	if (!future->was_written) {
		future->first_sent_at = clock_boottime();
		return;
	}
	vix__resend__init(resend);
	resend->age = client->greeted_at - future->first_sent_at;
	request->resend = resend;
}

/* False if the future has ended instead. */
static bool suits_old_daemon(struct vixc_future *future, const Vix__Request *request)
{
	struct problem lack;

	if (future->in_doubt)
		future_fail(future, VIXC_ERROR_VERSION,
			    "the vixd that came back is too old to say what became of the request");
	else if (!schema_covers(FIRST_PROTOCOL_VERSION, request, &lack))
		future_fail(future, VIXC_ERROR_VERSION, OLDER_DAEMON_FORMAT, lack.text);
	else
		return true;
	return false;
}

static void fail_to_append(struct vixc_future *future)
{
	if (errno == EMSGSIZE)
		future_fail(future, VIXC_ERROR_LIMIT, "the request is larger than %s; send less",
			    size_format(MAX_FRAME_SIZE).text);
	else if (errno == EMFILE)
		future_fail(future, VIXC_ERROR_LIMIT,
			    "%d requests are in flight already; wait for some",
			    MAX_REQUESTS_IN_FLIGHT);
	else
		future_fail_for_memory(future);
}

static void append(struct vixc_future *future, Vix__Request *request)
{
	struct vixc_client *client = future->client;
	const uint32_t tag = tags_take(&client->tags, future);

	request->tag = tag;
	future->offset = wire_position(&client->wire);
	if (!tag || !wire_append(&client->wire, &request->base, future->parcel)) {
		if (tag)
			tags_give_back(&client->tags, tag);
		fail_to_append(future);
		return;
	}
	future_move(future, STAGE_SENT);
	future->tag = tag;
	future->frame_size = (uint32_t)(wire_position(&client->wire) - future->offset);
	if ((future->packed || future->parcel) && !sending_may_repeat(future))
		future_drop_request(future);
}

void sending_begin(struct vixc_future *future, Vix__Request *request)
{
	const struct vixc_client *client = future->client;
	const bool is_old = client->version == FIRST_PROTOCOL_VERSION;
	Vix__Request complete = *request;
	Vix__Resend resend;

	if (is_old && !suits_old_daemon(future, request))
		return;
	if (future->traits & TRAIT_DURABLE && !is_old)
		identify(future, &complete, &resend);
	if (depends_on_user(future) && client->greeted && client->daemon.user_id != geteuid())
		adapt_to_other_user(future, request->post->command); /* of any verb */
	if (future->deadline && request->control->kind_case == VIX__CONTROL__KIND_WAIT)
		request->control->wait->timeout = MAX(future->deadline - clock_monotonic(), 1);
	append(future, &complete);
}

void sending_repeat(struct vixc_future *future)
{
	CLEANUP(arena_release) struct arena arena;

	arena_init(&arena, SIZE_MAX);

	Vix__Request *request = future_unpack_request(future, &arena);

	if (request)
		sending_begin(future, request);
	else
		future_fail_for_memory(future);
}

void sending_begin_held(struct vixc_client *client)
{
	FOR_EACH_FUTURE(future, &client->held) {
		if (!sending_may_begin(future))
			break;
		sending_repeat(future);
	}
}
