/* What the tests of crashes and faults share. */
#ifndef TESTS_SYSTEM_CRASH_SUPPORT_H
#define TESTS_SYSTEM_CRASH_SUPPORT_H

#include "tests/system/faults/faults.h"
#include "tests/system/harness.h"

#define WITH_PLUGIN "--plugin " BUILD_DIRECTORY "/tests/system/crash/.libs/plugin.so"

/* Starts the vixd whose disk and memory fail on demand, and gives the controls. */
struct faults *faulty_daemon_start(const char *flags);

/* SIGKILL, and a new daemon like the last. */
void daemon_crash_and_restart(void);

pid_t parent_of(pid_t pid);

/* Kills the keeper of a command that has replaced its shell, and waits until it is dead. */
void kill_keeper_of(pid_t command);

/* Makes what keepers have left look as if an earlier boot had. */
void pretend_reboot(void);

/* These wait until no log is left, and until no keeper has a file. */
void await_no_logs(void);
void await_no_keepers(void);

#endif
