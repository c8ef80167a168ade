/*
 * A keeper's files, in the directory `keepers` of the state directory. They are named for its
 * process: PID-TICK.socket, on which it listens, and PID-TICK.slot, which tells of its latest
 * attempt.
 *
 * A slot is written before the command runs, and again with its result, always in place and
 * without a sync: the page cache outlives every process, so within one boot an attempt that no slot
 * mentions has not run. Only a keeper that must leave a result behind syncs it.
 */
#ifndef KEEPER_SLOT_H
#define KEEPER_SLOT_H

#include <sys/un.h>

#include "keeper/process.h"
#include "keeper/protocol.h"
#include "proto/arena.h"

#define SLOT_DIRECTORY "keepers"
#define SLOT_SUFFIX ".slot"
#define SOCKET_SUFFIX ".socket"

enum {
	SLOT_SIZE = 4096, /* at most: one block, so a full disk cannot refuse a second write */
	BOOT_ID_SIZE = 36,
};

struct boot_id {
	uint8_t text[BOOT_ID_SIZE];
};

struct slot_name {
	char text[48];
};

enum slot_state {
	SLOT_EMPTY,
	SLOT_VALID,
	SLOT_DAMAGED, /* or unreadable, or of another version: it may have told of any attempt */
	SLOT_UNREAD,  /* for want of memory or descriptors, so it is worth another try */
};

/* Those that return a bool set errno on failure. */
bool boot_id_read(struct boot_id *boot);

struct slot_name slot_name(struct process_name keeper, const char *suffix);
bool slot_name_parse(const char *file_name, const char *suffix, struct process_name *keeper);

/* An address that is short enough wherever the directory lies. */
struct sockaddr_un slot_address(int directory, const char *file_name);

/* Safe between vfork and exec. */
bool slot_write(int file, const Keeper__Slot *slot);
bool slot_sync(int directory, int file);

enum slot_state slot_parse(const uint8_t *data, size_t size, struct arena *arena,
			   Keeper__Slot **slot);
enum slot_state slot_read(int directory, struct process_name keeper, struct arena *arena,
			  Keeper__Slot **slot);

/* Removes the socket too. */
void slot_remove(int directory, struct process_name keeper);

/* Whether a result from a slot or a message is fit to be an attempt's last word. */
bool result_is_final(const Vix__Attempt *result);

#endif
