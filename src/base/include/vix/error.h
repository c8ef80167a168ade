/* How libvix reports errors: every function that can fail returns an enum vix_error. */
#ifndef VIX_ERROR_H
#define VIX_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

/* Name and text of each code. The order fixes the values, so new codes go last. */
#define VIX_ERROR_LIST(X)                                     \
	X(CANCELLED, "cancelled")                             \
	X(STOPPED, "the service has stopped")                 \
	X(REJECTED, "not accepting work")                     \
	X(QUEUE_FULL, "the queue is full")                    \
	X(TIMED_OUT, "timed out")                             \
	X(CLOSED, "the socket was closed")                    \
	X(END_OF_STREAM, "the peer has finished sending")     \
	X(INVALID_ARGUMENT, "invalid argument")               \
	X(NO_MEMORY, "out of memory")                         \
	X(BUSY, "already in use")                             \
	X(NOT_READY, "not ready yet")                         \
	X(NOT_FOUND, "no such name")                          \
	X(WOULD_DEADLOCK, "the caller would wait for itself") \
	X(FAILED, "the task failed")

/* Zero is success, a positive value is listed above, and a negative one is a negated errno. */
enum vix_error {
	VIX_ERROR_LOWEST_SYSTEM = -4095,
	VIX_OK = 0,
#define VIX_ERROR_MEMBER(name, text) VIX_ERROR_##name,
	VIX_ERROR_LIST(VIX_ERROR_MEMBER)
#undef VIX_ERROR_MEMBER
};

static inline enum vix_error vix_error_from_errno(int number)
{
	return (enum vix_error)(-number);
}

/* A static text for any value. */
const char *vix_error_text(enum vix_error error);

#ifdef __cplusplus
}
#endif

#endif
