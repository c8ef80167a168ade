/* The protocol's enum values as people read and type them: STATE_TIMED_OUT is "timed_out". */
#ifndef PROTO_NAMES_H
#define PROTO_NAMES_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "base/problem.h"

/* Returned by value, so that `enum_name(...).text` can be an argument of printf. */
struct name {
	char text[32];
};

/* enum_name(&vix__state__descriptor, state). A value that the enum lacks is "unknown". */
struct name enum_name(const ProtobufCEnumDescriptor *descriptor, int value);

/* Takes any letter case, and '-' for '_', but not "unspecified". A problem lists the choices. */
bool enum_parse(const ProtobufCEnumDescriptor *descriptor, const char *text, int *value,
		struct problem *problem);

#define MEMORY_RESOURCE "memory"

#define COMMAND_QUEUE "default"
#define CALL_QUEUE "calls"
#define HOOK_QUEUE "hooks"

/* The queue of a job that names none. */
static inline const char *default_queue(bool names_handler)
{
	return names_handler ? CALL_QUEUE : COMMAND_QUEUE;
}

#endif
