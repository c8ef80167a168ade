/* A test finds the release under $RELEASE, and this version's programs on PATH. */
#ifndef TESTS_SYSTEM_UPGRADE_SUPPORT_H
#define TESTS_SYSTEM_UPGRADE_SUPPORT_H

#include "tests/system/harness.h"

/* Each goes before a command, and chooses the vixd and vixctl that it finds. */
#define OLD "env PATH=\"$RELEASE/bin:$PATH\" "
#define NEW ""

#define FILL "'" SOURCE_DIRECTORY "/tests/system/upgrade/fill'"
#define SURVEY "'" SOURCE_DIRECTORY "/tests/system/upgrade/survey'"

/* Among the jobs of `fill`. */
enum filled_job {
	FAILED = 3,
	SKIPPED,
	CHECKSUM = 13,
	QUEUED = 15,
	QUEUED_CALL,
	DEPENDENT,
	AT_GATE_A = 22,
	AT_GATE_B,
	AT_GATE_C,
	AFTER_GATE_A,
};

/* Sets $RELEASE, and writes the file that `fill` has a checksum taken of. */
void use_release(void);

/* Starts the OLD or the NEW daemon, with the release's example plugin. */
void start_daemon(const char *version);

#endif
