/* Shorthand for the files that define the kinds of single values. */
#ifndef CLIENT_PYTHON_KIND_H
#define CLIENT_PYTHON_KIND_H

#include "convert.h"

#define MAYBE_UNUSED __attribute__((unused))

#define ENCODER(kind)                                                                    \
	static bool encode_##kind(const struct type *type MAYBE_UNUSED, PyObject *value, \
				  void *place, struct encoding *encoding MAYBE_UNUSED)
#define DECODER(kind) \
	static PyObject *decode_##kind(const struct type *type MAYBE_UNUSED, const void *place)

/* A kind that only goes one way has NULL for the other. */
#define KIND(kind, encoder, decoder)      \
	const struct type kind##_type = { \
		.size = sizeof(kind##_value), .encode = (encoder), .decode = (decoder)}

#endif
