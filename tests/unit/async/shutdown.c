#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "support.h"

static struct {
	struct vix_op accept, read, receive, resolve, signal, sleep;
	struct gate gate;
	struct vix_work queued;
	struct vix_address found;
	char byte;
} all;

static void open_gate_after_sleep(struct vix_op *op, enum vix_error error)
{
	note(op, error);
	ck_assert_int_eq(vix_context_get_state(context), VIX_CONTEXT_STOPPING);
	gate_open(&all.gate);
}

/* In the reverse of the order in which they must end. */
static void begin_everything(void)
{
	gate_enter(&all.gate, NULL);
	OK(vix_work_submit(context, &all.queued, do_nothing, VIX_PRIORITY_NORMAL, NULL, note));
	OK(vix_sleep(context, &all.sleep, 30 * SECOND, NULL, open_gate_after_sleep));
	OK(vix_signal_add(context, SIGUSR1));
	OK(vix_signal_wait(context, &all.signal, SIGUSR1, NULL, note));
	make_name_server();
	OK(vix_resolve(context, &all.resolve, "silent.test", 80, &all.found, 1, NULL, note));
	OK(vix_receive_from(make_udp(), &all.receive, &all.byte, 1, NULL, NULL, note));
	OK(vix_read(make_pair().near, &all.read, &all.byte, 1, NULL, NULL, note));
	OK(vix_accept(make_listener(loopback()), &all.accept, NULL, note));
	take_turns();
}

static void check_everything_ended_in_order(void)
{
	const struct vix_op *network[] = {&all.accept, &all.read, &all.receive, &all.resolve};

	for (size_t i = 0; i < ARRAY_LENGTH(network); i++) {
		FAILS(network[i]->error, STOPPED);
		ck_assert_int_lt(place_noted(network[i]), 4);
	}
	FAILS(all.signal.error, STOPPED);
	ck_assert_int_eq(place_noted(&all.signal), 4);
	FAILS(all.sleep.error, STOPPED);
	ck_assert_int_eq(place_noted(&all.sleep), 5);
	OK(all.gate.work.op.error);
	ck_assert_int_eq(place_noted(&all.gate.work.op), 6);
	OK(all.queued.op.error);
	ck_assert_int_eq(place_noted(&all.queued.op), 7);
}

TEST(shutdown_with_no_run_active_ends_network_signals_timers_and_cpu_work_in_that_order)
{
	begin_everything();
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	check_everything_ended_in_order();
	ck_assert_int_eq(vix_context_get_state(context), VIX_CONTEXT_STOPPED);
	ck_assert(!vix_context_is_running(context));
}

TEST(shutdown_from_another_thread_returns_once_everything_has_ended)
{
	begin_everything();
	start_loop_thread();
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	check_everything_ended_in_order();
	join_loop_thread();
}

TEST(destroying_a_context_shuts_it_down)
{
	begin_everything();
	replace_context((struct vix_context_options){0});
	check_everything_ended_in_order();
}

static void *shut_down(void *argument UNUSED)
{
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	ck_assert_int_eq(vix_context_get_state(context), VIX_CONTEXT_STOPPED);
	return NULL;
}

TEST(shutdown_may_be_repeated_and_raced_by_several_threads, .rounds = 5)
{
	pthread_t threads[3];

	begin_everything();
	for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
		pthread_create(&threads[i], NULL, shut_down, NULL);
	OK(vix_context_run(context));
	for (size_t i = 0; i < ARRAY_LENGTH(threads); i++)
		pthread_join(threads[i], NULL);
	shut_down(NULL);
	check_everything_ended_in_order();
}

static void shut_down_on_signal(struct vix_op *op, enum vix_error error)
{
	OK(error);
	ck_assert_int_eq(op->result.signal, SIGTERM);
	FAILS(vix_context_shutdown(context, VIX_FOREVER, NULL), WOULD_DEADLOCK);
}

TEST(a_shutdown_begun_by_a_signals_callback_releases_the_rest_and_ends_the_run)
{
	struct vix_op wait = {0}, sleep = {0};

	OK(vix_signal_add(context, SIGINT));
	OK(vix_signal_add(context, SIGTERM));
	OK(vix_signal_wait(context, &wait, 0, NULL, shut_down_on_signal));
	OK(vix_sleep(context, &sleep, 30 * SECOND, NULL, NULL));
	kill(getpid(), SIGTERM);
	OK(vix_context_run(context));
	FAILS(sleep.error, STOPPED);
	ck_assert_int_eq(vix_context_get_state(context), VIX_CONTEXT_STOPPED);
}

static enum vix_error shut_down_from_pool(struct vix_work *work UNUSED,
					  struct vix_token *token UNUSED)
{
	return vix_context_shutdown(context, VIX_FOREVER, NULL);
}

TEST(shutdown_from_a_worker_goes_ahead_without_deadlock)
{
	struct vix_work work = {0};

	OK(vix_work_submit(context, &work, shut_down_from_pool, VIX_PRIORITY_NORMAL, NULL, NULL));
	OK(vix_context_run(context));
	FAILS(work.op.error, WOULD_DEADLOCK);
	ck_assert_int_eq(vix_context_get_state(context), VIX_CONTEXT_STOPPED);
}

static void try_to_start_again(struct vix_op *op, enum vix_error error UNUSED)
{
	struct vix_address address = loopback();
	struct vix_socket *socket;
	struct vix_work work = {0};

	FAILS(vix_sleep(context, op, 0, NULL, note), STOPPED);
	FAILS(vix_connect(context, op, &address, NULL, note), STOPPED);
	FAILS(vix_when_all(context, op, NULL, 0, NULL, note), STOPPED);
	FAILS(vix_socket_listen(context, &address, &socket), STOPPED);
	FAILS(vix_signal_add(context, SIGUSR1), STOPPED);
	FAILS(vix_work_submit(context, &work, do_nothing, VIX_PRIORITY_NORMAL, NULL, note),
	      REJECTED);
	add_to_trace('t');
}

TEST(nothing_begins_during_or_after_a_shutdown)
{
	struct vix_op op = {0};

	OK(vix_sleep(context, &op, HOUR, NULL, try_to_start_again));
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	try_to_start_again(&op, VIX_OK);
	OK(vix_context_run(context));
	ck_assert_int_eq(vix_context_get_state(context), VIX_CONTEXT_STOPPED);
	ck_assert_str_eq(trace, "tt");
}

TEST(a_timed_shutdown_reports_what_did_not_end_and_may_be_repeated, .rounds = 2)
{
	struct vix_unfinished unfinished;
	struct gate gate;

	gate_enter(&gate, NULL);
	if (_i)
		start_loop_thread();
	FAILS(vix_context_shutdown(context, 20 * MILLISECOND, &unfinished), NOT_READY);
	ck_assert_uint_eq(unfinished.operations, 1);
	ck_assert_uint_eq(unfinished.pool_tasks, 1);
	ck_assert_int_eq(vix_context_get_state(context), VIX_CONTEXT_STOPPING);
	gate_open(&gate);
	OK(vix_context_shutdown(context, MINUTE, &unfinished));
	ck_assert_uint_eq(unfinished.operations + unfinished.pool_tasks, 0);
	if (_i)
		join_loop_thread();
}

static sem_t answered;

static void answer(struct vix_post *post UNUSED)
{
	sem_post(&answered);
}

static enum vix_error ask_the_loop(void *argument, struct vix_token *token UNUSED)
{
	struct letter *last = argument;

	while (vix_pool_running(vix_context_pool(context)))
		sched_yield();
	vix_post(context, &last->post, answer);
	sem_wait(&answered);
	vix_post(context, &last->post, trace_post);
	return VIX_OK;
}

TEST(the_scheduler_outlasts_tasks_that_were_given_to_the_pool_directly)
{
	struct letter last = {'z'};

	sem_init(&answered, 0, 0);
	OK(vix_pool_post(vix_context_pool(context), ask_the_loop, &last, NULL));
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	ck_assert_str_eq(trace, "z");
}

TEST(a_post_after_shutdown_runs_when_the_context_is_destroyed)
{
	struct letter late = {'l'};

	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	vix_post(context, &late.post, trace_post);
	replace_context((struct vix_context_options){0});
	ck_assert_str_eq(trace, "l");
}

static int lowest_free_descriptor(void)
{
	int descriptor = dup(STDERR_FILENO);

	close(descriptor);
	return descriptor;
}

TEST(destroying_a_context_closes_the_sockets_that_are_left)
{
	int before = lowest_free_descriptor();

	make_udp();
	ck_assert_int_gt(lowest_free_descriptor(), before);
	replace_context((struct vix_context_options){0});
	ck_assert_int_eq(lowest_free_descriptor(), before);
}

TEST(a_context_that_lacks_descriptors_is_not_made_and_keeps_none)
{
	int lowest = lowest_free_descriptor();
	struct vix_context *other = NULL;
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	for (rlim_t spare = 0; !other; spare++) {
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest + spare, limit.rlim_max});

		enum vix_error error = vix_context_create(NULL, &other);

		setrlimit(RLIMIT_NOFILE, &limit);
		ck_assert_int_eq(error, other ? VIX_OK : -EMFILE);
		vix_context_destroy(other);
		ck_assert_int_eq(lowest_free_descriptor(), lowest);
	}
}
