/*
 * Preloaded, this lets a test step the wall clock of one daemon and its keepers. The step is the
 * target, in seconds, of the symbolic link that CLOCK_STEP_LINK names.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"

static int wall_timer = -1;

static long step_in_seconds(void)
{
	const char *link = getenv("CLOCK_STEP_LINK");
	char target[32] = "";

	if (!link || readlink(link, target, sizeof(target) - 1) < 0)
		return 0;
	return strtol(target, NULL, 10);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */

int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (syscall(SYS_clock_gettime, clock, time) < 0)
		return -1;
	if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
		time->tv_sec += step_in_seconds();
	return 0;
}

int timerfd_create(clockid_t clock, int flags)
{
	int timer = (int)syscall(SYS_timerfd_create, clock, flags);

	if (clock == CLOCK_REALTIME)
		wall_timer = timer;
	return timer;
}

/* The kernel knows of no step, so a wall timer rings soon, and its owner looks at the clock. */
int timerfd_settime(int timer, int flags, const struct itimerspec *setting, struct itimerspec *old)
{
	static const struct itimerspec soon = {.it_value.tv_nsec = 5 * MILLISECOND};

	if (timer == wall_timer && flags & TFD_TIMER_ABSTIME && setting->it_value.tv_sec > 0)
		return (int)syscall(SYS_timerfd_settime, timer, 0, &soon, old);
	return (int)syscall(SYS_timerfd_settime, timer, flags, setting, old);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
