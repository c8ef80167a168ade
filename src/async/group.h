#ifndef ASYNC_GROUP_H
#define ASYNC_GROUP_H

#include <vix/async.h>

/* For a member of a when_all or a when_any, just before its callback. */
void group_member_ended(struct vix_op *member);

#endif
