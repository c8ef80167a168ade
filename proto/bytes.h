/* The `bytes` fields of messages. They hold no final NUL, and `data` may be NULL when empty. */
#ifndef PROTO_BYTES_H
#define PROTO_BYTES_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <string.h>

/* These two borrow the caller's memory. */
static inline ProtobufCBinaryData bytes_of(const void *data, size_t size)
{
	return (ProtobufCBinaryData){.len = size, .data = (uint8_t *)data};
}

/* NULL is as good as "". */
static inline ProtobufCBinaryData bytes_of_text(const char *text)
{
	return bytes_of(text, text ? strlen(text) : 0);
}

static inline bool bytes_equal(ProtobufCBinaryData one, ProtobufCBinaryData other)
{
	return one.len == other.len && (one.len == 0 || memcmp(one.data, other.data, one.len) == 0);
}

static inline bool bytes_contain_nul(ProtobufCBinaryData bytes)
{
	return bytes.len > 0 && memchr(bytes.data, '\0', bytes.len);
}

/* A string for the caller to free, cut at any NUL. NULL if there is no memory. */
static inline char *bytes_duplicate(ProtobufCBinaryData bytes)
{
	return strndup(bytes.len > 0 ? (const char *)bytes.data : "", bytes.len);
}

/* The two arguments of printf's "%.*s". */
#define BYTES_FORMAT(bytes) (int)(bytes).len, (bytes).len > 0 ? (const char *)(bytes).data : ""

#endif
