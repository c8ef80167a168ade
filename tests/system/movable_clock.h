/* A daemon whose clocks the test moves; see clock_shim.c. */
#ifndef TESTS_SYSTEM_MOVABLE_CLOCK_H
#define TESTS_SYSTEM_MOVABLE_CLOCK_H

#include "tests/system/harness.h"

static inline void start_with_movable_clock(void)
{
	daemon_start_under("env CLOCK_STEP_LINK=$HOME/clock CLOCK_SUSPEND_LINK=$HOME/suspended "
			   "LD_PRELOAD=" BUILD_DIRECTORY "/tests/system/.libs/clock_shim.so",
			   "--plugin " BUILD_DIRECTORY "/.libs/checksum.so");
}

static inline void set_clock_ahead(int64_t step)
{
	run("ln -sfn -- %d clock", (int)(step / SECOND));
}

static inline void suspend_for(int64_t duration)
{
	run("ln -sfn %d suspended", (int)(duration / SECOND));
}

static inline void await_runs(int id, uint32_t count)
{
	AWAIT(job_status(id)->attempt_count >= count);
}

#endif
