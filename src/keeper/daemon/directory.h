/*
 * The directory `keepers`. Only the daemon creates and removes files in it: two for each keeper
 * (keeper/record.h), and the file `boot`, which names the boot and the machine and counts the
 * keepers. While `boot` is there, it vouches that every attempt of that boot which reached a keeper
 * is known to one of so many keepers. So the next daemon can tell that files have been removed.
 *
 * All of this blocks. After start-up, it belongs to the I/O thread.
 */
#ifndef KEEPER_DAEMON_DIRECTORY_H
#define KEEPER_DAEMON_DIRECTORY_H

#include <limits.h>

#include "base/problem.h"
#include "keeper/record.h"

#define BOOT_FILE "boot"

/* Clones share the id and strangers may share the name, so both must match. Padded with NULs. */
struct machine {
	char id[35];
	char name[HOST_NAME_MAX + 1];
};

/* As it is stored. Version 0.1 wrote the boot's id alone. */
struct boot_file {
	struct boot_id boot;
	struct machine machine;
	uint32_t keeper_count; /* little-endian */
};

/* Where the last daemon ran, as far as its files prove. */
enum origin {
	ORIGIN_THIS_BOOT,     /* and every keeper's files are there */
	ORIGIN_UNKNOWN,	      /* files have been removed or damaged */
	ORIGIN_EARLIER_BOOT,  /* of this machine */
	ORIGIN_OTHER_MACHINE, /* or this one, under another name */
	ORIGIN_OTHER_BOOT,    /* of a machine that was not recorded */
};

struct directory {
	char *state_directory;
	int descriptor;
	struct boot_id boot;
	struct machine machine;
	uint32_t keeper_count;
	bool vouching; /* `boot` is this daemon's to keep up to date */
};

/* What directory_open found. The caller frees the array. */
struct listing {
	struct process_name *keepers;
	size_t count;
	enum origin origin;
	struct boot_file last;
};

/* The directory must be closed afterwards, on failure too. */
bool directory_open(struct directory *directory, const char *state_directory,
		    struct listing *listing, struct problem *problem);
void directory_close(struct directory *directory);

/* Makes it anew if it has been removed. Sets errno on failure. */
bool directory_reopen(struct directory *directory);

/* Counts a keeper whose files have been created, before it gets an order. */
void directory_add(struct directory *directory);
void directory_remove(struct directory *directory, struct process_name keeper);

/* Writes `boot`. A sync saves the machine's name, which after a power loss proves a restart. */
void directory_vouch(struct directory *directory, bool sync);

/* Removes `boot`. */
void directory_disclaim(struct directory *directory);

#endif
