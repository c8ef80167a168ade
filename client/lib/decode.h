/*
 * Copies of the protocol's messages as the public header's structures, in an arena. They are
 * complete only if the arena is not `exhausted` afterwards.
 */
#ifndef CLIENT_LIB_DECODE_H
#define CLIENT_LIB_DECODE_H

#include <vix/client.h>

#include "proto/arena.h"
#include "proto/vix.pb-c.h"

/* A state that this version does not know is none. */
static inline enum vixc_state decode_state(Vix__State state)
{
	return (unsigned)state <= VIXC_STATE_INTERRUPTED ? (enum vixc_state)state : VIXC_STATE_NONE;
}

/* Never VIXC_OK. */
enum vixc_code decode_code(const Vix__Error *error);

const struct vixc_status *decode_status(struct arena *arena, const Vix__Status *status);
const char *const *decode_reloaded(struct arena *arena, const Vix__Reloaded *reloaded);
const struct vixc_metrics *decode_metrics(struct arena *arena, const Vix__Metrics *metrics);
const struct vixc_event_batch *decode_events(struct arena *arena, const Vix__EventBatch *batch);
const struct vixc_queues *decode_queues(struct arena *arena, const Vix__Detail *detail);
const struct vixc_handlers *decode_handlers(struct arena *arena, const Vix__Detail *detail);
const struct vixc_daemon *decode_daemon(struct arena *arena, const struct vixc_daemon *daemon);

/* To these two, NULL is an empty message. */
const struct vixc_tally *decode_tally(struct arena *arena, const Vix__Tally *tally);
const struct vixc_page *decode_page(struct arena *arena, const Vix__Page *page);

#endif
