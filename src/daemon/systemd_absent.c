#include "daemon/systemd.h"

#include "base/clock.h"

bool systemd_take_listener(int *descriptor, UNUSED struct problem *problem)
{
	*descriptor = -1;
	return true;
}

bool systemd_notify(UNUSED const char *state)
{
	return false;
}

int64_t systemd_watchdog_limit(void)
{
	return FOREVER;
}
