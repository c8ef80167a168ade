/* Starting programs, and looking at processes. Every failure is fatal. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/macros.h"

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The caller owns the string. */
char *formatted(const char *format, ...) PRINTF_LIKE(1);

/* The user's PATH, and the directory in which Debian keeps servers. */
const char *search_path(void);
bool program_exists(const char *program);

/* The child is killed if its parent ends first. */
pid_t process_fork(void);

/* Its output is dropped, and its errors go to the trial's log. */
pid_t process_start(const char *const *arguments);

/* Waits for it to exit with status 0. */
void process_finish(pid_t process);
void shell(const char *script);

/* For a loop that waits for a server to listen. */
void process_expect_alive(pid_t process);

uint64_t process_resident_bytes(pid_t process);

/* How often its threads have gone to sleep. */
uint64_t process_sleeps(pid_t process);

/* Of those that live, and of those that have been reaped. */
int64_t descendants_processor_time(void);

/* Kills and reaps them all. The caller is a subreaper. */
void descendants_end(void);

/* Uses so much processor time. */
static inline void compute(int64_t duration)
{
	if (duration == 0)
		return;

	int64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + duration;

	while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end)
		;
}

#endif
