#include "support.h"

TEST(a_sleep_never_ends_early)
{
	for (int64_t delay = 0; delay < 3 * MILLISECOND; delay += 300 * MICROSECOND) {
		int64_t start = clock_monotonic();

		run_for(delay);
		ck_assert_int_ge(clock_monotonic() - start, delay);
	}
}

TEST(a_wall_clock_wait_ends_at_the_time_asked_for_or_at_once_if_that_is_past)
{
	const int64_t times[] = {clock_wall() + 5 * MILLISECOND, clock_wall() - DAY, 0, -DAY};
	struct vix_op op = {0};

	for (size_t i = 0; i < ARRAY_LENGTH(times); i++) {
		OK(vix_sleep_until(context, &op, times[i], NULL, note));
		ENDS(&op, VIX_OK);
		ck_assert_int_ge(clock_wall(), times[i]);
	}
}

TEST(a_boottime_timer_fires_at_its_time_and_is_released_by_a_stop)
{
	struct letter soon = {'s'}, never = {'n'};
	const int64_t time = clock_boottime() + 5 * MILLISECOND;

	OK(vix_timer_start_at_boottime(context, &never.timer, time + DAY, trace_timer,
				       trace_timer));
	OK(vix_timer_start_at_boottime(context, &soon.timer, time, trace_timer, NULL));
	while (!trace[0])
		take_turns();
	ck_assert_int_ge(clock_boottime(), time);
	ck_assert_str_eq(trace, "s");
	vix_context_stop_service(context, VIX_SERVICE_TIMERS);
	take_turns();
	ck_assert_str_eq(trace, "sn");
}

TEST(timers_fire_by_deadline_and_then_in_the_order_of_starting)
{
	struct letter letters[] = {{'d'}, {'a'}, {'b'}, {'c'}};
	const int64_t times[] = {3, 1, 2, 2};

	for (size_t i = 0; i < ARRAY_LENGTH(letters); i++)
		OK(vix_timer_start_at(context, &letters[i].timer, times[i], trace_timer, NULL));
	ck_assert_str_eq(trace, "");
	while (strlen(trace) < 4)
		take_turns();
	ck_assert_str_eq(trace, "abcd");
}

static void trace_sleep(struct vix_op *op UNUSED, enum vix_error error UNUSED)
{
	add_to_trace('s');
}

TEST(sleeps_and_callback_timers_share_one_order)
{
	struct letter before = {'a'}, after = {'b'};
	struct vix_op op = {0};

	OK(vix_timer_start(context, &before.timer, 0, trace_timer, NULL));
	OK(vix_sleep(context, &op, 0, NULL, trace_sleep));
	OK(vix_timer_start(context, &after.timer, 0, trace_timer, NULL));
	run_for(0);
	ck_assert_str_eq(trace, "asb");
}

TEST(a_cancelled_timer_never_fires_and_a_restarted_one_moves)
{
	struct letter cancelled = {'x'}, moved = {'m'};

	OK(vix_timer_start(context, &cancelled.timer, 0, trace_timer, trace_timer));
	OK(vix_timer_start(context, &moved.timer, VIX_FOREVER, trace_timer, NULL));
	OK(vix_timer_start(context, &moved.timer, 0, trace_timer, NULL));
	ck_assert(vix_timer_cancel(&cancelled.timer));
	ck_assert(!vix_timer_cancel(&cancelled.timer));
	run_for(0);
	ck_assert_str_eq(trace, "m");
	ck_assert(!vix_timer_cancel(&moved.timer));
}

TEST(a_cancelled_timer_does_not_wake_the_loop)
{
	struct letter early = {'x'};
	struct vix_op op = {0};

	OK(vix_timer_start(context, &early.timer, 10 * MILLISECOND, trace_timer, NULL));
	take_turns();
	vix_timer_cancel(&early.timer);
	OK(vix_sleep(context, &op, 30 * MILLISECOND, NULL, note));
	ENDS(&op, VIX_OK);
	ck_assert_int_le(calls.sleeps, 1);
}

static void fire_again(struct vix_timer *timer)
{
	OK(vix_timer_start_at(context, timer, 0, fire_again, NULL));
}

TEST(a_timer_that_is_always_due_does_not_hold_the_loop)
{
	struct vix_timer timer = {0};

	fire_again(&timer);
	run_for(MILLISECOND);
	ck_assert(vix_timer_cancel(&timer));
}

static void trace_release(struct vix_timer *timer UNUSED)
{
	add_to_trace('r');
}

TEST(stopping_the_service_releases_sleepers_and_timers_and_fires_none)
{
	struct letter due = {'x'}, wall = {'x'}, bare = {'x'};
	struct vix_op op = {0};

	OK(vix_timer_start(context, &due.timer, 0, trace_timer, trace_release));
	OK(vix_timer_start(context, &bare.timer, 0, trace_timer, NULL));
	OK(vix_timer_start_at(context, &wall.timer, 0, trace_timer, trace_release));
	OK(vix_sleep(context, &op, 30 * SECOND, NULL, note));
	vix_context_stop_service(context, VIX_SERVICE_TIMERS);
	ck_assert_str_eq(trace, "");
	ENDS(&op, VIX_ERROR_STOPPED);
	ck_assert_str_eq(trace, "rr");
	FAILS(vix_timer_start(context, &due.timer, 0, trace_timer, NULL), STOPPED);
}

enum {
	MANY = 100000
};

static struct entry {
	struct vix_timer timer;
	int64_t time;
	bool live;
} entries[MANY];
static int64_t last_time;
static int live, faults;

static void check_entry(struct vix_timer *timer)
{
	struct entry *entry = CONTAINER_OF(timer, struct entry, timer);

	faults += !entry->live || entry->time < last_time;
	last_time = entry->time;
	entry->live = false;
	live--;
}

TEST(many_timers_started_moved_and_cancelled_at_random_fire_in_order_for_one_system_call)
{
	uint64_t seed = test_seed();

	for (int i = 0; i < 3 * MANY; i++) {
		struct entry *entry = &entries[test_random(&seed, MANY)];
		bool was_live = entry->live;

		entry->live = test_random(&seed, 4) > 0;
		entry->time = (int64_t)test_random(&seed, MANY);
		live += entry->live - was_live;
		if (entry->live)
			faults += vix_timer_start_at(context, &entry->timer, entry->time,
						     check_entry, NULL) != VIX_OK;
		else
			faults += vix_timer_cancel(&entry->timer) != was_live;
	}
	while (live > 0)
		take_turns();
	ck_assert_int_eq(faults, 0);
	ck_assert_int_eq(calls.timerfd_settime, 1);
}
