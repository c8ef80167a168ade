/* when_all and when_any. A group lists the members that have not ended; the rest may be freed. */
#include "async/group.h"

#include "async/op.h"

static void cancel_members(struct vix_op *group, enum vix_error reason)
{
	for (struct vix_op *member = group->internal.of.group.members; member;
	     member = member->internal.next_member)
		op_cancel(member, reason);
}

static void leave(struct vix_op *member)
{
	DL_DELETE2(member->internal.group->internal.of.group.members, member, internal.prev_member,
		   internal.next_member);
	member->internal.group = NULL;
}

static void disband(struct vix_op *group)
{
	for (struct vix_op *member = group->internal.of.group.members; member;
	     member = member->internal.next_member)
		member->internal.group = NULL;
	group->internal.of.group.members = NULL;
}

void group_member_ended(struct vix_op *member)
{
	struct vix_op *group = member->internal.group;

	leave(member);
	if (!group->error)
		group->error = member->error;
	if (group->internal.of.group.any) {
		group->result.index = member->internal.member_index;
		if (group->internal.of.group.cancels_others)
			cancel_members(group, VIX_ERROR_CANCELLED);
		disband(group);
	}
	if (!group->internal.of.group.members)
		op_finish(group, group->error);
}

static enum vix_error enrol(struct vix_context *context, struct vix_op *group,
			    struct vix_op *member, size_t index)
{
	if (!member || !vix_op_is_pending(member) || member->internal.context != context)
		return VIX_ERROR_INVALID_ARGUMENT;
	if (member->internal.group)
		return VIX_ERROR_BUSY;
	member->internal.group = group;
	member->internal.member_index = index;
	DL_APPEND2(group->internal.of.group.members, member, internal.prev_member,
		   internal.next_member);
	return VIX_OK;
}

static enum vix_error begin(struct vix_context *context, struct vix_op *op,
			    struct vix_op *const *members, size_t count, struct vix_token *token,
			    vix_done_function *done)
{
	static const struct vix_op_kind kind = {.cancel = cancel_members};
	enum vix_error error = op_check_context(context, op);

	if (error)
		return error;
	op->internal.of.group.members = NULL;
	for (size_t i = 0; i < count && !error; i++)
		error = enrol(context, op, members[i], i);
	if (error) {
		disband(op);
		return error;
	}
	cpu_keep_order(&context->cpu);

	/* Even with a token that is set already, the group waits for its members. */
	op_begin_unwatched(context, op, &kind, done);

	enum vix_error reason = op_watch(op, token);

	if (count == 0)
		op_finish(op, reason);
	else if (reason)
		cancel_members(op, reason);
	return VIX_OK;
}

enum vix_error vix_when_all(struct vix_context *context, struct vix_op *op,
			    struct vix_op *const *members, size_t count, struct vix_token *token,
			    vix_done_function *done)
{
	enum vix_error error = begin(context, op, members, count, token, done);

	if (!error)
		op->internal.of.group.any = false;
	return error;
}

enum vix_error vix_when_any(struct vix_context *context, struct vix_op *op,
			    struct vix_op *const *members, size_t count, enum vix_others others,
			    struct vix_token *token, vix_done_function *done)
{
	if (count == 0)
		return VIX_ERROR_INVALID_ARGUMENT;

	enum vix_error error = begin(context, op, members, count, token, done);

	if (!error) {
		op->internal.of.group.any = true;
		op->internal.of.group.cancels_others = others == VIX_OTHERS_CANCEL;
	}
	return error;
}
