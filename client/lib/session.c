/*
 * A daemon of the first version would drop the fields that it does not know, but it refuses our
 * Hello, and then acts on nothing. So what is sent before the daemon's Hello is kept. After such a
 * refusal we connect again, offer the first version too, and send only what that version has.
 */
#include "client/lib/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "base/units.h"
#include "client/lib/client.h"
#include "client/lib/decode.h"
#include "client/lib/deferring.h"
#include "client/lib/holding.h"
#include "client/lib/replies.h"
#include "client/lib/sending.h"
#include "proto/address.h"
#include "proto/bytes.h"
#include "proto/schema.h"

/* ---- Connecting and disconnecting ---- */

static void set_alarm(struct vixc_client *client)
{
	const bool expecting = client->greeted
				       ? !TAILQ_EMPTY(&client->deferred)
				       : wire_is_open(&client->wire) || !TAILQ_EMPTY(&client->held);

	client->alarm = expecting ? clock_after(TICK) : 0;
}

void session_forget(struct vixc_client *client)
{
	wire_close(&client->wire);
	tags_release(&client->tags);
	client->greeted = client->may_be_old = client->said_farewell = false;
	client->version = 0;
}

static void disconnect(struct vixc_client *client, const struct loss *loss)
{
	holding_note_loss(client, loss);
	watch_forget_socket(client);
	/* A child may hold a copy of the socket, so to close ours is not enough. */
	if (wire_is_open(&client->wire))
		shutdown(client->wire.descriptor, SHUT_RDWR);
	session_forget(client);
	set_alarm(client);
}

/* The job or worker that this process is part of, if that belongs to the same daemon. */
static uint64_t enclosing(const char *variable, const char *path)
{
	const char *socket = address_from_environment();
	const char *text = secure_getenv(variable);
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
	if (!client->id && getrandom(&client->id, sizeof(client->id), 0) < 0)
		return problem_system(problem, "cannot draw a random name for the client");
	if (!wire_dial(&client->wire, client->path, client->socket_kind == SOCKET_OF_USER, problem))
		return false;
	hello.version = client->may_be_old ? FIRST_PROTOCOL_VERSION : PROTOCOL_VERSION;
	hello.highest_version = PROTOCOL_VERSION;
	hello.software = bytes_of_text("libvixclient " PACKAGE_VERSION);
	hello.client_id = client->id;
	hello.job_id = enclosing("VIX_JOB_ID", client->path);
	hello.worker_id = enclosing("VIX_WORKER_ID", client->path);
	if (!wire_append(&client->wire, &hello.base, NULL)) {
		wire_close(&client->wire);
		return problem_no_memory(problem);
	}
	client->greet_by = clock_after(client->patience);
	return true;
}

static void connect_for_held(struct vixc_client *client)
{
	struct problem problem;

	if (open_and_greet(client, &problem))
		sending_begin_held(client);
	else
		FOR_EACH_FUTURE(future, &client->held)
			holding_note_absence(future, &problem);
	set_alarm(client);
}

/* ---- Frames from the daemon ---- */

static void describe_changed_store(const struct vixc_client *client, struct problem *problem)
{
	problem_set(problem,
		    "the vixd on %s now has another store, where ids mean other jobs; "
		    "start it with its earlier state directory",
		    client->path);
}

static bool note_refusal(const struct vixc_client *client, const Vix__Hello *hello,
			 struct loss *loss)
{
	loss->code = decode_code(hello->error);
	if (loss->code == VIXC_ERROR_VERSION && hello->version == FIRST_PROTOCOL_VERSION &&
	    !client->may_be_old) {
		loss->kind = LOSS_OLD_DAEMON;
		return problem_set(&loss->problem, OLDER_DAEMON_FORMAT,
				   "its version of the protocol");
	}
	loss->kind = loss->code == VIXC_ERROR_STOPPED ? LOSS_EXIT : LOSS_REFUSAL;
	return problem_set(&loss->problem, "%.*s", BYTES_FORMAT(hello->error->message));
}

static bool accept_hello(struct vixc_client *client, const Vix__Hello *hello, struct loss *loss)
{
	if (hello->error)
		return note_refusal(client, hello, loss);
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
	client->greeted_at = clock_boottime();
	FOR_EACH_FUTURE(future, &client->sent)
		if (!sending_may_repeat(future))
			future_drop_request(future);
	sending_begin_held(client);
	return true;
}

static bool reject_frame(struct vixc_client *client, struct loss *loss)
{
	loss->code = VIXC_ERROR_PROTOCOL;
	return problem_set(&loss->problem, "what came from %s is not vixd's protocol",
			   client->path);
}

/* After a farewell we read on, since only the end of the connection shows that it has gone. */
static bool accept_last_word(struct vixc_client *client, const Vix__Error *error, struct loss *loss)
{
	loss->code = decode_code(error);
	client->said_farewell = loss->code == VIXC_ERROR_STOPPED;
	/* Our caller left a frame half written for too long, or the daemon had no room for one. */
	if (loss->code == VIXC_ERROR_PROTOCOL || loss->code == VIXC_ERROR_NO_MEMORY)
		loss->kind = LOSS_ABRUPT;
	problem_set(&loss->problem, "%.*s", BYTES_FORMAT(error->message));
	return client->said_farewell;
}

static bool accept_reply(struct vixc_client *client, const Vix__Reply *reply, struct loss *loss)
{
	const Vix__Detail *detail = reply->detail;
	const struct tag *tag = tags_find(&client->tags, reply->tag);

	if (reply->tag == 0 && detail && detail->error)
		return accept_last_word(client, detail->error, loss);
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

	const enum wire_event event = wire_read(&client->wire, &loss.problem);

	if (event == WIRE_QUIET)
		return false;
	if (event == WIRE_ENDED) {
		loss.code = VIXC_ERROR_DISCONNECTED;
		loss.kind = client->said_farewell ? LOSS_EXIT : LOSS_ABRUPT;
		disconnect(client, &loss);
		return true;
	}
	client->read_count++;
	loss.kind = LOSS_FINAL;
	if (accept_frames(client, &loss))
		return true;
	disconnect(client, &loss);
	if (loss.kind == LOSS_OLD_DAEMON) {
		client->may_be_old = true;
		connect_for_held(client);
	}
	return true;
}

/* ---- Requests and time ---- */

static void hold_and_connect(struct vixc_future *future)
{
	struct vixc_client *client = future->client;
	struct problem problem;

	holding_begin(future);
	if (wire_is_open(&client->wire))
		return;
	if (open_and_greet(client, &problem))
		sending_begin_held(client);
	else
		holding_note_absence(future, &problem);
	if (!client->alarm)
		set_alarm(client);
}

void session_start(struct vixc_future *future, Vix__Request *request)
{
	struct vixc_client *client = future->client;
	const bool defers = deferring_would_overtake(future, request);
	const bool goes_now = !defers && TAILQ_EMPTY(&client->held) && sending_may_begin(future);

	if (client->store_changed) {
		struct problem problem;

		describe_changed_store(client, &problem);
		future_fail(future, VIXC_ERROR_STORE_CHANGED, "%s", problem.text);
	} else if ((!goes_now || sending_may_repeat(future)) &&
		   !future_keep_request(future, request)) {
		future_fail_for_memory(future);
	} else if (goes_now) {
		sending_begin(future, request);
	} else if (defers) {
		deferring_begin(future);
	} else {
		hold_and_connect(future);
	}
}

void session_start_over(struct vixc_future *future, Vix__Request *request)
{
	struct vixc_client *client = future->client;

	future_drop_request(future);
	future->parcel = wire_take_parcel(&client->wire);
	future_move(future, STAGE_NEW);
	disconnect(client, &(struct loss){.code = VIXC_ERROR_DISCONNECTED, .kind = LOSS_ABRUPT});
	session_start(future, request);
}

void session_tick(struct vixc_client *client)
{
	int64_t now = client->alarm ? clock_monotonic() : 0;

	if (!client->alarm || now < client->alarm)
		return;
	if (client->greeted) {
		deferring_tick(client, now);
	} else if (wire_is_open(&client->wire) && now >= client->greet_by) {
		struct loss loss = {.code = VIXC_ERROR_NO_DAEMON, .kind = LOSS_FINAL};

		problem_set(&loss.problem, "the daemon on %s did not answer within %s",
			    client->path, duration_format(client->patience).text);
		disconnect(client, &loss);
	} else if (!wire_is_open(&client->wire) && !TAILQ_EMPTY(&client->held)) {
		connect_for_held(client);
	}
	set_alarm(client);
}

void session_close(struct vixc_client *client)
{
	struct loss loss = {.code = VIXC_ERROR_DISCONNECTED, .kind = LOSS_FINAL};

	problem_set(&loss.problem, "the client was closed");
	wire_flush(&client->wire);
	disconnect(client, &loss);
}
