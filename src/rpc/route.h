/* Turns a request into a call on the scheduler. */
#ifndef RPC_ROUTE_H
#define RPC_ROUTE_H

#include "jobs/requests/ticket.h"
#include "rpc/wire.h"

/* Takes the ticket. The parcel is what came with the request, or NULL. */
void route_request(struct ticket *ticket, const Vix__Request *request, const struct parcel *parcel);

/* Roughly how much the store may have to read to answer it. */
size_t route_reply_size(const Vix__Request *request);

/* About how much memory it holds while it waits for jobs. */
size_t route_parked_size(const Vix__Request *request, size_t frame_size);

bool route_is_shutdown(const Vix__Request *request);
bool route_is_for_events(const Vix__Request *request);

#endif
