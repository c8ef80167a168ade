/* The inside of an open database, for this folder alone. */
#ifndef STORE_CONNECTION_H
#define STORE_CONNECTION_H

#include <sqlite3.h>

#include "store/database.h"
#include "store/origins.h"

enum {
	PAGE_BYTES = 4096
};

struct database {
	sqlite3 *handle;
	char *directory;
	char *path;
	uint64_t identity;
	struct statement *statements;
	uint64_t commits;    /* since the opening, or since the WAL was truncated */
	struct scrub *scrub; /* NULL until the first */

	unsigned depth; /* of nested transactions */
	bool accepted;	/* it was opened in full */
	bool damaged;
	bool in_doubt;	       /* a failed commit may be on disk, and no other has followed */
	int wal_pages;	       /* as of the last commit */
	size_t wal_payloads;   /* the pages that large payloads fill in it */
	bool checkpoint_due;   /* after the next commit */
	bool scrub_requested;  /* by the write that is running */
	bool output_to_remove; /* discarded_output may name files that still exist */
	uint64_t output_removed_up_to; /* the ids in it whose files are gone; or zero */
	bool may_have_dependencies;    /* false spares each plain job a search for them */

	struct origin_range open_origins; /* which this transaction may yet extend */

	struct completions {
		uint64_t history; /* as of the last pruning */
		int64_t newest;	  /* the number of a row; zero until it has been read */
		int64_t swept_to;
	} completions;
};

#endif
