#include "client/lib/timeouts.h"

#include "base/units.h"
#include "client/lib/client.h"

/* The daemon's answer may be an outcome, so it is given the time to come first. */
#define GRACE (100 * MILLISECOND)
#define LEAST_TIME_TO_ANSWER SECOND

/* Between checks, each of which visits every request. */
#define LEAST_INTERVAL (100 * MILLISECOND)

enum {
	/* With more than this unanswered, even a healthy daemon may stop reading. */
	ALWAYS_READ_SIZE = 32 << 20
};

static void note_due(struct vixc_client *client, int64_t time)
{
	if (!client->timeouts_due_at || time < client->timeouts_due_at)
		client->timeouts_due_at = time;
}

static void check_after(struct vixc_future *future, int64_t timeout)
{
	future->check_at = clock_after(MAX(clock_add(timeout, GRACE), LEAST_TIME_TO_ANSWER));
	note_due(future->client, future->check_at);
}

void timeout_start_wait(struct vixc_future *future, int64_t timeout)
{
	future->deadline = clock_after(timeout);
	check_after(future, timeout);
}

static int64_t timeout_of_job(const Vix__Options *options)
{
	const int64_t timeout = options->timeout > 0 ? options->timeout : FOREVER;

	return options->deadline > 0 ? MIN(options->deadline - clock_wall(), timeout) : timeout;
}

static int64_t timeout_of(const Vix__Request *request)
{
	const Vix__Control *control = request->control;

	if (request->kind_case == VIX__REQUEST__KIND_SUBMIT && request->submit->options)
		return timeout_of_job(request->submit->options);
	if (request->kind_case == VIX__REQUEST__KIND_CONTROL &&
	    (control->kind_case == VIX__CONTROL__KIND_STOP ||
	     control->kind_case == VIX__CONTROL__KIND_SHUTDOWN) &&
	    control->stop->bound_case) /* one union holds it for both */
		return control->stop->timeout;
	return FOREVER;
}

void timeout_start_work(struct vixc_future *future, const Vix__Request *request)
{
	const int64_t timeout = timeout_of(request);

	if (timeout != FOREVER)
		check_after(future, timeout);
}

void timeout_expire(struct vixc_future *future)
{
	future_fail(future, VIXC_ERROR_TIMED_OUT, "the wait timed out while vixd was %s",
		    wire_is_open(&future->client->wire) ? "not answering" : "away");
}

static bool reads_probes(const struct vixc_client *client)
{
	const struct vixc_future *future;
	uint64_t size = 0;

	TAILQ_FOREACH(future, &client->sent, link)
		size += future->frame_size;
	return size < ALWAYS_READ_SIZE;
}

static void give_up(struct vixc_future *future)
{
	future_fail(future, VIXC_ERROR_OUTCOME_UNKNOWN,
		    "the timeout has passed and vixd has not answered for %s, so the outcome is "
		    "unknown; see whether it is stopped",
		    duration_format(future->client->patience).text);
}

void timeouts_check(struct vixc_client *client, int64_t now)
{
	const bool can_probe = client->greeted && reads_probes(client);
	bool wants_probe = false;

	client->timeouts_due_at = 0;
	FOR_EACH_UNANSWERED(future, client) {
		const bool is_probed = can_probe && future->stage == STAGE_SENT;

		if (!future->check_at)
			continue;
		if (now < future->check_at) {
			note_due(client, MAX(future->check_at, now + LEAST_INTERVAL));
		} else if (future->deadline) {
			timeout_expire(future);
		} else if (is_probed && future->reads_at_probe == client->read_count) {
			give_up(future);
		} else {
			wants_probe |= is_probed;
			future->reads_at_probe = is_probed ? client->read_count : 0;
			future->check_at = clock_add(now, client->patience);
			note_due(client, future->check_at);
		}
	}
	if (wants_probe)
		vixc_discard(client_probe(client));
}
