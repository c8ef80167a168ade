/*
 * Between Python's objects and the structures of <vix/client.h>. A structure is described once, by
 * a table of its members, and the compiler checks each line of it against the header.
 *
 * Decoding runs no Python code, so no signal handler can interrupt it and lose a reply.
 */
#ifndef CLIENT_PYTHON_CONVERT_H
#define CLIENT_PYTHON_CONVERT_H

/* The stable ABI: one build serves this version of Python and every later one. */
#define Py_LIMITED_API 0x03090000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <vix/client.h>

#pragma GCC visibility push(hidden)

static inline void release_scoped(PyObject **object)
{
	Py_XDECREF(*object);
}

/* A reference that is released at the end of its scope. */
#define OWNED __attribute__((cleanup(release_scoped))) PyObject

static inline PyObject *share(PyObject *object)
{
	Py_INCREF(object);
	return object;
}

struct encoding {
	PyObject *kept;	  /* a list of the objects that the structure points into */
	const char *name; /* of the member at hand, for messages */
};

/* Every function here that fails, with false or NULL, has set a Python exception. */
struct type {
	size_t size;
	bool (*encode)(const struct type *type, PyObject *value, void *place,
		       struct encoding *encoding);
	PyObject *(*decode)(const struct type *type, const void *place);

	/* Of a structure. It is encoded from a dict, in which None asks for the default. */
	const struct field *fields; /* ends with an empty one */
	const char *class_name;	    /* in _records.py; NULL for a dict of what is not zero */
};

enum form {
	FORM_VALUE,
	FORM_POINTER,
	FORM_ARRAY,
};

struct field {
	const char *name;
	size_t offset;
	const struct type *type;
	enum form form;
	size_t count_offset;
	size_t fewer; /* items than the count says */
};

/* A kind is a `struct type` and the C type that it is for. */
#define DECLARE_KIND(kind, c_type)   \
	typedef c_type kind##_value; \
	extern const struct type kind##_type

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define OFFSET(tag, member, c_type) \
	_Generic(((struct tag *)NULL)->member, c_type : offsetof(struct tag, member))

#define VALUE(tag, member, kind) \
	.name = #member, .offset = OFFSET(tag, member, kind##_value), .type = &kind##_type
#define POINTER(tag, member, kind)                                            \
	.name = #member, .offset = OFFSET(tag, member, const kind##_value *), \
	.type = &kind##_type, .form = FORM_POINTER
#define ARRAY(tag, member, kind, count)                                       \
	.name = #member, .offset = OFFSET(tag, member, const kind##_value *), \
	.type = &kind##_type, .form = FORM_ARRAY, .count_offset = OFFSET(tag, count, size_t)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Defines a kind for a structure, from the table KIND_fields. */
#define RECORD(kind, tag, class)                                                           \
	DECLARE_KIND(kind, struct tag);                                                    \
	const struct type kind##_type = {sizeof(struct tag), record_encode, record_decode, \
					 kind##_fields, class}

/* values.c */
DECLARE_KIND(flag, bool);
DECLARE_KIND(integer, int);
DECLARE_KIND(uint32, uint32_t);
DECLARE_KIND(uint64, uint64_t);
DECLARE_KIND(real, double);
DECLARE_KIND(exit_code, int);		  /* None for -1 */
DECLARE_KIND(text, const char *);	  /* from str, bytes or a path; to str, as os.fsdecode */
DECLARE_KIND(texts, const char *const *); /* a list, which in C ends with NULL */
DECLARE_KIND(bytes, struct vixc_bytes);	  /* also from str, as UTF-8 */
DECLARE_KIND(duration, int64_t);	  /* timedelta; also from seconds */
DECLARE_KIND(time, int64_t);		  /* datetime or None; also from seconds */
DECLARE_KIND(descriptor, int);		  /* also from a file, or None for -1 */
DECLARE_KIND(stdio, const int *);	  /* three descriptors */
bool values_init(void);

/* words.c: enumerations, as the words that vixctl uses. */
DECLARE_KIND(code, enum vixc_code); /* but this one as a number */
DECLARE_KIND(priority, enum vixc_priority);
DECLARE_KIND(state, enum vixc_state);
DECLARE_KIND(states, unsigned); /* from a list */
DECLARE_KIND(verb, enum vixc_verb);
DECLARE_KIND(phase, enum vixc_phase);
DECLARE_KIND(event_kind, enum vixc_event_kind);
DECLARE_KIND(policy, enum vixc_policy);

/* layouts.c */
DECLARE_KIND(config, struct vixc_config);
DECLARE_KIND(job, struct vixc_job);
DECLARE_KIND(log_query, struct vixc_log_query);
DECLARE_KIND(filter, struct vixc_filter);
DECLARE_KIND(changes, struct vixc_changes);
DECLARE_KIND(drain, struct vixc_drain);
DECLARE_KIND(reply, struct vixc_reply);

/* convert.c */
bool convert_init(void);
bool record_encode(const struct type *type, PyObject *value, void *place,
		   struct encoding *encoding);
PyObject *record_decode(const struct type *type, const void *place);

/* From any iterable but a string. One more item, all zero, follows the last. */
void *array_encode(const struct type *item, PyObject *value, size_t *count,
		   struct encoding *encoding);
PyObject *array_decode(const struct type *item, const void *items, size_t count);

/* Takes the reference, or passes on the failure that NULL stands for. */
bool encoding_keep(struct encoding *encoding, PyObject *object);

/* Raises "NAME must be WANTED, not VALUE", naming only the value's type for a TypeError. */
bool encoding_refuse(const struct encoding *encoding, PyObject *exception, const char *wanted,
		     PyObject *value);

#pragma GCC visibility pop

#endif
