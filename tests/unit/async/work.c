#include "support.h"

struct job {
	struct vix_work work;
	char letter;
	pthread_t thread;
};

static enum vix_error trace_job(struct vix_work *work, struct vix_token *token UNUSED)
{
	struct job *job = CONTAINER_OF(work, struct job, work);

	job->thread = pthread_self();
	add_to_trace(job->letter);
	return job->letter == '!' ? VIX_ERROR_FAILED : VIX_OK;
}

static enum vix_error submit(struct job *job, struct vix_token *token)
{
	return vix_work_submit(context, &job->work, trace_job, VIX_PRIORITY_NORMAL, token, note);
}

static struct vix_pool_metrics metrics(void)
{
	return vix_pool_get_metrics(vix_context_pool(context));
}

static void finish_on_pool(void)
{
	vix_work_flush(context);
	OK(vix_pool_wait_idle(vix_context_pool(context), VIX_FOREVER));
}

TEST(work_runs_on_the_contexts_pool_and_its_outcome_comes_back_to_the_loop)
{
	struct job job = {.letter = '!'};

	OK(submit(&job, NULL));
	ENDS(&job.work.op, VIX_ERROR_FAILED);
	ck_assert(!pthread_equal(job.thread, pthread_self()));
	ck_assert(vix_work_has_begun(&job.work));
	ck_assert_uint_eq(metrics().failed_tasks, 1);
}

TEST(work_gathers_until_a_flush_and_comes_back_in_one_turn)
{
	struct job jobs[10];

	for (int i = 0; i < 10; i++) {
		jobs[i] = (struct job){.letter = (char)('0' + i)};
		OK(submit(&jobs[i], NULL));
	}
	ck_assert_uint_eq(metrics().submitted_tasks, 0);
	finish_on_pool();
	ENDS(&jobs[9].work.op, VIX_OK);
	ck_assert_str_eq(trace, "0123456789");
	ck_assert_int_le(calls.epoll_wait, 2);
}

TEST(work_runs_by_priority)
{
	struct job low = {.letter = 'l'}, high = {.letter = 'h'};
	struct gate gate;

	gate_enter(&gate, NULL);
	OK(vix_work_submit(context, &low.work, trace_job, VIX_PRIORITY_LOW, NULL, note));
	OK(vix_work_submit(context, &high.work, trace_job, VIX_PRIORITY_HIGH, NULL, note));
	vix_work_flush(context);
	gate_open(&gate);
	ENDS(&low.work.op, VIX_OK);
	ck_assert_str_eq(trace, "hl");
	FAILS(vix_work_submit(context, &low.work, trace_job, 9, NULL, note), INVALID_ARGUMENT);
}

static enum vix_error wait_for_cancel(struct vix_work *work UNUSED, struct vix_token *token)
{
	return vix_token_sleep(token, VIX_FOREVER);
}

TEST(quick_work_is_not_held_back_by_slow_work_of_the_same_batch, .rounds = 2)
{
	struct vix_work slow = {0};
	struct job quick = {.letter = 'q'};
	struct vix_token token = {0};

	replace_context((struct vix_context_options){.threads = _i + 1});
	ck_assert_uint_eq(metrics().worker_count, _i + 1);
	if (_i == 0)
		OK(submit(&quick, NULL));
	OK(vix_work_submit(context, &slow, wait_for_cancel, VIX_PRIORITY_NORMAL, &token, note));
	if (_i == 1)
		OK(submit(&quick, NULL));
	ENDS(&quick.work.op, VIX_OK);
	ck_assert(vix_op_is_pending(&slow.op));
	vix_token_cancel(&token);
	ENDS(&slow.op, VIX_ERROR_CANCELLED);
}

TEST(work_that_has_not_begun_can_be_withdrawn_before_and_after_a_flush, .rounds = 2)
{
	struct job jobs[] = {{.letter = 'a'}, {.letter = 'x'}, {.letter = 'b'}};
	struct gate gate;

	gate_enter(&gate, NULL);
	for (int i = 0; i < 3; i++)
		OK(submit(&jobs[i], NULL));
	if (_i)
		vix_work_flush(context);
	ck_assert(vix_work_withdraw(&jobs[1].work));
	ck_assert(vix_work_withdraw(&jobs[1].work));
	ENDS(&jobs[1].work.op, VIX_ERROR_CANCELLED);
	ck_assert(!vix_work_has_begun(&jobs[1].work));
	gate_open(&gate);
	ENDS(&jobs[2].work.op, VIX_OK);
	ck_assert_str_eq(trace, "ab");
}

TEST(work_that_has_begun_cannot_be_withdrawn)
{
	struct gate gate;

	gate_enter(&gate, NULL);
	ck_assert(vix_work_has_begun(&gate.work));
	ck_assert(!vix_work_withdraw(&gate.work));
	gate_open(&gate);
	ENDS(&gate.work.op, VIX_OK);
}

TEST(withdrawing_work_leaves_another_operation_in_its_struct_alone)
{
	struct job job = {.letter = 'a'};

	OK(submit(&job, NULL));
	ENDS(&job.work.op, VIX_OK);
	OK(vix_sleep(context, &job.work.op, MILLISECOND, NULL, note));
	ck_assert(!vix_work_withdraw(&job.work));
	ENDS(&job.work.op, VIX_OK);
}

static enum vix_error report_token(struct vix_work *work UNUSED, struct vix_token *token)
{
	return vix_token_check(token);
}

TEST(cancelling_work_that_has_begun_sets_its_token_and_not_the_callers, .rounds = 2)
{
	struct vix_token shared = {0};
	struct gate gate;

	gate_enter(&gate, _i ? &shared : NULL);
	vix_op_cancel(&gate.work.op);
	gate_open(&gate);
	ENDS(&gate.work.op, VIX_ERROR_CANCELLED);
	OK(vix_token_check(&shared));
	OK(vix_work_submit(context, &gate.work, report_token, VIX_PRIORITY_NORMAL, NULL, note));
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	OK(gate.work.op.error);
}

TEST(a_token_ends_queued_work_at_once_and_running_work_when_it_looks)
{
	struct vix_token token = {0};
	struct job job = {.letter = 'x'};
	struct gate gate;

	gate_enter(&gate, &token);
	OK(submit(&job, &token));
	vix_work_flush(context);
	vix_token_cancel(&token);
	ENDS(&job.work.op, VIX_ERROR_CANCELLED);
	ck_assert(vix_op_is_pending(&gate.work.op));
	gate_open(&gate);
	ENDS(&gate.work.op, VIX_ERROR_CANCELLED);
	ck_assert_str_eq(trace, "");
}

TEST(a_stopped_cpu_service_rejects_new_work_and_drains_the_rest)
{
	struct job jobs[] = {{.letter = 'B'}, {.letter = 'C'}, {.letter = 'x'}};
	struct gate gate;

	gate_enter(&gate, NULL);
	OK(submit(&jobs[0], NULL));
	OK(submit(&jobs[1], NULL));
	vix_context_stop_service(context, VIX_SERVICE_CPU);
	FAILS(submit(&jobs[2], NULL), REJECTED);
	gate_open(&gate);
	ENDS(&jobs[1].work.op, VIX_OK);
	ENDS(&gate.work.op, VIX_OK);
	ck_assert_str_eq(trace, "BC");
}

TEST(shutdown_ends_work_that_a_stopped_pool_was_keeping)
{
	struct job job = {.letter = 'x'};
	struct gate gate;

	gate_enter(&gate, NULL);
	OK(submit(&job, NULL));
	vix_work_flush(context);
	FAILS(vix_pool_shutdown(vix_context_pool(context), VIX_SHUTDOWN_KEEP, 0), NOT_READY);
	gate_open(&gate);
	OK(vix_pool_shutdown(vix_context_pool(context), VIX_SHUTDOWN_KEEP, VIX_FOREVER));
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	ENDS(&job.work.op, VIX_ERROR_STOPPED);
}

static int completions;

static void count_and_free(struct vix_op *op, enum vix_error error)
{
	completions += error == VIX_OK;
	free(CONTAINER_OF(op, struct vix_work, op));
}

static void trace_exit(void *value UNUSED)
{
	add_to_trace('e');
}

static enum vix_error watch_thread_exit(void *key, struct vix_token *token UNUSED)
{
	pthread_key_create(key, trace_exit);
	pthread_setspecific(*(pthread_key_t *)key, key);
	return VIX_OK;
}

TEST(shutdown_drains_thousands_of_jobs_and_joins_the_workers)
{
	pthread_key_t key;

	OK(vix_pool_post(vix_context_pool(context), watch_thread_exit, &key, NULL));
	for (int i = 0; i < 3000; i++)
		OK(vix_work_submit(context, calloc(1, sizeof(struct vix_work)), do_nothing,
				   VIX_PRIORITY_NORMAL, NULL, count_and_free));
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	ck_assert_int_eq(completions, 3000);
	ck_assert_str_eq(trace, "e");
}

TEST(the_workers_of_a_stopped_cpu_service_can_be_joined_while_the_context_goes_on)
{
	struct job job = {.letter = 'A'};

	OK(submit(&job, NULL));
	vix_context_stop_service(context, VIX_SERVICE_CPU);
	OK(vix_pool_shutdown(vix_context_pool(context), VIX_SHUTDOWN_DRAIN, VIX_FOREVER));
	ck_assert_str_eq(trace, "A");
	ENDS(&job.work.op, VIX_OK);
	ck_assert_int_eq(vix_context_get_state(context), VIX_CONTEXT_RUNNING);
}

TEST(clearing_the_pool_cancels_the_work_that_has_not_begun)
{
	struct job jobs[] = {{.letter = 'x'}, {.letter = 'y'}, {.letter = 'z'}};
	struct gate gate;

	gate_enter(&gate, NULL);
	for (int i = 0; i < 3; i++)
		OK(submit(&jobs[i], NULL));
	vix_work_flush(context);
	ck_assert(vix_work_withdraw(&jobs[1].work));
	ck_assert_uint_eq(metrics().pending_tasks, 2);
	ck_assert_uint_eq(vix_pool_clear(vix_context_pool(context)), 2);
	ck_assert_uint_eq(metrics().cancelled_tasks, 3);
	for (int i = 0; i < 3; i++)
		ENDS(&jobs[i].work.op, VIX_ERROR_CANCELLED);
	gate_open(&gate);
	ENDS(&gate.work.op, VIX_OK);
	ck_assert_str_eq(trace, "");
}

TEST(work_for_a_pool_that_the_program_has_shut_down_is_rejected)
{
	struct job jobs[] = {{.letter = 'x'}, {.letter = 'y'}};

	OK(submit(&jobs[0], NULL));
	OK(submit(&jobs[1], NULL));
	OK(vix_pool_shutdown(vix_context_pool(context), VIX_SHUTDOWN_DRAIN, VIX_FOREVER));
	ENDS(&jobs[0].work.op, VIX_ERROR_REJECTED);
	ENDS(&jobs[1].work.op, VIX_ERROR_REJECTED);
	ck_assert_uint_eq(metrics().rejected_tasks, 2);
}

TEST(queued_work_ends_at_its_deadline_while_the_worker_is_busy)
{
	struct vix_token token = {0};
	struct job job = {.letter = 'x'};
	struct gate gate;

	gate_enter(&gate, NULL);
	vix_token_set_deadline(&token, vix_now() + MILLISECOND);
	OK(submit(&job, &token));
	ENDS(&job.work.op, VIX_ERROR_TIMED_OUT);
	gate_open(&gate);
	ENDS(&gate.work.op, VIX_OK);
	ck_assert_str_eq(trace, "");
}

static enum vix_error take_a_while(struct vix_work *work UNUSED, struct vix_token *token)
{
	return vix_token_sleep(token, MILLISECOND);
}

static enum vix_error hold_up_the_line(struct vix_work *work, struct vix_token *token UNUSED)
{
	struct gate *gate = CONTAINER_OF(work, struct gate, work);

	sem_post(&gate->entered);
	sem_wait(&gate->opened);
	return VIX_OK;
}

static enum vix_error post_progress(struct vix_work *work UNUSED, struct vix_token *token UNUSED)
{
	static struct letter progress = {.letter = 'p'};

	vix_post(context, &progress.post, trace_post);
	return VIX_OK;
}

static void trace_end(struct vix_op *op, enum vix_error error UNUSED)
{
	add_to_trace(CONTAINER_OF(op, struct job, work.op)->letter);
}

TEST(what_work_posts_runs_before_its_callback)
{
	struct job jobs[] = {{.letter = 'a'}, {.letter = 'b'}, {.letter = 'c'}};

	for (int i = 0; i < 3; i++)
		OK(vix_work_submit(context, &jobs[i].work, i == 1 ? post_progress : do_nothing,
				   VIX_PRIORITY_NORMAL, NULL, trace_end));
	finish_on_pool();
	vix_context_stop(context);
	OK(vix_context_run(context));
	ck_assert_str_eq(trace, "apbc");
}

struct opener {
	struct vix_work work;
	struct gate *gate;
};

static enum vix_error open_gate(struct vix_work *work, struct vix_token *token UNUSED)
{
	gate_open(CONTAINER_OF(work, struct opener, work)->gate);
	return VIX_OK;
}

/* One worker waits at the gate, while the other ends the quick work and only then opens it. */
TEST(when_any_names_the_work_that_ended_first_however_late_the_loop_looks)
{
	struct gate slow = {0};
	struct vix_work quick = {0};
	struct opener opener = {.gate = &slow};
	struct vix_op any = {0};

	sem_init(&slow.entered, 0, 0);
	sem_init(&slow.opened, 0, 0);
	replace_context((struct vix_context_options){.threads = 2});
	OK(vix_work_submit(context, &slow.work, hold_up_the_line, VIX_PRIORITY_NORMAL, NULL, NULL));
	OK(vix_work_submit(context, &quick, do_nothing, VIX_PRIORITY_NORMAL, NULL, NULL));
	OK(vix_work_submit(context, &opener.work, open_gate, VIX_PRIORITY_NORMAL, NULL, NULL));
	OK(vix_when_any(context, &any, (struct vix_op *[]){&slow.work.op, &quick.op}, 2,
			VIX_OTHERS_CANCEL, NULL, note));
	finish_on_pool();
	ENDS(&any, VIX_OK);
	ck_assert_uint_eq(any.result.index, 1);
}

/* The rounds have no spin, a short line, and both a spin and a long line. */
TEST(a_loop_that_may_spin_naps_behind_a_long_line_but_only_while_that_moves, .rounds = 3)
{
	static struct vix_work first, line[40];
	static struct gate gate;

	sem_init(&gate.entered, 0, 0);
	sem_init(&gate.opened, 0, 0);
	replace_context((struct vix_context_options){.threads = 1, .spin = _i ? MICROSECOND : 0});
	OK(vix_work_submit(context, &first, take_a_while, VIX_PRIORITY_NORMAL, NULL, note));
	OK(vix_work_submit(context, &gate.work, hold_up_the_line, VIX_PRIORITY_NORMAL, NULL, note));
	for (int i = 0; i < (_i == 1 ? 2 : 40); i++)
		OK(vix_work_submit(context, &line[i], do_nothing, VIX_PRIORITY_NORMAL, NULL, NULL));
	vix_work_flush(context);
	sem_wait(&gate.entered);
	calls.naps = 0;
	ENDS(&first.op, VIX_OK);
	run_for(2 * MILLISECOND);
	run_for(2 * MILLISECOND);
	ck_assert_int_eq(calls.naps, _i == 2);
	gate_open(&gate);
	ENDS(&gate.work.op, VIX_OK);
}

enum {
	CROWD = 3000
};

static struct counted {
	struct vix_work work;
	struct vix_token token;
	struct vix_post post;
	int runs, ends;
	bool withdrawn, posts, heard;
} crowd[CROWD];
static uint64_t seed;
static size_t crowd_size;

static void hear(struct vix_post *post)
{
	CONTAINER_OF(post, struct counted, post)->heard = true;
}

static enum vix_error count_run(struct vix_work *work, struct vix_token *token UNUSED)
{
	struct counted *one = CONTAINER_OF(work, struct counted, work);

	one->runs++;
	if (one->posts)
		vix_post(context, &one->post, hear);
	return VIX_OK;
}

static void disturb_recent_work(void)
{
	struct counted *one = &crowd[crowd_size - 1 - test_random(&seed, MIN(crowd_size, 100))];
	const uint64_t choice = test_random(&seed, 200);

	if (choice < 30)
		one->withdrawn |= vix_work_withdraw(&one->work);
	else if (choice < 45)
		vix_op_cancel(&one->work.op);
	else if (choice < 60)
		vix_token_cancel(&one->token);
	else if (choice < 64)
		vix_work_flush(context);
	else if (choice < 65)
		vix_pool_clear(vix_context_pool(context));
}

static void count_end(struct vix_op *op, enum vix_error error)
{
	struct counted *one = CONTAINER_OF(op, struct counted, work.op);

	one->ends++;
	ck_assert(one->heard == (one->posts && one->runs));
	ck_assert_int_eq(error, one->runs ? VIX_OK : VIX_ERROR_CANCELLED);
	disturb_recent_work();
}

TEST(work_ends_once_and_runs_at_most_once_whatever_befalls_its_batch, .rounds = 12)
{
	uint64_t runs = 0;

	seed = _i + 1;
	replace_context((struct vix_context_options){.threads = _i % 3 + 1});
	while (crowd_size < CROWD) {
		struct counted *one = &crowd[crowd_size++];
		const enum vix_priority priority = _i % 2 ? (int)test_random(&seed, 5) - 2 : 0;

		one->posts = test_random(&seed, 200) == 0;
		OK(vix_work_submit(context, &one->work, count_run, priority,
				   test_random(&seed, 2) ? &one->token : NULL, count_end));
		disturb_recent_work();
		if (test_random(&seed, 150) == 0)
			take_turns();
	}
	OK(vix_context_shutdown(context, VIX_FOREVER, NULL));
	for (size_t i = 0; i < CROWD; i++) {
		ck_assert_int_eq(crowd[i].ends, 1);
		ck_assert_int_eq(crowd[i].runs, vix_work_has_begun(&crowd[i].work));
		ck_assert(!crowd[i].withdrawn || crowd[i].runs == 0);
		runs += crowd[i].runs;
	}
	ck_assert_uint_eq(metrics().completed_tasks, runs);
	ck_assert_uint_eq(metrics().cancelled_tasks, metrics().submitted_tasks - runs);
	ck_assert_uint_eq(metrics().pending_tasks, 0);
}
