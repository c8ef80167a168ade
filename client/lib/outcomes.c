/* Names of states and the like, and the exit code of an outcome. */
#include <string.h>
#include <vix/client.h>

#include "proto/exit_code.h"
#include "proto/names.h"
#include "proto/vix.pb-c.h"

static struct vixc_name name_of(const ProtobufCEnumDescriptor *descriptor, unsigned value)
{
	struct name name = enum_name(descriptor, (int)value);
	struct vixc_name copy;

	_Static_assert(sizeof(copy.text) == sizeof(name.text), "names of one length");
	memcpy(copy.text, name.text, sizeof(copy.text));
	return copy;
}

static unsigned value_of(const ProtobufCEnumDescriptor *descriptor, const char *name)
{
	struct problem ignored;
	int value = 0;

	return enum_parse(descriptor, name, &value, &ignored) ? (unsigned)value : 0;
}

struct vixc_name vixc_state_name(enum vixc_state state)
{
	return name_of(&vix__state__descriptor, state);
}

struct vixc_name vixc_verb_name(enum vixc_verb verb)
{
	return name_of(&vix__verb__descriptor, verb);
}

struct vixc_name vixc_policy_name(enum vixc_policy policy)
{
	return name_of(&vix__policy__descriptor, policy);
}

struct vixc_name vixc_phase_name(enum vixc_phase phase)
{
	return name_of(&vix__phase__descriptor, phase);
}

struct vixc_name vixc_event_kind_name(enum vixc_event_kind kind)
{
	return name_of(&vix__event_kind__descriptor, kind);
}

enum vixc_state vixc_state_parse(const char *name)
{
	return value_of(&vix__state__descriptor, name);
}

enum vixc_policy vixc_policy_parse(const char *name)
{
	return value_of(&vix__policy__descriptor, name);
}

#define SAME_CODE(name) _Static_assert((int)VIXC_EXIT_##name == (int)EXIT_##name, #name)

SAME_CODE(CALL_FAILED);
SAME_CODE(SKIPPED);
SAME_CODE(INTERRUPTED);
SAME_CODE(CANCELLED);
SAME_CODE(TIMED_OUT);
SAME_CODE(SIGNAL);

int vixc_exit_code(const struct vixc_reply *reply)
{
	if (reply->error.code == VIXC_ERROR_OUTCOME_UNKNOWN)
		return VIXC_EXIT_OUTCOME_UNKNOWN;
	if (reply->error.code == VIXC_ERROR_TIMED_OUT)
		return VIXC_EXIT_WAIT_TIMED_OUT;
	if (reply->error.code != VIXC_OK)
		return VIXC_EXIT_ERROR;

	const struct vixc_attempt *last = reply->status ? reply->status->last_attempt : NULL;

	return exit_code_of((Vix__State)reply->state, last ? last->exit_code : 0,
			    last ? last->signal : 0);
}
