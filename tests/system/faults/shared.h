/* What the shim and the controls have in common. */
#ifndef TESTS_SYSTEM_FAULTS_SHARED_H
#define TESTS_SYSTEM_FAULTS_SHARED_H

#include <limits.h>
#include <sys/types.h>

#include "tests/system/faults/faults.h"

#define CONTROL_NAME "/faults"

/* Beside each file of the database lies a copy of it as of its last sync. */
#define SYNCED_SUFFIX ".synced"

struct joined {
	char text[PATH_MAX];
};

struct joined faults_join(const char *start, const char *end);
void faults_require(bool good, const char *what);

/* Makes the files equal in length, and in the bytes from `start` up to `end`. */
void faults_copy(int from, int to, off_t start, off_t end);

/* Counts a call, and returns the errno with which it is to fail, or zero. */
int fault_strikes(struct fault *fault);

/* Returns once syncs are not stalled. */
void faults_pass_stall(struct faults *faults);

#endif
