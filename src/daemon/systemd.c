#include "daemon/systemd.h"

#include <errno.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"

bool systemd_take_listener(int *descriptor, struct problem *problem)
{
	int count = sd_listen_fds(true);

	*descriptor = -1;
	if (count == 0)
		return true;
	if (count < 0) {
		errno = -count;
		return problem_system(problem, "cannot take the socket from systemd");
	}
	if (count > 1 || sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, true, NULL, 0) <= 0)
		return problem_set(problem,
				   "systemd must pass exactly one listening Unix socket; give "
				   "vixd.socket one ListenStream with a path, and Accept=no");
	*descriptor = SD_LISTEN_FDS_START;
	return true;
}

bool systemd_notify(const char *state)
{
	return sd_notify(false, state) != 0;
}

int64_t systemd_watchdog_limit(void)
{
	uint64_t limit;

	if (sd_watchdog_enabled(false, &limit) <= 0 || limit > FOREVER / MICROSECOND)
		return FOREVER;
	return (int64_t)limit * MICROSECOND;
}
