#include <sched.h>

#include "support.h"

static pthread_t seen_thread;

static void look_around(struct vix_post *post UNUSED)
{
	seen_thread = pthread_self();
	ck_assert(vix_context_is_running(context));
	FAILS(vix_context_run(context), BUSY);
	vix_context_stop(context);
}

TEST(run_drives_the_scheduler_on_the_calling_thread)
{
	struct vix_post post;

	vix_post(context, &post, look_around);
	ck_assert(!vix_context_is_running(context));
	OK(vix_context_run(context));
	ck_assert(pthread_equal(seen_thread, pthread_self()));
	ck_assert(!vix_context_is_running(context));
}

TEST(a_second_thread_cannot_run_the_loop)
{
	start_loop_thread();
	ck_assert(vix_context_is_running(context));
	FAILS(vix_context_run(context), BUSY);
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	join_loop_thread();
}

TEST(a_stop_before_run_ends_it_after_the_ready_work_in_order)
{
	struct letter letters[] = {{'a'}, {'b'}, {'c'}};

	for (size_t i = 0; i < ARRAY_LENGTH(letters); i++)
		vix_post(context, &letters[i].post, trace_post);
	vix_context_stop(context);
	vix_context_stop(context);
	ck_assert_str_eq(trace, "");
	OK(vix_context_run(context));
	ck_assert_str_eq(trace, "abc");
}

static void *stop_sleeping_loop(void *argument UNUSED)
{
	while (calls.sleeps == 0)
		sched_yield();
	vix_context_stop(context);
	return NULL;
}

TEST(a_stop_from_another_thread_wakes_the_loop)
{
	pthread_t thread;

	pthread_create(&thread, NULL, stop_sleeping_loop, NULL);
	OK(vix_context_run(context));
	pthread_join(thread, NULL);
	ck_assert_int_eq(calls.epoll_wait, 1);
}

TEST(stop_leaves_the_services_alone)
{
	struct vix_op sleep = {0}, read = {0};
	struct pair pair = make_pair();
	struct gate gate;
	char byte;

	OK(vix_sleep(context, &sleep, HOUR, NULL, note));
	OK(vix_read(pair.near, &read, &byte, 1, NULL, NULL, note));
	gate_enter(&gate, NULL);
	take_turns();
	ck_assert_int_eq(vix_context_get_state(context), VIX_CONTEXT_RUNNING);
	ck_assert(vix_op_is_pending(&sleep));
	gate_open(&gate);
	ENDS(&gate.work.op, VIX_OK);
	ck_assert_int_eq(write(pair.far, "x", 1), 1);
	ENDS(&read, VIX_OK);
	vix_op_cancel(&sleep);
	ENDS(&sleep, VIX_ERROR_CANCELLED);
}

enum {
	SENDERS = 3,
	MESSAGES = 20000
};

static struct message {
	struct vix_post post;
	int sender, number;
} messages[SENDERS][MESSAGES];
static int expected[SENDERS], out_of_order;

static void take_message(struct vix_post *post)
{
	const struct message *message = CONTAINER_OF(post, struct message, post);

	out_of_order += message->number != expected[message->sender]++;
}

static void *send_messages(void *argument)
{
	int sender = (int)(intptr_t)argument;

	for (int i = 0; i < MESSAGES; i++) {
		messages[sender][i] = (struct message){.sender = sender, .number = i};
		vix_post(context, &messages[sender][i].post, take_message);
	}
	return NULL;
}

TEST(posts_from_many_threads_each_run_once_in_their_senders_order, .rounds = 2)
{
	pthread_t threads[SENDERS];

	replace_context((struct vix_context_options){.spin = _i * 50 * MICROSECOND});
	start_loop_thread();
	for (intptr_t i = 0; i < SENDERS; i++)
		pthread_create(&threads[i], NULL, send_messages, (void *)i);
	for (int i = 0; i < SENDERS; i++)
		pthread_join(threads[i], NULL);
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	join_loop_thread();
	ck_assert_int_eq(out_of_order, 0);
	for (int i = 0; i < SENDERS; i++)
		ck_assert_int_eq(expected[i], MESSAGES);
}

static void post_again(struct vix_post *post)
{
	if (vix_context_get_state(context) == VIX_CONTEXT_RUNNING)
		vix_post(context, post, post_again);
}

static void defer_again(struct vix_deferred *deferred)
{
	if (vix_context_get_state(context) == VIX_CONTEXT_RUNNING)
		vix_defer(context, deferred, defer_again);
}

TEST(endless_posts_and_deferred_calls_do_not_starve_timers)
{
	static struct letter endless;

	post_again(&endless.post);
	defer_again(&endless.deferred);
	run_for(MILLISECOND);
	ck_assert_int_eq(calls.sleeps, 0);
}

static void trace_deferred(struct vix_deferred *deferred)
{
	add_to_trace(CONTAINER_OF(deferred, struct letter, deferred)->letter);
}

TEST(a_deferred_call_runs_once_at_the_end_of_the_turn_unless_cancelled)
{
	struct letter first = {'d'}, cancelled = {'x'}, post = {'p'};

	vix_defer(context, &first.deferred, trace_deferred);
	vix_defer(context, &cancelled.deferred, trace_deferred);
	vix_defer(context, &first.deferred, trace_deferred);
	vix_post(context, &post.post, trace_post);
	vix_deferred_cancel(&cancelled.deferred);
	vix_deferred_cancel(&cancelled.deferred);
	vix_context_stop(context);
	OK(vix_context_run(context));
	ck_assert_str_eq(trace, "pd");
	ck_assert_int_eq(calls.epoll_wait, 1);
	vix_defer(context, &first.deferred, trace_deferred);
	take_turns();
	ck_assert_str_eq(trace, "pdd");
}

TEST(a_spinning_loop_sees_its_descriptors_without_sleeping)
{
	replace_context((struct vix_context_options){.spin = MINUTE});
	run_for(MILLISECOND);
	ck_assert_int_eq(calls.sleeps, 0);
}

static void *stop_spinning_loop(void *argument UNUSED)
{
	while (calls.epoll_wait < 3)
		sched_yield();
	vix_context_stop(context);
	return NULL;
}

TEST(a_spinning_loop_sees_a_post_without_sleeping)
{
	pthread_t thread;

	replace_context((struct vix_context_options){.spin = MINUTE});
	pthread_create(&thread, NULL, stop_spinning_loop, NULL);
	OK(vix_context_run(context));
	pthread_join(thread, NULL);
	ck_assert_int_eq(calls.sleeps, 0);
}

TEST(a_spin_ends_in_sleep)
{
	pthread_t thread;

	replace_context((struct vix_context_options){.spin = 50 * MICROSECOND});
	pthread_create(&thread, NULL, stop_sleeping_loop, NULL);
	OK(vix_context_run(context));
	pthread_join(thread, NULL);
	ck_assert_int_eq(calls.sleeps, 1);
}
