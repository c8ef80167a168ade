#include "client/lib/holding.h"

#include <errno.h>

#include "base/units.h"
#include "client/lib/client.h"

static bool resumes(const struct vixc_future *future)
{
	return future->traits & TRAIT_RESUMES && !future_is_discarded(future);
}

void holding_begin(struct vixc_future *future)
{
	if (future->client->waits_for_daemon)
		future_start_patience(future);
	else if (resumes(future))
		future->give_up_at = future->client->give_up_at;
	future_move(future, STAGE_HELD);
}

/* ---- Giving up ---- */

static void fail_for_exit(struct vixc_future *future)
{
	future_fail(future, VIXC_ERROR_REJECTED,
		    "vixd has shut down without taking the job; start it and ask again");
}

static void give_up(struct vixc_future *future)
{
	future_fail(future, VIXC_ERROR_NO_DAEMON,
		    "vixd went away and did not come back to %s within %s; start it and ask again",
		    future->client->path, duration_format(future->client->patience).text);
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

void holding_note_absence(struct vixc_future *future, const struct problem *failure_to_connect)
{
	const bool is_busy = failure_to_connect->number == EAGAIN;

	/* Every request waits out a full backlog. */
	if (is_busy)
		future_start_patience(future);
	if (clock_monotonic() < future->give_up_at)
		return;
	if (future->give_up_at && future->client->give_up_at && !is_busy)
		give_up(future);
	else if (future->met_exit)
		fail_for_exit(future);
	else
		fail_to_connect(future, failure_to_connect);
}

/* ---- Losing a connection ---- */

/* A daemon acts only on a whole frame. */
static void note_doubt(struct vixc_future *future, const struct loss *loss)
{
	const struct vixc_client *client = future->client;

	if (future->stage != STAGE_SENT || !(future->traits & TRAIT_CHANGES) ||
	    (loss->kind != LOSS_ABRUPT && loss->kind != LOSS_FINAL) ||
	    future->offset + future->frame_size > frame_output_sent(&client->wire.output))
		return;
	future->was_written = true;
	/* A daemon acts only after its Hello. But if we hang up first, it may still do both. */
	future->in_doubt |=
		client->greeted || loss->kind == LOSS_FINAL || loss->problem.number != 0;
}

static bool outlasts(const struct vixc_future *future, const struct loss *loss)
{
	const struct vixc_client *client = future->client;

	if (!future->packed || loss->kind == LOSS_FINAL)
		return false;
	if (loss->kind == LOSS_OLD_DAEMON)
		return true;
	if (loss->kind == LOSS_REFUSAL)
		return future->in_doubt;
	if (loss->code == VIXC_ERROR_NO_MEMORY && !future->in_doubt && !resumes(future))
		return false;
	if (future->met_exit && loss->kind == LOSS_EXIT && !future->give_up_at)
		return false;
	if (future->traits & TRAIT_DURABLE)
		return !future->in_doubt || client->version != FIRST_PROTOCOL_VERSION;
	if (future->traits & TRAIT_RESUMES)
		return resumes(future);
	return client->waits_for_daemon && !future->was_written &&
	       !(future->traits & TRAIT_ANSWERED);
}

static void end_unanswered(struct vixc_future *future, const struct loss *loss)
{
	if (future->traits & TRAIT_AWAITS_EXIT && future->traits & TRAIT_ANSWERED)
		future_end(future);
	else if (loss->kind == LOSS_EXIT && future_makes_job(future))
		fail_for_exit(future);
	else
		future_fail(future, loss->code, "%s", loss->problem.text);
}

static void set_patience(struct vixc_future *future, const struct loss *loss)
{
	const struct vixc_client *client = future->client;

	if (future->traits & TRAIT_RESUMES)
		future->give_up_at = MAX(future->give_up_at, client->give_up_at);
	else if (loss->kind == LOSS_EXIT && !client->waits_for_daemon)
		future->met_exit = true; /* perhaps long ago, so we look once for a successor */
	else
		future_start_patience(future);
}

static void end_patience(struct vixc_future *future, const struct loss *loss)
{
	if (loss->code == VIXC_ERROR_NO_MEMORY) /* the daemon is there */
		end_unanswered(future, loss);
	else
		give_up(future);
}

/* The next daemon gets the requests in the order in which they were made. */
static void hold_in_order(struct vixc_client *client)
{
	for (;;) {
		struct vixc_future *sent = TAILQ_LAST(&client->sent, future_list);
		struct vixc_future *deferred = TAILQ_LAST(&client->deferred, future_list);

		if (!sent && !deferred)
			return;
		future_hold_first(
			!deferred || (sent && sent->serial > deferred->serial) ? sent : deferred);
	}
}

void holding_note_loss(struct vixc_client *client, const struct loss *loss)
{
	const bool is_absent = loss->kind != LOSS_OLD_DAEMON;

	if (is_absent && !client->give_up_at)
		client->give_up_at = clock_after(client->patience);

	const int64_t now = clock_monotonic();

	FOR_EACH_UNANSWERED(future, client) {
		note_doubt(future, loss);
		if (!outlasts(future, loss)) {
			end_unanswered(future, loss);
		} else if (is_absent) {
			set_patience(future, loss);
			if (future->give_up_at && now >= future->give_up_at)
				end_patience(future, loss);
		}
	}
	hold_in_order(client);
}
