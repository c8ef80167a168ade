/*
 * The first request connects, and follows our Hello without waiting for the daemon's. Requests are
 * held for that Hello only where it decides something: whether the environment may be sent, and,
 * on a later connection, whether ids still mean the same jobs.
 *
 * A daemon of the first version would drop the fields that it does not know, but it refuses our
 * Hello, and then acts on nothing. So what is sent before the daemon's Hello is kept. After such a
 * refusal we connect again, offer the first version too, and send only what that version has.
 *
 * When a connection is lost, a request that resumes is held while we try to connect again, for as
 * long as the client's patience. Every other request ends, with what is known of its effect.
 */
#include "client/lib/session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "client/lib/client.h"
#include "client/lib/decode.h"
#include "client/lib/replies.h"
#include "proto/address.h"
#include "proto/bytes.h"
#include "proto/schema.h"

#define TICK (25 * MILLISECOND)

/* Why a connection ends. */
struct loss {
	enum vixc_code code;
	bool is_refusal;    /* the daemon has acted on nothing that came over it */
	bool is_old_daemon; /* which refused our version, and speaks the first */
	struct problem problem;
};

static void fail_to_transmit(struct vixc_future *future)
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

/* Whether it matters to the request that jobs may run as another user. */
static bool depends_on_user(const struct vixc_future *future)
{
	return future->traits & TRAIT_INHERITS || future->parcel;
}

static void adapt_to_other_user(const struct vixc_future *future, Vix__Command *command)
{
	if (future->traits & TRAIT_INHERITS)
		command->environment = bytes_of(NULL, 0);
	if (future->parcel)
		parcel_share_pipes(future->parcel);
}

static void transmit(struct vixc_future *future, Vix__Request *request)
{
	struct vixc_client *client = future->client;
	struct problem lack;

	if (client->version == FIRST_PROTOCOL_VERSION &&
	    !schema_covers(client->version, request, &lack)) {
		future_fail(future, VIXC_ERROR_VERSION, OLDER_DAEMON_FORMAT, lack.text);
		return;
	}

	uint32_t tag = tags_take(&client->tags, future);

	request->tag = tag;
	if (depends_on_user(future) && client->greeted && client->daemon.user_id != geteuid())
		adapt_to_other_user(future, request->post->command); /* of any verb */
	if (future->deadline && request->control->kind_case == VIX__CONTROL__KIND_WAIT)
		request->control->wait->timeout = MAX(future->deadline - clock_monotonic(), 1);
	future->offset = wire_position(&client->wire);
	if (!tag || !wire_append(&client->wire, &request->base, future->parcel)) {
		if (tag)
			tags_give_back(&client->tags, tag);
		fail_to_transmit(future);
		return;
	}
	if (client->greeted)
		parcel_release(TAKE(future->parcel));
	future_move(future, STAGE_SENT);
	future->tag = tag;
	future->frame_size = (uint32_t)(wire_position(&client->wire) - future->offset);
}

static bool may_transmit(const struct vixc_client *client, const struct vixc_future *future)
{
	/* The user's own socket has been checked: its daemon is no other user's. */
	return client->greeted ||
	       (wire_is_open(&client->wire) && !client->has_met && !client->may_be_old &&
		(!depends_on_user(future) || client->socket_kind == SOCKET_OF_USER));
}

static void transmit_held(struct vixc_client *client)
{
	FOR_EACH_FUTURE(future, &client->held) {
		if (!may_transmit(client, future))
			break;
		transmit(future, future->request);
	}
}

static bool is_patient(const struct vixc_client *client)
{
	return clock_monotonic() < client->give_up_at;
}

static bool resumes(const struct vixc_future *future)
{
	return future->traits & TRAIT_RESUMES && !future_is_discarded(future);
}

static void set_alarm(struct vixc_client *client)
{
	bool expecting = wire_is_open(&client->wire) || !TAILQ_EMPTY(&client->held);

	client->alarm = expecting && !client->greeted ? clock_monotonic() + TICK : 0;
}

static void give_up(struct vixc_future *future)
{
	future_fail(future, VIXC_ERROR_NO_DAEMON,
		    "vixd went away and did not come back to %s within %s; start it and ask again",
		    future->client->path, duration_format(future->client->patience).text);
}

static void end_unanswered(struct vixc_future *future, const struct loss *loss)
{
	const struct wire *wire = &future->client->wire;
	bool written =
		future->stage == STAGE_SENT && future->offset < frame_output_sent(&wire->output);

	if (future->traits & TRAIT_AWAITS_EXIT && future->traits & TRAIT_ANSWERED)
		future_end(future);
	else if (future->traits & TRAIT_CHANGES && written && !loss->is_refusal)
		future_fail(future, VIXC_ERROR_OUTCOME_UNKNOWN,
			    "%s, so the outcome is unknown; look at the list of jobs",
			    loss->problem.text);
	else
		future_fail(future, loss->code, "%s", loss->problem.text);
}

void session_forget(struct vixc_client *client)
{
	wire_close(&client->wire);
	tags_release(&client->tags);
	client->greeted = client->may_be_old = false;
	client->version = 0;
}

/* A child may hold a copy of the socket, so to close ours is not enough. */
static void hang_up(struct vixc_client *client)
{
	watch_forget_socket(client);
	if (wire_is_open(&client->wire))
		shutdown(client->wire.descriptor, SHUT_RDWR);
	session_forget(client);
}

/* Without `may_resume`, no future outlasts this. */
static void disconnect(struct vixc_client *client, const struct loss *loss, bool may_resume)
{
	if (!client->give_up_at)
		client->give_up_at = clock_add(clock_monotonic(), client->patience);
	FOR_EACH_FUTURE(future, &client->held)
		if (!may_resume || !resumes(future))
			end_unanswered(future, loss);
	FOR_EACH_FUTURE(future, &client->sent)
		if (may_resume && resumes(future))
			future_move(future, STAGE_HELD);
		else
			end_unanswered(future, loss);
	if (!is_patient(client))
		FOR_EACH_FUTURE(future, &client->held)
			give_up(future);
	hang_up(client);
	set_alarm(client);
}

static void lose(struct vixc_client *client, const struct loss *loss)
{
	disconnect(client, loss,
		   loss->code == VIXC_ERROR_DISCONNECTED || loss->code == VIXC_ERROR_STOPPED);
}

/* The job that this process is part of, if that belongs to the same daemon. */
static uint64_t enclosing_job(const char *path)
{
	const char *socket = address_from_environment();
	const char *text = secure_getenv("VIX_JOB_ID");
	struct problem ignored;
	uint64_t id;

	if (socket && text && strcmp(socket, path) == 0 &&
	    count_parse(text, 1, UINT64_MAX, &id, &ignored))
		return id;
	return 0;
}

static bool open_and_greet(struct vixc_client *client, struct problem *problem)
{
	Vix__Hello hello = VIX__HELLO__INIT;

	if (!client->path && !(client->path = address_user_socket(problem)))
		return false;
	if (!wire_dial(&client->wire, client->path, client->socket_kind == SOCKET_OF_USER, problem))
		return false;
	hello.version = client->may_be_old ? FIRST_PROTOCOL_VERSION : PROTOCOL_VERSION;
	hello.highest_version = PROTOCOL_VERSION;
	hello.software = bytes_of_text("libvixclient " PACKAGE_VERSION);
	hello.job_id = enclosing_job(client->path);
	if (!wire_append(&client->wire, &hello.base, NULL)) {
		wire_close(&client->wire);
		return problem_no_memory(problem);
	}
	client->greet_by = is_patient(client) ? client->give_up_at
					      : clock_add(clock_monotonic(), client->patience);
	return true;
}

static void fail_to_connect(struct vixc_future *future, const struct problem *problem)
{
	const struct vixc_client *client = future->client;
	const char *remedy = client->socket_kind == SOCKET_OF_SYSTEM ? "systemctl start vixd"
								     : "vixd --background";

	if (problem->number == ENOENT || problem->number == ECONNREFUSED)
		future_fail(future, VIXC_ERROR_NO_DAEMON,
			    "no vixd is listening on %s; start one with '%s'", client->path,
			    remedy);
	else if (problem->number == EACCES)
		future_fail(future, VIXC_ERROR_PERMISSION,
			    "%s; only the daemon's user and its allow-group may", problem->text);
	else if (problem->number == ENOMEM)
		future_fail_for_memory(future);
	else
		future_fail(future,
			    problem->number == EPERM ? VIXC_ERROR_PERMISSION : VIXC_ERROR_NO_DAEMON,
			    "%s", problem->text);
}

/* Every request waits out a full backlog, but only those that resume wait for a new daemon. */
static void connect_for_held(struct vixc_client *client)
{
	struct problem problem;

	if (open_and_greet(client, &problem)) {
		transmit_held(client);
		return;
	}

	bool is_busy = problem.number == EAGAIN;

	if (is_busy && !client->give_up_at)
		client->give_up_at = clock_add(clock_monotonic(), client->patience);

	bool patient = is_patient(client);

	FOR_EACH_FUTURE(future, &client->held) {
		bool waits = is_busy || (client->give_up_at && resumes(future));

		if (waits && !patient && !is_busy)
			give_up(future);
		else if (!waits || !patient)
			fail_to_connect(future, &problem);
	}
}

static void start_over_with_old_daemon(struct vixc_client *client)
{
	while (!TAILQ_EMPTY(&client->sent))
		future_hold_first(TAILQ_LAST(&client->sent, future_list));
	hang_up(client);
	client->may_be_old = true;
	connect_for_held(client);
	set_alarm(client);
}

static void describe_changed_store(const struct vixc_client *client, struct problem *problem)
{
	problem_set(problem,
		    "the vixd on %s now has another store, where ids mean other jobs; "
		    "start it with its earlier state directory",
		    client->path);
}

static bool accept_hello(struct vixc_client *client, const Vix__Hello *hello, struct loss *loss)
{
	loss->is_refusal = true;
	if (hello->error) {
		loss->code = decode_code(hello->error);
		loss->is_old_daemon = loss->code == VIXC_ERROR_VERSION &&
				      hello->version == FIRST_PROTOCOL_VERSION &&
				      !client->may_be_old;
		return problem_set(&loss->problem, "%.*s", BYTES_FORMAT(hello->error->message));
	}
	loss->is_refusal = false;
	if (hello->version < FIRST_PROTOCOL_VERSION || hello->version > PROTOCOL_VERSION) {
		loss->code = VIXC_ERROR_VERSION;
		return problem_set(&loss->problem,
				   "the daemon speaks protocol version %u and this program version "
				   "%d; upgrade the older one",
				   hello->version, PROTOCOL_VERSION);
	}
	if (client->has_met && hello->store_id != client->daemon.store_id) {
		client->store_changed = true;
		loss->code = VIXC_ERROR_STORE_CHANGED;
		describe_changed_store(client, &loss->problem);
		return false;
	}
	snprintf(client->software, sizeof(client->software), "%.*s", BYTES_FORMAT(hello->software));
	client->daemon = (struct vixc_daemon){client->software, client->path, hello->user_id,
					      hello->process_id, hello->store_id};
	client->greeted = client->has_met = true;
	client->version = hello->version;
	client->give_up_at = client->alarm = 0;
	FOR_EACH_FUTURE(future, &client->sent)
		parcel_release(TAKE(future->parcel));
	transmit_held(client);
	return true;
}

static bool reject_frame(struct vixc_client *client, struct loss *loss)
{
	loss->code = VIXC_ERROR_PROTOCOL;
	return problem_set(&loss->problem, "what came from %s is not vixd's protocol",
			   client->path);
}

static bool accept_reply(struct vixc_client *client, const Vix__Reply *reply, struct loss *loss)
{
	const Vix__Detail *detail = reply->detail;
	const struct tag *tag = tags_find(&client->tags, reply->tag);

	if (reply->tag == 0 && detail && detail->error) {
		loss->code = decode_code(detail->error);
		return problem_set(&loss->problem, "%.*s", BYTES_FORMAT(detail->error->message));
	}
	if (!tag)
		return reject_frame(client, loss);

	struct vixc_future *future = tag->future;
	bool is_last = !detail || !detail->more;

	if (is_last)
		tags_give_back(&client->tags, (uint32_t)reply->tag);
	if (future && is_last) {
		future->tag = 0;
		reply_conclude(future, reply);
	} else if (future) {
		reply_acknowledge(future, reply);
	}
	return true;
}

static bool accept_frame(struct vixc_client *client, const struct frame *frame, struct loss *loss)
{
	const ProtobufCMessageDescriptor *type =
		client->greeted ? &vix__reply__descriptor : &vix__hello__descriptor;

	arena_reset(&client->incoming);

	const void *message = protobuf_c_message_unpack(type, &client->incoming.allocator,
							frame->size, frame->data);

	if (!message && client->incoming.exhausted) {
		loss->code = VIXC_ERROR_NO_MEMORY;
		return problem_no_memory(&loss->problem);
	}
	if (!message)
		return reject_frame(client, loss);
	return client->greeted ? accept_reply(client, message, loss)
			       : accept_hello(client, message, loss);
}

static bool accept_frames(struct vixc_client *client, struct loss *loss)
{
	struct frame frame;
	enum frame_status status;

	while ((status = frame_input_next(&client->wire.input, &frame)) == FRAME_READY)
		if (!accept_frame(client, &frame, loss))
			return false;
	arena_reset(&client->incoming);
	return status == FRAME_INCOMPLETE || reject_frame(client, loss);
}

bool session_receive(struct vixc_client *client)
{
	struct loss loss;

	if (!wire_is_open(&client->wire))
		return false;
	loss.code = VIXC_ERROR_DISCONNECTED;
	loss.is_refusal = loss.is_old_daemon = false;

	enum wire_event event = wire_read(&client->wire, &loss.problem);

	client->read_count += event == WIRE_RECEIVED;
	if (event == WIRE_QUIET || (event == WIRE_RECEIVED && accept_frames(client, &loss)))
		return event != WIRE_QUIET;
	if (loss.is_old_daemon)
		start_over_with_old_daemon(client);
	else
		lose(client, &loss);
	return true;
}

void session_start(struct vixc_future *future, Vix__Request *request)
{
	struct vixc_client *client = future->client;
	bool goes_now = TAILQ_EMPTY(&client->held) && may_transmit(client, future);

	if (client->store_changed) {
		struct problem problem;

		describe_changed_store(client, &problem);
		future_fail(future, VIXC_ERROR_STORE_CHANGED, "%s", problem.text);
	} else if ((!goes_now || !client->greeted || future->traits & TRAIT_RESUMES) &&
		   !future_keep_request(future, request)) {
		future_fail_for_memory(future);
	} else if (goes_now) {
		transmit(future, request);
	} else {
		future_move(future, STAGE_HELD);
		if (!wire_is_open(&client->wire))
			connect_for_held(client);
		set_alarm(client);
	}
}

void session_start_over(struct vixc_future *future, Vix__Request *request)
{
	struct vixc_client *client = future->client;
	struct loss loss = {.code = VIXC_ERROR_DISCONNECTED};

	future->parcel = wire_take_parcel(&client->wire);
	future_move(future, STAGE_NEW);
	lose(client, &loss);
	session_start(future, request);
}

void session_continue(struct vixc_future *future)
{
	transmit(future, future->request);
}

void session_tick(struct vixc_client *client)
{
	int64_t now = client->alarm ? clock_monotonic() : 0;

	if (!client->alarm || now < client->alarm)
		return;
	if (wire_is_open(&client->wire) && now >= client->greet_by) {
		struct loss loss = {.code = VIXC_ERROR_NO_DAEMON};

		problem_set(&loss.problem, "the daemon on %s did not answer within %s",
			    client->path, duration_format(client->patience).text);
		lose(client, &loss);
	} else if (!wire_is_open(&client->wire) && !TAILQ_EMPTY(&client->held)) {
		connect_for_held(client);
	}
	set_alarm(client);
}

void session_close(struct vixc_client *client)
{
	struct loss loss = {.code = VIXC_ERROR_DISCONNECTED};

	problem_set(&loss.problem, "the client was closed");
	wire_flush(&client->wire);
	disconnect(client, &loss, false);
}
