/* The linker sends the pool's allocations and new threads through here, to be counted or failed. */
#include <errno.h>

#include "tests/unit/pool/support.h"

static atomic_int allocations;
static atomic_bool out_of_memory;
static atomic_int threads_left = -1; /* before one fails */

void *real_malloc(size_t size) __asm__("__real_malloc");
void *counting_malloc(size_t size) __asm__("__wrap_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *counting_calloc(size_t count, size_t size) __asm__("__wrap_calloc");

typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
create_function real_create __asm__("__real_pthread_create");
create_function failing_create __asm__("__wrap_pthread_create");

/* Check may allocate through here too, so a test asserts nothing while memory is out. */
static bool may_allocate(void)
{
	allocations++;
	return !out_of_memory;
}

void *counting_malloc(size_t size)
{
	return may_allocate() ? real_malloc(size) : NULL;
}

void *counting_calloc(size_t count, size_t size)
{
	return may_allocate() ? real_calloc(count, size) : NULL;
}

int failing_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
		   void *argument)
{
	if (threads_left >= 0 && threads_left-- == 0)
		return EAGAIN;
	return real_create(thread, attributes, function, argument);
}

TEST(no_pool_is_made_if_a_thread_cannot_be, .rounds = 3)
{
	threads_left = _i;
	ck_assert_int_eq(vix_pool_create(&(struct vix_pool_config){.threads = 3}, &pool), -EAGAIN);
	ck_assert_ptr_null(pool);
}

TEST(a_pool_stays_stopped_and_runs_nothing_if_a_thread_cannot_be_made, .rounds = 2)
{
	struct probe *kept = new_probe();

	make_pool(2);

	struct probe *first = hold_worker(), *second = hold_worker();

	post(kept);
	assert_error(vix_pool_shutdown(pool, VIX_SHUTDOWN_KEEP, 0), NOT_READY);
	let_go(first);
	let_go(second);
	shut_down();
	threads_left = _i;
	ck_assert_int_eq(vix_pool_start(pool), -EAGAIN);
	ck_assert(!vix_pool_running(pool));
	ck_assert_uint_eq(vix_pool_pending(pool), 1);
	assert_ok(vix_pool_start(pool));
	shut_down();
	assert_ran_once(kept);
}

TEST(a_periodic_task_stays_stopped_if_its_thread_cannot_be_made)
{
	struct vix_periodic *periodic;

	make_pool(1);
	assert_ok(vix_periodic_create(pool, HOUR, run_probe, NULL, NULL, &periodic));
	threads_left = 0;
	ck_assert_int_eq(vix_periodic_start(periodic), -EAGAIN);
	assert_ok(vix_periodic_start(periodic));
	vix_periodic_destroy(periodic);
}

static enum vix_error skip_chunk(void *argument UNUSED, size_t begin UNUSED, size_t end UNUSED,
				 struct vix_token *token UNUSED)
{
	return VIX_OK;
}

TEST(without_memory_every_submission_says_so_and_releases_its_argument)
{
	struct probe *probe = new_probe();
	struct vix_periodic *periodic;
	struct vix_scope *scope;

	make_pool(1);
	assert_ok(vix_scope_create(pool, &scope));
	out_of_memory = true;

	struct vix_handle *handle = vix_pool_handle(pool, run_probe, probe, OPTIONS());
	enum vix_error errors[] = {
		vix_pool_post(pool, run_probe, probe, OPTIONS()),
		vix_pool_post(pool, run_probe, probe, OPTIONS(.timeout = HOUR)),
		outcome_of(submit(probe)),
		vix_future_error(vix_handle_future(handle)),
		vix_scope_spawn(scope, run_probe, probe, OPTIONS()),
		vix_parallel_for(pool, (struct vix_range){0, 1}, skip_chunk, probe, OPTIONS()),
		vix_periodic_create(pool, HOUR, run_probe, probe, OPTIONS(), &periodic),
	};

	out_of_memory = false;
	for (size_t i = 0; i < ARRAY_LENGTH(errors); i++)
		assert_error(errors[i], NO_MEMORY);
	ck_assert_int_eq(probe->releases, ARRAY_LENGTH(errors));
	ck_assert_uint_eq(metrics().rejected_tasks, 5);
	vix_handle_destroy(handle);
	vix_scope_destroy(scope);
	assert_ok(outcome_of(submit(new_probe())));
}

TEST(posts_share_their_allocations)
{
	struct probe *probe = new_probe();

	make_pool(1);
	allocations = 0;
	for (int i = 0; i < 10000; i++)
		vix_pool_post(pool, run_probe, probe, OPTIONS());

	int made = allocations;

	shut_down();
	ck_assert_int_eq(probe->runs, 10000);
	ck_assert(made > 0 && made < 100);
}

/* Has this many futures, handles and watched posts at once, and counts the allocations. */
static int allocations_of_burst(int count)
{
	static struct vix_future *futures[2000];
	static struct vix_handle *handles[2000];
	struct probe *probe = new_probe(), *gate = hold_worker();

	allocations = 0;
	for (int i = 0; i < count; i++) {
		futures[i] = submit(probe);
		handles[i] = vix_pool_handle(pool, run_probe, probe, OPTIONS());
		vix_pool_post(pool, run_probe, probe, OPTIONS(.timeout = HOUR));
	}

	int made = allocations;

	let_go(gate);
	assert_ok(vix_pool_wait_idle(pool, VIX_FOREVER));
	ck_assert_int_eq(probe->runs, count + count + count);
	for (int i = 0; i < count; i++) {
		vix_future_destroy(futures[i]);
		vix_handle_destroy(handles[i]);
	}
	return made;
}

TEST(futures_handles_and_watched_posts_reuse_their_memory_up_to_a_bound)
{
	make_pool(1);
	ck_assert_int_eq(allocations_of_burst(2000), 6000);
	ck_assert_int_eq(allocations_of_burst(1024), 0);
	ck_assert_int_eq(allocations_of_burst(1025), 3);
}
