#include "tests/system/upgrade/support.h"

#include <stdlib.h>

static const char *release;

/* Before the harness clears the environment. */
__attribute__((constructor)) static void find_release(void)
{
	release = getenv("RELEASE_PREFIX");
}

void use_release(void)
{
	ck_assert_msg(release, "run this through `make check-upgrade`");
	setenv("RELEASE", release, true);
	file_write("hello", "hello\n");
}

void start_daemon(const char *version)
{
	daemon_spawn(version, "--slots 2 --plugin \"$RELEASE/lib/vixd/checksum.so\"");
	AWAIT(shell(OLD "vixctl metrics").status == 0);
}
