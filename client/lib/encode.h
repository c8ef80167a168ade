/* Parts of a job, from the caller's structures. The messages borrow from those. */
#ifndef CLIENT_LIB_ENCODE_H
#define CLIENT_LIB_ENCODE_H

#include <vix/client.h>

#include "base/problem.h"
#include "proto/arena.h"
#include "proto/vix.pb-c.h"

bool encode_options(struct arena *arena, Vix__Options *message, const struct vixc_options *options,
		    struct problem *problem);

/* Sets the zone to this process's, if the options have a `cron` and name none. */
bool encode_default_zone(struct arena *arena, const Vix__Options *options,
			 ProtobufCBinaryData *zone, struct problem *problem);

/* The list may be NULL. NULL if the arena ran out. */
ProtobufCBinaryData *encode_list(struct arena *arena, const char *const *list, size_t *count);

/* Makes it absolute. NULL is the current one. */
bool encode_directory(struct arena *arena, const char *directory, ProtobufCBinaryData *bytes,
		      struct problem *problem);

#endif
