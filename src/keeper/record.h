/*
 * A keeper's files, in the directory `keepers` of the state directory. They are named for its
 * process: PID-TICK.socket, on which it listens, and its record PID-TICK.slot, which describes its
 * latest attempt. The daemon creates and removes both.
 *
 * The keeper writes the record before the command runs, and again with its result, always in place
 * and without a sync: the page cache outlives every process, so within one boot an attempt that no
 * record names has not run. Only a keeper that exits with a result that no daemon has syncs it.
 *
 * A worker's keeper names each call in its record before the call runs. It writes their outcomes,
 * after the record's block, only when it has lost its daemon.
 */
#ifndef KEEPER_RECORD_H
#define KEEPER_RECORD_H

#include <errno.h>
#include <sys/un.h>

#include "keeper/procfs.h"
#include "keeper/protocol.h"
#include "proto/arena.h"

#define KEEPERS_DIRECTORY "keepers"
#define RECORD_SUFFIX ".slot"
#define SOCKET_SUFFIX ".socket"

enum {
	RECORD_SIZE = 4096, /* at most: one block, so a full disk cannot refuse a second write */
	BOOT_ID_SIZE = 36,
};

struct boot_id {
	uint8_t text[BOOT_ID_SIZE];
};

struct keeper_file_name {
	char text[48];
};

enum record_state {
	RECORD_EMPTY,
	RECORD_VALID,
	RECORD_DAMAGED, /* or missing, or of another version: it may have named any attempt */
	RECORD_UNREAD,	/* for want of memory or descriptors, so it is worth another try */
};

/* Those that return a bool set errno on failure. */
bool boot_id_read(struct boot_id *boot);

struct keeper_file_name keeper_file_name(struct process_name keeper, const char *suffix);
bool keeper_file_parse(const char *file_name, const char *suffix, struct process_name *keeper);

/* An address that is short enough wherever the directory lies. */
struct sockaddr_un keeper_address(int directory, const char *file_name);

/* Makes the file, and the way to it from the state directory, last through a power loss. */
bool keeper_file_sync(int directory, int file);

/* Safe between vfork and exec. */
bool record_write(int file, const Keeper__Record *record);

enum record_state record_parse(const uint8_t *data, size_t size, struct arena *arena,
			       Keeper__Record **record);
enum record_state record_read(int directory, struct process_name keeper, struct arena *arena,
			      Keeper__Record **record);

bool outcomes_write(int file, const Keeper__Outcomes *outcomes);

/* False only for want of memory or descriptors. They are NULL if there are none, or damaged. */
bool outcomes_read(int directory, struct process_name keeper, struct arena *arena,
		   Keeper__Outcomes **outcomes);

bool record_is_of(const Keeper__Record *record, const struct boot_id *boot);

static inline bool errno_is_shortage(int number)
{
	return number == EMFILE || number == ENFILE || number == ENOMEM || number == ENOBUFS;
}

/* Whether a result from a record or a message has a final state. */
bool result_is_final(const Vix__Attempt *result);

#endif
