/* The inside of a connection and its requests, for this folder alone. */
#ifndef RPC_STATE_H
#define RPC_STATE_H

#include "jobs/requests/ticket.h"
#include "rpc/connection.h"
#include "rpc/wire.h"

struct connection {
	struct wire wire;
	struct connections *connections;
	LIST_ENTRY(connection) link;
	bool greeted;
	uint32_t version;
	bool owes_farewell; /* the daemon is exiting */
	bool finished;	    /* it will bring no more requests */
	bool reads_events;
	bool awaits_exit;
	struct vix_timer pause; /* before a request that has to wait is tried again */

	struct request_list requests;
	size_t request_count;
	size_t charged;

	uint64_t job_id;    /* of the job that the client is part of, or zero */
	uint64_t worker_id; /* likewise */

	uint64_t client_id;
	int64_t greeted_at;	 /* on CLOCK_BOOTTIME */
	struct resends *resends; /* while they come */
};

struct request {
	struct ticket ticket;
	struct connection *connection; /* NULL once that has closed */
	LIST_ENTRY(request) link;      /* in its connection, or else among the orphans */
	bool is_orphan;
	uint64_t tag;
	uint32_t charge;
	uint32_t parked_charge;
};

#endif
