#include "daemon/systemd.h"

#include <errno.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/late.h"

/* All NULL unless a service manager has started the daemon. */
static struct {
	__typeof__(sd_listen_fds) *listen_fds;
	__typeof__(sd_is_socket_unix) *is_socket_unix;
	__typeof__(sd_watchdog_enabled) *watchdog_enabled;
	__typeof__(sd_notify) *notify;
} sd;

static bool load_library(struct problem *problem)
{
#define LOOK_UP(name) (sd.name = LATE_FIND("libsystemd.so.0", sd_##name, problem))
	return LOOK_UP(listen_fds) && LOOK_UP(is_socket_unix) && LOOK_UP(watchdog_enabled) &&
	       LOOK_UP(notify);
}

bool systemd_take_listener(int *descriptor, struct problem *problem)
{
	*descriptor = -1;
	if (!getenv("NOTIFY_SOCKET") && !getenv("LISTEN_FDS"))
		return true;
	if (!load_library(problem))
		return false;

	const int count = sd.listen_fds(true);

	if (count == 0)
		return true;
	if (count < 0) {
		errno = -count;
		return problem_system(problem, "cannot take the socket from systemd");
	}
	if (count > 1 || sd.is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, true, NULL, 0) <= 0)
		return problem_set(problem,
				   "systemd must pass exactly one listening Unix socket; give "
				   "vixd.socket one ListenStream with a path, and Accept=no");
	*descriptor = SD_LISTEN_FDS_START;
	return true;
}

bool systemd_notify(const char *state)
{
	return sd.notify && sd.notify(false, state) != 0;
}

int64_t systemd_watchdog_limit(void)
{
	uint64_t limit;

	if (!sd.notify || sd.watchdog_enabled(false, &limit) <= 0 || limit > FOREVER / MICROSECOND)
		return FOREVER;
	return (int64_t)limit * MICROSECOND;
}
