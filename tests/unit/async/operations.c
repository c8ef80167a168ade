/* What holds for every kind of operation. Each test here runs once for each kind. */
#include "support.h"

static char bytes[4 << 20];
static struct vix_address found;

static enum vix_error begin_sleep(struct vix_op *op, struct vix_token *token)
{
	return vix_sleep(context, op, HOUR, token, note);
}

static enum vix_error begin_sleep_until(struct vix_op *op, struct vix_token *token)
{
	return vix_sleep_until(context, op, clock_wall() + HOUR, token, note);
}

static enum vix_error begin_signal_wait(struct vix_op *op, struct vix_token *token)
{
	return vix_signal_wait(context, op, 0, token, note);
}

static struct vix_socket *listener, *stream, *udp;

static enum vix_error begin_accept(struct vix_op *op, struct vix_token *token)
{
	return vix_accept(listener, op, token, note);
}

static enum vix_error begin_read(struct vix_op *op, struct vix_token *token)
{
	return vix_read(stream, op, bytes, 1, NULL, token, note);
}

static enum vix_error begin_write(struct vix_op *op, struct vix_token *token)
{
	return vix_write(stream, op, bytes, sizeof bytes, NULL, token, note);
}

static enum vix_error begin_receive(struct vix_op *op, struct vix_token *token)
{
	return vix_receive_from(udp, op, bytes, 1, NULL, token, note);
}

static enum vix_error begin_wait_readable(struct vix_op *op, struct vix_token *token)
{
	return vix_wait_readable(stream, op, token, note);
}

static enum vix_error begin_wait_hangup(struct vix_op *op, struct vix_token *token)
{
	return vix_wait_hangup(stream, op, token, note);
}

static enum vix_error begin_resolve(struct vix_op *op, struct vix_token *token)
{
	return vix_resolve(context, op, "silent.test", 80, &found, 1, token, note);
}

/* None of these ends by itself. */
static const struct {
	enum vix_error (*begin)(struct vix_op *op, struct vix_token *token);
	enum vix_service service;
	struct vix_socket **socket;
} kinds[] = {
	{begin_accept, VIX_SERVICE_NETWORK, &listener},
	{begin_read, VIX_SERVICE_NETWORK, &stream},
	{begin_write, VIX_SERVICE_NETWORK, &stream},
	{begin_receive, VIX_SERVICE_NETWORK, &udp},
	{begin_wait_readable, VIX_SERVICE_NETWORK, &stream},
	{begin_wait_hangup, VIX_SERVICE_NETWORK, &stream},
	{begin_resolve, VIX_SERVICE_NETWORK},
	{begin_signal_wait, VIX_SERVICE_SIGNALS},
	{begin_sleep, VIX_SERVICE_TIMERS},
	{begin_sleep_until, VIX_SERVICE_TIMERS},
};

#define EACH_KIND .rounds = ARRAY_LENGTH(kinds)
#define EACH_KIND_WITH_A_SOCKET .rounds = 6

static struct vix_op op;
static struct vix_token token;

static void start(int kind)
{
	listener = make_listener(loopback());
	stream = make_pair().near;
	udp = make_udp();
	make_name_server();
	OK(kinds[kind].begin(&op, &token));
}

static void ends_once_and_later(enum vix_error expected)
{
	ck_assert_int_eq(times_noted(&op), 0);
	ENDS(&op, expected);
	take_turns();
	ck_assert_int_eq(times_noted(&op), 0);
}

TEST(a_struct_that_is_lent_is_refused_and_its_operation_goes_on, EACH_KIND)
{
	start(_i);
	FAILS(kinds[_i].begin(&op, NULL), BUSY);
	FAILS(vix_read(make_pair().near, &op, bytes, 1, NULL, NULL, note), BUSY);
	take_turns();
	ck_assert(vix_op_is_pending(&op));
	vix_op_cancel(&op);
	vix_op_cancel(&op);
	ends_once_and_later(VIX_ERROR_CANCELLED);
	vix_op_cancel(&op);
}

static void *cancel_token(void *argument)
{
	vix_token_cancel(argument);
	return NULL;
}

TEST(a_token_cancelled_on_another_thread_ends_an_operation_as_cancelled, EACH_KIND)
{
	pthread_t thread;

	start(_i);
	pthread_create(&thread, NULL, cancel_token, &token);
	ends_once_and_later(VIX_ERROR_CANCELLED);
	pthread_join(thread, NULL);
}

TEST(a_token_that_is_cancelled_already_ends_an_operation_untried, EACH_KIND)
{
	vix_token_cancel(&token);
	start(_i);
	ends_once_and_later(VIX_ERROR_CANCELLED);
	ck_assert_uint_eq(op.result.size, 0);
}

TEST(a_tokens_deadline_ends_an_operation_as_timed_out, EACH_KIND)
{
	vix_token_set_deadline(&token, vix_now() + 10 * MILLISECOND);
	start(_i);
	ends_once_and_later(VIX_ERROR_TIMED_OUT);
}

TEST(a_stopped_service_ends_its_operations_as_stopped_whatever_follows, EACH_KIND)
{
	start(_i);
	vix_context_stop_service(context, kinds[_i].service);
	vix_context_stop_service(context, kinds[_i].service);
	vix_op_cancel(&op);
	vix_token_cancel(&token);
	ends_once_and_later(VIX_ERROR_STOPPED);
	FAILS(kinds[_i].begin(&op, NULL), STOPPED);
}

TEST(a_cancelled_operation_stays_cancelled_through_a_shutdown, EACH_KIND)
{
	start(_i);
	vix_token_cancel(&token);
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	ENDS(&op, VIX_ERROR_CANCELLED);
	FAILS(kinds[_i].begin(&op, NULL), STOPPED);
}

TEST(stopping_the_other_services_leaves_an_operation_alone, EACH_KIND)
{
	start(_i);
	for (enum vix_service other = VIX_SERVICE_NETWORK; other <= VIX_SERVICE_CPU; other++)
		if (other != kinds[_i].service)
			vix_context_stop_service(context, other);
	take_turns();
	ck_assert(vix_op_is_pending(&op));
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	ENDS(&op, VIX_ERROR_STOPPED);
}

TEST(closing_a_socket_ends_its_operations_as_closed, EACH_KIND_WITH_A_SOCKET)
{
	start(_i);
	vix_socket_close(*kinds[_i].socket);
	ends_once_and_later(VIX_ERROR_CLOSED);
}

enum {
	RACERS = 5000
};

static struct vix_token tokens[RACERS];
static int finished, wrong;

static void free_racer(struct vix_op *racer, enum vix_error error)
{
	wrong += error != VIX_OK && error != VIX_ERROR_CANCELLED;
	finished++;
	free(racer);
}

static void *cancel_all(void *argument UNUSED)
{
	for (int i = 0; i < RACERS; i++)
		vix_token_cancel(&tokens[i]);
	return NULL;
}

TEST(cancellation_that_races_completion_gives_one_callback, .rounds = 3)
{
	pthread_t thread;

	for (int i = 0; i < RACERS; i++)
		OK(vix_sleep(context, calloc(1, sizeof op), 0, &tokens[i], free_racer));
	pthread_create(&thread, NULL, cancel_all, NULL);
	while (finished < RACERS)
		take_turns();
	pthread_join(thread, NULL);
	take_turns();
	ck_assert_int_eq(finished, RACERS);
	ck_assert_int_eq(wrong, 0);
}
