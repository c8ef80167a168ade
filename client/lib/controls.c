/* The requests that make no job and take no filter. */
#include "client/lib/controls.h"

#include "client/lib/client.h"
#include "proto/bytes.h"

struct vixc_future *send_control(struct vixc_client *client, unsigned traits,
				 Vix__Control__KindCase kind, void *message)
{
	Vix__Request request = VIX__REQUEST__INIT;
	Vix__Control control = VIX__CONTROL__INIT;

	control.kind_case = kind;
	control.wait = message; /* one union holds it for every kind */
	request.kind_case = VIX__REQUEST__KIND_CONTROL;
	request.control = &control;

	struct vixc_future *future =
		kind == VIX__CONTROL__KIND_WAIT && control.wait->timeout > 0
			? client_begin_timed(client, traits, control.wait->timeout)
			: client_begin(client, traits);

	return future->stage == STAGE_NEW ? client_send(future, &request) : future;
}

static struct vixc_future *send_empty(struct vixc_client *client, unsigned traits,
				      Vix__Control__KindCase kind)
{
	Vix__Empty empty = VIX__EMPTY__INIT;

	return send_control(client, traits, kind, &empty);
}

static struct vixc_future *send_wait(struct vixc_client *client, const uint64_t *ids, size_t count,
				     bool idle, int64_t timeout)
{
	Vix__Wait wait = VIX__WAIT__INIT;

	wait.ids = (uint64_t *)ids;
	wait.n_ids = count;
	wait.idle = idle;
	wait.timeout = timeout == VIXC_FOREVER ? 0 : timeout;
	return send_control(client, TRAIT_RESUMES | (idle ? 0 : WANTS_OUTCOME | WANTS_STATUS),
			    VIX__CONTROL__KIND_WAIT, &wait);
}

struct vixc_future *vixc_wait(struct vixc_client *client, const uint64_t *ids, size_t count,
			      int64_t timeout)
{
	return send_wait(client, ids, count, false, timeout);
}

struct vixc_future *vixc_wait_idle(struct vixc_client *client, int64_t timeout)
{
	return send_wait(client, NULL, 0, true, timeout);
}

struct vixc_future *vixc_result(struct vixc_client *client, uint64_t id)
{
	Vix__Result result = VIX__RESULT__INIT;

	result.id = id;
	return send_control(client, TRAIT_RESUMES | WANTS_OUTCOME, VIX__CONTROL__KIND_RESULT,
			    &result);
}

struct vixc_future *vixc_logs(struct vixc_client *client, const struct vixc_log_query *query)
{
	Vix__Logs logs = VIX__LOGS__INIT;

	logs.id = query->id;
	logs.attempt = query->attempt;
	logs.follow = query->follow;
	logs.start_case = query->tail ? VIX__LOGS__START_TAIL : VIX__LOGS__START__NOT_SET;
	logs.tail = query->lines;
	return send_control(client,
			    TRAIT_RESUMES | WANTS_OUTPUT | WANTS_STATUS |
				    (query->direct ? TRAIT_READS_FILE : 0),
			    VIX__CONTROL__KIND_LOGS, &logs);
}

struct vixc_future *vixc_cancel(struct vixc_client *client, const uint64_t *ids, size_t count,
				bool force)
{
	Vix__Cancel cancel = VIX__CANCEL__INIT;

	cancel.ids = (uint64_t *)ids;
	cancel.n_ids = count;
	cancel.force = force;
	return send_control(client, TRAIT_CHANGES | WANTS_TALLY, VIX__CONTROL__KIND_CANCEL,
			    &cancel);
}

static struct vixc_future *send_retry(struct vixc_client *client, const uint64_t *ids, size_t count,
				      bool failed)
{
	Vix__Retry retry = VIX__RETRY__INIT;

	retry.ids = (uint64_t *)ids;
	retry.n_ids = count;
	retry.failed = failed;
	return send_control(client, TRAIT_CHANGES | WANTS_TALLY, VIX__CONTROL__KIND_RETRY, &retry);
}

struct vixc_future *vixc_retry(struct vixc_client *client, const uint64_t *ids, size_t count)
{
	return send_retry(client, ids, count, false);
}

struct vixc_future *vixc_retry_failed(struct vixc_client *client)
{
	return send_retry(client, NULL, 0, true);
}

static struct vixc_future *send_forget(struct vixc_client *client, const uint64_t *ids,
				       size_t count, bool finished)
{
	Vix__Forget forget = VIX__FORGET__INIT;

	forget.ids = (uint64_t *)ids;
	forget.n_ids = count;
	forget.finished = finished;
	return send_control(client, TRAIT_CHANGES | WANTS_TALLY, VIX__CONTROL__KIND_FORGET,
			    &forget);
}

struct vixc_future *vixc_forget(struct vixc_client *client, const uint64_t *ids, size_t count)
{
	return send_forget(client, ids, count, false);
}

struct vixc_future *vixc_forget_finished(struct vixc_client *client)
{
	return send_forget(client, NULL, 0, true);
}

struct vixc_future *vixc_clear(struct vixc_client *client, const char *queue, bool waiting)
{
	Vix__Clear clear = VIX__CLEAR__INIT;

	clear.queue = bytes_of_text(queue);
	clear.waiting = waiting;
	return send_control(client, TRAIT_CHANGES | WANTS_TALLY, VIX__CONTROL__KIND_CLEAR, &clear);
}

struct vixc_future *vixc_show(struct vixc_client *client, uint64_t id)
{
	Vix__Show show = VIX__SHOW__INIT;

	show.id = id;
	return send_control(client, WANTS_STATUS, VIX__CONTROL__KIND_SHOW, &show);
}

struct vixc_future *vixc_get_payload(struct vixc_client *client, uint64_t id)
{
	Vix__Result payload = VIX__RESULT__INIT;

	payload.id = id;
	return send_control(client, WANTS_ID, VIX__CONTROL__KIND_PAYLOAD, &payload);
}

struct vixc_future *vixc_get_queues(struct vixc_client *client)
{
	return send_empty(client, WANTS_QUEUES, VIX__CONTROL__KIND_QUEUES);
}

struct vixc_future *vixc_get_handlers(struct vixc_client *client)
{
	return send_empty(client, WANTS_HANDLERS, VIX__CONTROL__KIND_HANDLERS);
}

struct vixc_future *vixc_get_metrics(struct vixc_client *client)
{
	return send_empty(client, WANTS_METRICS, VIX__CONTROL__KIND_METRICS);
}

/* The facts are in the daemon's Hello. Any reply shows that they still hold. */
struct vixc_future *vixc_get_daemon(struct vixc_client *client)
{
	return send_empty(client, WANTS_DAEMON, VIX__CONTROL__KIND_HANDLERS);
}

static struct vixc_future *change_queue(struct vixc_client *client, const char *queue,
					Vix__ChangeQueue *change)
{
	change->name = bytes_of_text(queue);
	return send_control(client, TRAIT_CHANGES | WANTS_QUEUES, VIX__CONTROL__KIND_CHANGE_QUEUE,
			    change);
}

struct vixc_future *vixc_set_slots(struct vixc_client *client, const char *queue, uint32_t slots)
{
	Vix__ChangeQueue change = VIX__CHANGE_QUEUE__INIT;

	change.change_case = VIX__CHANGE_QUEUE__CHANGE_SLOTS;
	change.slots = slots;
	return change_queue(client, queue, &change);
}

struct vixc_future *vixc_set_rate(struct vixc_client *client, const char *queue, int64_t interval)
{
	Vix__ChangeQueue change = VIX__CHANGE_QUEUE__INIT;

	change.change_case = VIX__CHANGE_QUEUE__CHANGE_START_INTERVAL;
	change.start_interval = interval;
	return change_queue(client, queue, &change);
}

struct vixc_future *vixc_set_paused(struct vixc_client *client, const char *queue, bool paused)
{
	Vix__ChangeQueue change = VIX__CHANGE_QUEUE__INIT;

	change.change_case = VIX__CHANGE_QUEUE__CHANGE_PAUSED;
	change.paused = paused;
	return change_queue(client, queue, &change);
}

struct vixc_future *vixc_remove_queue(struct vixc_client *client, const char *queue)
{
	Vix__ChangeQueue change = VIX__CHANGE_QUEUE__INIT;
	Vix__Empty empty = VIX__EMPTY__INIT;

	change.change_case = VIX__CHANGE_QUEUE__CHANGE_REMOVE;
	change.remove = &empty;
	return change_queue(client, queue, &change);
}

static struct vixc_future *send_stop(struct vixc_client *client, Vix__Control__KindCase kind,
				     const struct vixc_drain *drain)
{
	Vix__Stop stop = VIX__STOP__INIT;

	if (drain) {
		stop.policy = (Vix__Policy)drain->policy;
		stop.bound_case =
			drain->has_timeout ? VIX__STOP__BOUND_TIMEOUT : VIX__STOP__BOUND__NOT_SET;
		stop.timeout = drain->timeout;
		stop.no_wait = drain->no_wait;
	}

	bool awaits_exit = kind == VIX__CONTROL__KIND_SHUTDOWN && !stop.no_wait;

	return send_control(client, TRAIT_CHANGES | (awaits_exit ? TRAIT_AWAITS_EXIT : 0), kind,
			    &stop);
}

struct vixc_future *vixc_shutdown(struct vixc_client *client, const struct vixc_drain *drain)
{
	return send_stop(client, VIX__CONTROL__KIND_SHUTDOWN, drain);
}

struct vixc_future *vixc_stop(struct vixc_client *client, const struct vixc_drain *drain)
{
	return send_stop(client, VIX__CONTROL__KIND_STOP, drain);
}

struct vixc_future *vixc_start(struct vixc_client *client)
{
	return send_empty(client, TRAIT_CHANGES, VIX__CONTROL__KIND_START);
}

struct vixc_future *vixc_reload(struct vixc_client *client, const char *worker)
{
	Vix__Reload reload = VIX__RELOAD__INIT;

	reload.worker = bytes_of_text(worker);
	return send_control(client, TRAIT_CHANGES, VIX__CONTROL__KIND_RELOAD, &reload);
}
