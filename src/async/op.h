/*
 * What all operations share.
 *
 *	IDLE --op_begin--> PENDING --op_finish--> FINISHED --the loop calls back--> IDLE
 */
#ifndef ASYNC_OP_H
#define ASYNC_OP_H

#include <utlist.h>

#include "async/context.h"

#define OP_LIST_APPEND(list, op) DL_APPEND2(list, op, internal.prev, internal.next)
#define OP_LIST_REMOVE(list, op) DL_DELETE2(list, op, internal.prev, internal.next)

enum op_phase {
	OP_IDLE,
	OP_PENDING,
	OP_FINISHED,
};

struct vix_op_kind {
	/* Finishes a pending operation with the reason, now or as soon as it can. */
	void (*cancel)(struct vix_op *op, enum vix_error reason);
	/* Optional: runs just before the callback. */
	void (*settle)(struct vix_op *op);
};

/* Why the operation cannot begin, if it cannot. The first is for those that need no service. */
enum vix_error op_check_context(const struct vix_context *context, const struct vix_op *op);
enum vix_error op_check(const struct vix_context *context, const struct vix_op *op,
			enum vix_service service);

/* Returns false if the token was set already, and the operation has finished with that. */
bool op_begin(struct vix_context *context, struct vix_op *op, const struct vix_op_kind *kind,
	      struct vix_token *token, vix_done_function *done);

/* The two halves of op_begin, for those that treat the token otherwise. */
void op_begin_unwatched(struct vix_context *context, struct vix_op *op,
			const struct vix_op_kind *kind, vix_done_function *done);
enum vix_error op_watch(struct vix_op *op, struct vix_token *token);

/* Does nothing unless the operation is PENDING. */
void op_cancel(struct vix_op *op, enum vix_error reason);

/* The callback follows in a post. The second calls it at once, and is for use in a post. */
void op_finish(struct vix_op *op, enum vix_error error);
void op_finish_now(struct vix_op *op, enum vix_error error);

#endif
