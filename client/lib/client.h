#ifndef CLIENT_LIB_CLIENT_H
#define CLIENT_LIB_CLIENT_H

#include "base/spares.h"
#include "base/spin.h"
#include "client/lib/future.h"
#include "client/lib/tags.h"
#include "client/lib/watch.h"
#include "client/lib/wire.h"

/* How often an absent or draining daemon is tried. */
#define TICK (25 * MILLISECOND)

enum socket_kind {
	SOCKET_NAMED,
	SOCKET_OF_USER,
	SOCKET_OF_SYSTEM,
};

/* Times are on the monotonic clock. */
struct vixc_client {
	char *path; /* NULL for the user's socket until it is first needed */
	enum socket_kind socket_kind;
	int64_t patience;
	bool waits_for_daemon;
	uint64_t id;	      /* random, once it has connected */
	uint64_t last_number; /* of a post or handle */

	struct wire wire;
	struct tags tags;
	bool greeted; /* the daemon's Hello has come on this connection */
	bool has_met; /* on this or an earlier one, so `daemon` is set */
	bool store_changed;
	bool said_farewell; /* the daemon is exiting, and has answered all that it took */
	bool may_be_old;    /* our version was refused, so this connection offers the first too */
	uint32_t version;   /* of the protocol, once greeted */
	struct vixc_daemon daemon;
	char software[64];
	int64_t alarm;		 /* when session_tick is due; 0 for never */
	int64_t timeouts_due_at; /* likewise for timeouts_check */
	uint64_t read_count;	 /* of reads that brought something */
	int64_t greet_by;
	int64_t greeted_at; /* on CLOCK_BOOTTIME */
	int64_t give_up_at; /* on a daemon that has gone; 0 while there is none such */

	struct future_list held;
	struct future_list sent;
	struct future_list deferred;
	struct future_list due;
	struct spares spares;
	size_t held_size;     /* roughly, in bytes */
	size_t pending_count; /* futures that have not ended, or are DUE */
	size_t durable_count; /* with TRAIT_DURABLE */
	size_t durable_size;  /* of their requests */
	uint64_t made_count;
	size_t live_count; /* futures that are not spares */
	size_t made_since_read;
	struct vixc_future out_of_memory;

	bool is_polling;      /* for the DEFERRED futures */
	struct problem doubt; /* why the DEFERRED futures that are in doubt are so */

	struct arena incoming; /* the reply that is being handled */
	struct arena outgoing; /* the request that is being made */
	struct spin spin;
	struct watch watch;
	bool *is_ours; /* false in a child, until fork_check */
	bool in_callback;
	bool closed;
};

/* Every future that is SENT, DEFERRED or HELD. The body may end it, but may not break. */
#define FOR_EACH_UNANSWERED(future, client)                                                   \
	for (struct future_list *                                                             \
		     lists[] = {&(client)->sent, &(client)->deferred, &(client)->held, NULL}, \
		     **list = lists;                                                          \
	     *list; list++)                                                                   \
		FOR_EACH_FUTURE(future, *list)

/* When the client has something to do even if the socket is quiet. Zero for never. */
static inline int64_t client_alarm(const struct vixc_client *client)
{
	if (!client->alarm || !client->timeouts_due_at)
		return client->alarm ? client->alarm : client->timeouts_due_at;
	return MIN(client->alarm, client->timeouts_due_at);
}

/* A NEW future, once the daemon is not too far behind; or one that has ended with an error. */
struct vixc_future *client_begin(struct vixc_client *client, unsigned traits);

/* The same for a wait, whose timeout counts from now. */
struct vixc_future *client_begin_timed(struct vixc_client *client, unsigned traits,
				       int64_t timeout);

/* The library's own request for the metrics, once greeted. It neither waits nor runs callbacks. */
struct vixc_future *client_probe(struct vixc_client *client);

/* Sends a NEW future's request, which it tags, and returns that future. */
struct vixc_future *client_send(struct vixc_future *future, Vix__Request *request);

#endif
