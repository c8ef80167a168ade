/* Names of states and the like, and the exit code of an outcome. */
#include <string.h>
#include <vix/client.h>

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

/* Never zero, even for a command that failed without a code of its own. */
static int failure_code(const struct vixc_status *status)
{
	const struct vixc_attempt *attempt = status ? status->last_attempt : NULL;

	if (attempt && attempt->signal)
		return VIXC_EXIT_SIGNAL + attempt->signal;
	return attempt && attempt->exit_code > 0 ? attempt->exit_code : VIXC_EXIT_CALL_FAILED;
}

int vixc_exit_code(const struct vixc_reply *reply)
{
	if (reply->error.code == VIXC_ERROR_OUTCOME_UNKNOWN)
		return VIXC_EXIT_OUTCOME_UNKNOWN;
	if (reply->error.code == VIXC_ERROR_TIMED_OUT)
		return VIXC_EXIT_WAIT_TIMED_OUT;
	if (reply->error.code != VIXC_OK)
		return VIXC_EXIT_ERROR;
	switch (reply->state) {
	case VIXC_STATE_FAILED:
		return failure_code(reply->status);
	case VIXC_STATE_TIMED_OUT:
		return VIXC_EXIT_TIMED_OUT;
	case VIXC_STATE_CANCELLED:
		return VIXC_EXIT_CANCELLED;
	case VIXC_STATE_SKIPPED:
		return VIXC_EXIT_SKIPPED;
	case VIXC_STATE_INTERRUPTED:
		return VIXC_EXIT_INTERRUPTED;
	default:
		return 0;
	}
}
