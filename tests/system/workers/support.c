#include "tests/system/workers/support.h"

#include <stdlib.h>

char *puppet(const char *name, const char *keys)
{
	return text("[worker %s]\ncommand = '" SOURCE_DIRECTORY "/tests/system/workers/puppet'\n"
		    "environment = 'PATH=%s' 'HOME=%s'\n%s\n",
		    name, getenv("PATH"), getenv("HOME"), keys);
}

void start_with_puppet(const char *keys)
{
	daemon_start_configured(puppet("w", keys));
}

int give(const char *line)
{
	return run_number("vixctl handle --call w '%s'", line);
}

pid_t puppet_pid(void)
{
	return run_number("vixctl submit --call w :");
}

int figure(const char *name)
{
	return run_number(
		"vixctl metrics --prometheus | sed -n 's/^vixd_worker_%s{.* //p' | sed 1q", name);
}

int count_starts(void)
{
	return count_lines(file_read("starts"));
}
