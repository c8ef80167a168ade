/*
 * Buffered output of frames to a socket. Frames gather until the owner flushes, so that many share
 * one write. What the socket has no room for goes out in the background, while more frames gather.
 */
#ifndef SENDER_SENDER_H
#define SENDER_SENDER_H

#include <vix/async.h>

#include "proto/descriptors.h"
#include "proto/frame.h"

/* Frames, and the descriptors that go with their first bytes. */
struct sender_batch {
	struct frame_output frames;
	struct descriptor_set descriptors;
};

/* Its owner embeds it, zeroed but for `written`. */
struct sender {
	/* A background write has ended. Flush again, for what has gathered meanwhile. */
	void (*written)(struct sender *sender, enum vix_error error);
	struct sender_batch gathering;
	struct sender_batch writing;   /* lent to `write` */
	struct vix_descriptors passed; /* likewise: the descriptors of the last write */
	struct vix_op write;
};

/* Fails with errno ENOMEM, or EMSGSIZE past MAX_FRAME_SIZE, and then adds nothing. */
static inline bool sender_add(struct sender *sender, const ProtobufCMessage *message)
{
	return frame_output_append(&sender->gathering.frames, message);
}

/* The same with copies of descriptors, which arrive no later than the frame. Once for a flush. */
bool sender_add_with(struct sender *sender, const ProtobufCMessage *message, const int *descriptors,
		     size_t count);

/* Does nothing during a background write. After an error the stream is of no use. */
enum vix_error sender_flush(struct sender *sender, struct vix_socket *socket);

/* Drops the frames that no flush has taken. */
void sender_discard(struct sender *sender);

/* Not while the sender is busy. */
void sender_release(struct sender *sender);

static inline bool sender_is_busy(const struct sender *sender)
{
	return vix_op_is_pending(&sender->write);
}

static inline size_t sender_unsent(const struct sender *sender)
{
	return frame_output_pending(&sender->gathering.frames) +
	       frame_output_pending(&sender->writing.frames);
}

#endif
