/* Requests in bulk and at the limits, and what they cost the daemon. */
#ifndef TESTS_SYSTEM_LIMITS_SUPPORT_H
#define TESTS_SYSTEM_LIMITS_SUPPORT_H

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/bytes.h"
#include "proto/limits.h"
#include "tests/system/harness.h"

#define CODE(name) VIX__ERROR_CODE__ERROR_CODE_##name
#define STATE(name) VIX__STATE__STATE_##name
#define MEBIBYTE ((size_t)1 << 20)

/* ---- Messages, which live until the test ends ---- */

ProtobufCBinaryData repeated(char byte, size_t size);
ProtobufCBinaryData noise(uint64_t seed, size_t size);
uint64_t *copies_of(uint64_t id, size_t count);

/* Both have options, for the caller to fill in. */
Vix__Job *call_of(const char *handler, ProtobufCBinaryData payload);
Vix__Job *command_of(const char *line);

/* Each has the tag 1. */
Vix__Request *post(Vix__Job *job);
Vix__Request *submit(Vix__Job *job);
Vix__Request *handle(Vix__Job *job);

/* CONTROL(SHOW, show, Show, .id = 7) lives until the end of its block. */
#define CONTROL(KIND, member, Type, ...)                                                        \
	control(&(Vix__Control){.base = PROTOBUF_C_MESSAGE_INIT(&vix__control__descriptor),     \
				.kind_case = VIX__CONTROL__KIND_##KIND,                         \
				.member = &(Vix__##Type){.base = PROTOBUF_C_MESSAGE_INIT(       \
								 &vix__##member##__descriptor), \
							 __VA_ARGS__}})
Vix__Request *control(Vix__Control *control);

/* So many frames of the request, with tags that rise from its own. */
ProtobufCBinaryData frames_of(const Vix__Request *request, size_t count);

/* ---- Exchanges ---- */

void send_many(int connection, const Vix__Request *request, size_t count);
void send_with_descriptors(int connection, ProtobufCBinaryData bytes, const int *descriptors,
			   size_t count);

/* Repeats the bytes until the daemon has stopped reading, or `most` are sent. Returns how many. */
size_t send_until_held_up(int connection, ProtobufCBinaryData bytes, size_t most);

/* These two require a reply that is no refusal. */
Vix__Reply *receive(int connection);
Vix__Reply *ask(int connection, const Vix__Request *request);

void expect_error(const Vix__Reply *reply, Vix__ErrorCode code, const char *words);
void expect_refused(int connection, const Vix__Request *request, Vix__ErrorCode code,
		    const char *words);

/* ---- The daemon's process ---- */

size_t daemon_memory(const char *field); /* in bytes; a field of /proc/PID/status, such as VmRSS */
int daemon_descriptor_count(void);

/* Sets a soft limit, and returns the one before. */
rlim_t daemon_limit(int resource, rlim_t limit);

/* Lets the daemon's data grow by no more than this, except under a sanitizer. */
void daemon_cap_memory(size_t growth);
const char *if_sanitized(void);

/* Starts a daemon with such a cap, and connects to it. */
int start_capped(const char *flags, size_t mebibytes);

#endif
