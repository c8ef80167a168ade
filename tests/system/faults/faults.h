/*
 * Faults in the disk under the database, and in memory, with no hook in the product.
 *
 * The program under test links libfaults-shim.la with $(FAULTS_LINK_FLAGS); FAULTY_DAEMON is a vixd
 * built so. A test links libfaults.la, and makes the controls before the database is opened:
 *
 *	struct faults *faults = faults_attach(state_directory);
 *	daemon_start_under(WITH_FAULTS, "");
 *
 *	fault_once(&faults->write, 3, ENOSPC);	the third write from now fails
 *	fault_always(&faults->sync, EIO);	every sync fails
 *	fault_once(&faults->allocation, 7, ENOMEM);
 *	fault_once(&faults->sync, 2, FATAL);	the program dies of SIGKILL at its second sync
 *	fault_clear(&faults->sync);		mends it, and says whether anything failed
 *
 *	faults_stall(faults);			syncs hang
 *	faults_await_stall(faults);		returns once one does
 *	faults_stall(faults);			lets that one go on, and the next hangs
 *	faults_release(faults);
 *
 *	... SIGKILL the daemon and reap it ...
 *	faults_lose_power(state_directory);	what the database had not synced is gone
 *
 * The controls are a shared mapping of the file `faults` in the state directory, so they work from
 * any process and outlast a restart. From a shell, make that file with `touch`; then every write
 * and sync fails while `faults.ENOSPC` or `faults.EIO` exists beside it.
 *
 * Allocations are SQLite's, and the calls of malloc and its kin in the program's own
 * objects, on any thread; not those inside other shared libraries. Job output is not affected.
 */
#ifndef TESTS_SYSTEM_FAULTS_FAULTS_H
#define TESTS_SYSTEM_FAULTS_FAULTS_H

#include <stdatomic.h>
#include <stdbool.h>

#define FAULTY_DAEMON BUILD_DIRECTORY "/tests/system/faults/vixd"
#define WITH_FAULTS "env PATH=" BUILD_DIRECTORY "/tests/system/faults:\"$PATH\""

enum {
	FATAL = -1, /* in place of an errno */
};

struct fault {
	atomic_long seen; /* calls so far, failed or not */
	atomic_long first_failure, last_failure;
	atomic_int error;
	atomic_bool struck;
};

struct faults {
	struct fault write, sync, allocation;
	atomic_int stalling; /* the number of the stall, or zero */
	atomic_int stall_count, stalled;
	atomic_long bytes_read, bytes_written;
};

/* Like all here, it aborts if it cannot do its job. The mapping lasts as long as the process. */
struct faults *faults_attach(const char *state_directory);

void fault_once(struct fault *fault, long nth, int error);
void fault_always(struct fault *fault, int error);
bool fault_clear(struct fault *fault);

void faults_stall(struct faults *faults);
void faults_await_stall(struct faults *faults);
void faults_release(struct faults *faults);

void faults_lose_power(const char *state_directory);

#endif
