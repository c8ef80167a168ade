#include "support.h"

static struct vix_context *context;
static struct registry *registry;
static struct run runs[64];
static size_t run_count;

static void clean_up(void)
{
	vix_context_destroy(context);
	for (size_t i = 0; i < run_count; i++)
		call_release(&runs[i].call);
	registry_free(registry);
}

static void prepare(void)
{
	const struct vix_context_options options = {.threads = WORKERS};
	struct problem problem;

	if (context)
		return;
	ck_assert_int_eq(vix_context_create(&options, &context), VIX_OK);
	registry = registry_new(&problem);
	ck_assert_ptr_nonnull(registry);
	ck_assert_int_eq(atexit(clean_up), 0);
}

struct vix_context *the_context(void)
{
	prepare();
	return context;
}

struct registry *the_registry(void)
{
	prepare();
	return registry;
}

const struct handler *named(const char *name)
{
	const struct handler *handler = registry_find(the_registry(), name, strlen(name));

	ck_assert_ptr_nonnull(handler);
	return handler;
}

static void on_done(struct vix_call *call)
{
	CONTAINER_OF(call, struct run, call)->done_count++;
	vix_context_stop(context);
}

struct run *begin_order(struct call_order order)
{
	static const struct call_owner owner = {.done = on_done};

	ck_assert_uint_lt(run_count, ARRAY_LENGTH(runs));

	struct run *run = &runs[run_count++];

	order.context = the_context();
	order.owner = &owner;
	call_begin(&run->call, &order);
	ck_assert_int_eq(run->done_count, 0);
	return run;
}

struct run *begin(const char *name, const char *payload)
{
	return begin_order((struct call_order){
		.handler = named(name), .payload = payload, .payload_size = strlen(payload)});
}

void expect_outcome(struct run *run, enum call_outcome outcome)
{
	while (run->done_count == 0)
		ck_assert_int_eq(vix_context_run(context), VIX_OK);
	ck_assert_int_eq(run->done_count, 1);
	ck_assert_msg(run->call.outcome == outcome, "the outcome is %d, not %d: %s",
		      run->call.outcome, outcome, run->call.error ?: "no error");
	ck_assert_int_eq(run->call.error != NULL, outcome == CALL_FAILED);
	ck_assert(outcome == CALL_COMPLETED || run->call.result_size == 0);
	ck_assert_int_ne(run->call.finished_at, 0);
}

void expect_result(struct run *run, const char *result)
{
	expect_outcome(run, CALL_COMPLETED);
	ck_assert_str_eq(text("%.*s", (int)run->call.result_size, run->call.result), result);
}

void expect_failure(struct run *run, const char *words)
{
	expect_outcome(run, CALL_FAILED);
	expect_contains(run->call.error, words);
}

static void stop_loop(UNUSED struct vix_op *op, UNUSED enum vix_error error)
{
	vix_context_stop(context);
}

void run_loop_for(int64_t duration)
{
	struct vix_op op = {0};

	ck_assert_int_eq(vix_sleep(the_context(), &op, duration, NULL, stop_loop), VIX_OK);
	while (vix_op_is_pending(&op))
		vix_context_run(context);
}

void await_begun(const struct run *run)
{
	while (!call_has_begun(&run->call))
		run_loop_for(MILLISECOND);
}
