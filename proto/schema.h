/*
 * Whether a version of the protocol has all that a request uses: every field and every enum value,
 * at any depth. It works from the descriptors, so an addition to vix.proto needs no code here.
 */
#ifndef PROTO_SCHEMA_H
#define PROTO_SCHEMA_H

#include "base/problem.h"
#include "proto/vix.pb-c.h"

/* The refusal, from the daemon or from the library. It takes the name of what is lacking. */
#define OLDER_DAEMON_FORMAT                                                                      \
	"the running vixd is older than this program and lacks %s; restart it, as vixd(8) says " \
	"under Upgrading"

/* If not, the problem is the name of the first thing that it lacks: "field 15 of Options". */
bool schema_covers(uint32_t version, const Vix__Request *request, struct problem *problem);

/* Of the member that holds the field in its message's structure; a pointer if it is repeated. */
size_t schema_member_size(const ProtobufCFieldDescriptor *field);

#endif
