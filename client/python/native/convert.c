/* Structures and arrays, by their tables. */
#include "convert.h"

static PyObject *records; /* the module */
static PyObject *object_new;

bool convert_init(void)
{
	return (records = PyImport_ImportModule("vixclient._records")) &&
	       (object_new = PyObject_GetAttrString((PyObject *)&PyBaseObject_Type, "__new__")) &&
	       values_init();
}

/* Encoding */

bool encoding_keep(struct encoding *encoding, PyObject *object)
{
	OWNED *owned = object;

	return owned && PyList_Append(encoding->kept, owned) == 0;
}

bool encoding_refuse(const struct encoding *encoding, PyObject *exception, const char *wanted,
		     PyObject *value)
{
	PyErr_Clear();

	OWNED *given = exception == PyExc_TypeError
			       ? PyObject_GetAttrString((PyObject *)Py_TYPE(value), "__name__")
			       : PyObject_Repr(value);

	if (given)
		PyErr_Format(exception, "%s must be %s, not %.80S", encoding->name, wanted, given);
	return false;
}

static void *allocate_zeroed(struct encoding *encoding, size_t count, size_t size)
{
	if (count > PY_SSIZE_T_MAX / size)
		return PyErr_NoMemory();

	PyObject *block = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * size));

	if (!encoding_keep(encoding, block))
		return NULL;
	return memset(PyByteArray_AsString(block), 0, count * size);
}

static PyObject *items_of(PyObject *value, struct encoding *encoding)
{
	const bool is_string = PyUnicode_Check(value) || PyBytes_Check(value);
	OWNED *iterator = is_string ? NULL : PyObject_GetIter(value);

	if (is_string || (!iterator && PyErr_ExceptionMatches(PyExc_TypeError)))
		encoding_refuse(encoding, PyExc_TypeError, "a list", value);
	return iterator ? PySequence_Tuple(iterator) : NULL;
}

void *array_encode(const struct type *item, PyObject *value, size_t *count,
		   struct encoding *encoding)
{
	OWNED *values = items_of(value, encoding);

	if (!values)
		return NULL;
	*count = (size_t)PyTuple_Size(values);

	char *items = allocate_zeroed(encoding, *count + 1, item->size);

	for (size_t i = 0; items && i < *count; i++)
		if (!item->encode(item, PyTuple_GetItem(values, (Py_ssize_t)i),
				  items + i * item->size, encoding))
			return NULL;
	return items;
}

static bool encode_field(const struct field *field, PyObject *value, char *record,
			 struct encoding *encoding)
{
	const struct type *type = field->type;
	void *place = record + field->offset;
	void *target;

	encoding->name = field->name;
	if (field->form == FORM_VALUE)
		return type->encode(type, value, place, encoding);
	if (field->form == FORM_ARRAY)
		target = array_encode(type, value, (size_t *)(record + field->count_offset),
				      encoding);
	else
		target = allocate_zeroed(encoding, 1, type->size);
	memcpy(place, &target, sizeof(target));
	return target && (field->form == FORM_ARRAY || type->encode(type, value, target, encoding));
}

static const struct field *find_field(const struct type *type, PyObject *name)
{
	for (const struct field *field = type->fields; PyUnicode_Check(name) && field->name;
	     field++)
		if (PyUnicode_CompareWithASCIIString(name, field->name) == 0)
			return field;
	PyErr_Format(PyExc_TypeError, "unexpected keyword argument %R; see vixclient(3)", name);
	return NULL;
}

bool record_encode(const struct type *type, PyObject *value, void *place, struct encoding *encoding)
{
	PyObject *name;
	PyObject *member;

	if (!PyDict_Check(value))
		return encoding_refuse(encoding, PyExc_TypeError, "a dict", value);
	for (Py_ssize_t position = 0; PyDict_Next(value, &position, &name, &member);) {
		const struct field *field = find_field(type, name);
		OWNED *held = share(member); /* its own methods may run, and change the dict */

		if (!field || (held != Py_None && !encode_field(field, held, place, encoding)))
			return false;
	}
	return true;
}

/* Decoding */

PyObject *array_decode(const struct type *item, const void *items, size_t count)
{
	OWNED *list = PyList_New(0);

	for (size_t i = 0; list && i < count; i++) {
		OWNED *value = item->decode(item, (const char *)items + i * item->size);

		if (!value || PyList_Append(list, value) < 0)
			return NULL;
	}
	return list ? share(list) : NULL;
}

static PyObject *decode_field(const struct field *field, const char *record)
{
	const struct type *type = field->type;
	const void *target;

	if (field->form == FORM_VALUE)
		return type->decode(type, record + field->offset);
	memcpy(&target, record + field->offset, sizeof(target));
	if (field->form == FORM_POINTER)
		return target ? type->decode(type, target) : share(Py_None);

	const size_t count = *(const size_t *)(record + field->count_offset);

	return array_decode(type, target, count > 0 ? count - field->fewer : 0);
}

/* Neither this nor add_member calls the class's own methods, which are written in Python. */
static PyObject *make_empty(const struct type *type)
{
	if (!type->class_name)
		return PyDict_New();

	OWNED *class = PyObject_GetAttrString(records, type->class_name);

	return class ? PyObject_CallFunctionObjArgs(object_new, class, NULL) : NULL;
}

static bool add_member(const struct type *type, PyObject *record, const char *name, PyObject *value)
{
	if (!type->class_name)
		return !PyObject_IsTrue(value) || PyDict_SetItemString(record, name, value) == 0;

	OWNED *key = PyUnicode_InternFromString(name);

	return key && PyObject_GenericSetAttr(record, key, value) == 0;
}

PyObject *record_decode(const struct type *type, const void *place)
{
	OWNED *record = make_empty(type);

	for (const struct field *field = type->fields; record && field->name; field++) {
		OWNED *value = decode_field(field, place);

		if (!value || !add_member(type, record, field->name, value))
			return NULL;
	}
	return record ? share(record) : NULL;
}
