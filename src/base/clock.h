/* Every time and duration in the project is a count of nanoseconds in an int64_t. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define FOREVER INT64_MAX

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_monotonic(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* Like the monotonic clock, but it also counts the time that the machine is suspended. */
static inline int64_t clock_boottime(void)
{
	return clock_read(CLOCK_BOOTTIME);
}

/* Since the Unix epoch. */
static inline int64_t clock_wall(void)
{
	return clock_read(CLOCK_REALTIME);
}

/* Added to an earlier boottime, this gives a wall time that is neither early nor in the future. */
static inline int64_t clock_wall_offset(void)
{
	const int64_t boottime = clock_boottime();

	return clock_wall() - boottime;
}

/* A sum that stops at FOREVER. The duration is not negative. */
static inline int64_t clock_add(int64_t time, int64_t duration)
{
	int64_t sum;

	return __builtin_add_overflow(time, duration, &sum) ? FOREVER : sum;
}

/* On the monotonic clock. A negative delay counts as none. */
static inline int64_t clock_after(int64_t delay)
{
	return clock_add(clock_monotonic(), delay > 0 ? delay : 0);
}

/* Where time_t has 32 bits, it stops at the last second that fits. */
static inline struct timespec clock_timespec(int64_t time)
{
	const int64_t last = sizeof(time_t) < sizeof(int64_t) ? INT32_MAX : INT64_MAX;
	const int64_t seconds = time / SECOND;

	return (struct timespec){.tv_sec = (time_t)(seconds < last ? seconds : last),
				 .tv_nsec = (long)(time % SECOND)};
}

#endif
