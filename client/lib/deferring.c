#include "client/lib/deferring.h"

#include "base/units.h"
#include "client/lib/client.h"
#include "client/lib/sending.h"
#include "proto/bytes.h"

void deferring_begin(struct vixc_future *future)
{
	struct vixc_client *client = future->client;

	future_start_patience(future);
	future_move(future, STAGE_DEFERRED);
	if (!client->alarm)
		client->alarm = clock_after(TICK);
}

bool deferring_takes_refusal(struct vixc_future *future, const Vix__Error *error)
{
	struct vixc_client *client = future->client;

	if (!future->packed || !future_makes_job(future))
		return false;
	if (error->code == VIX__ERROR_CODE__ERROR_CODE_REJECTED && client->waits_for_daemon) {
		future->was_written = future->in_doubt = false;
	} else if (error->code == VIX__ERROR_CODE__ERROR_CODE_OUTCOME_UNKNOWN &&
		   !error->forgotten && future->number &&
		   client->version != FIRST_PROTOCOL_VERSION) {
		future->was_written = future->in_doubt = true;
		problem_set(&client->doubt, "%.*s", BYTES_FORMAT(error->message));
	} else {
		return false;
	}
	deferring_begin(future);
	return true;
}

bool deferring_would_overtake(const struct vixc_future *future, const Vix__Request *request)
{
	const struct vixc_client *client = future->client;

	if (TAILQ_EMPTY(&client->deferred) || !client->waits_for_daemon ||
	    !future_makes_job(future))
		return false;

	const Vix__Options *options = request->post->options; /* of any verb */

	return !options || !options->allow_after_stop;
}

static void take_metrics(void *context, const struct vixc_reply *reply)
{
	struct vixc_client *client = context;
	const struct vixc_metrics *metrics = reply->metrics;

	client->is_polling = false;
	if (reply->error.code != VIXC_OK || *metrics->storage_error)
		return;
	FOR_EACH_FUTURE(future, &client->deferred)
		if (metrics->phase == VIXC_PHASE_RUNNING || future->in_doubt)
			sending_repeat(future);
}

static void give_up(struct vixc_future *future)
{
	const struct vixc_client *client = future->client;

	if (future->in_doubt)
		future_fail(future, VIXC_ERROR_OUTCOME_UNKNOWN, "%s", client->doubt.text);
	else
		future_fail(future, VIXC_ERROR_REJECTED,
			    "vixd has accepted no job for %s; 'vixctl metrics' shows its phase",
			    duration_format(client->patience).text);
}

void deferring_tick(struct vixc_client *client, int64_t now)
{
	FOR_EACH_FUTURE(future, &client->deferred)
		if (now >= future->give_up_at)
			give_up(future);
	if (TAILQ_EMPTY(&client->deferred) || client->is_polling)
		return;
	client->is_polling = true;
	vixc_then(client_probe(client), take_metrics, client);
}
