/* Numbers, strings, times and descriptors. */
#include <math.h>

#include "kind.h"

enum {
	MICROSECOND = 1000,
	STANDARD_DESCRIPTORS = 3,
};

static PyObject *timedelta_class;
static PyObject *datetime_class;
static PyObject *epoch;

bool values_init(void)
{
	OWNED *module = PyImport_ImportModule("datetime");
	OWNED *zone_class = module ? PyObject_GetAttrString(module, "timezone") : NULL;
	OWNED *utc = zone_class ? PyObject_GetAttrString(zone_class, "utc") : NULL;

	return utc && (timedelta_class = PyObject_GetAttrString(module, "timedelta")) &&
	       (datetime_class = PyObject_GetAttrString(module, "datetime")) &&
	       (epoch = PyObject_CallMethod(datetime_class, "fromtimestamp", "iO", 0, utc));
}

/* Numbers */

ENCODER(flag)
{
	if (!PyLong_Check(value))
		return encoding_refuse(encoding, PyExc_TypeError, "True or False", value);
	*(bool *)place = PyObject_IsTrue(value) > 0;
	return true;
}

DECODER(flag)
{
	return PyBool_FromLong(*(const bool *)place);
}

static bool read_count(PyObject *value, uint64_t most, uint64_t *count, struct encoding *encoding)
{
	OWNED *number = PyNumber_Index(value);

	if (!number)
		return encoding_refuse(encoding, PyExc_TypeError, "an int", value);
	*count = PyLong_AsUnsignedLongLong(number);
	if (!PyErr_Occurred() && *count <= most)
		return true;

	char wanted[sizeof("from 0 to 18446744073709551615")];

	snprintf(wanted, sizeof(wanted), "from 0 to %" PRIu64, most);
	return encoding_refuse(encoding, PyExc_ValueError, wanted, value);
}

ENCODER(uint64)
{
	return read_count(value, UINT64_MAX, place, encoding);
}

DECODER(uint64)
{
	return PyLong_FromUnsignedLongLong(*(const uint64_t *)place);
}

ENCODER(uint32)
{
	uint64_t count = 0;
	const bool fits = read_count(value, UINT32_MAX, &count, encoding);

	*(uint32_t *)place = (uint32_t)count;
	return fits;
}

DECODER(uint32)
{
	return PyLong_FromUnsignedLong(*(const uint32_t *)place);
}

DECODER(integer)
{
	return PyLong_FromLong(*(const int *)place);
}

DECODER(exit_code)
{
	return *(const int *)place < 0 ? share(Py_None) : decode_integer(type, place);
}

DECODER(real)
{
	return PyFloat_FromDouble(*(const double *)place);
}

KIND(flag, encode_flag, decode_flag);
KIND(uint64, encode_uint64, decode_uint64);
KIND(uint32, encode_uint32, decode_uint32);
KIND(integer, NULL, decode_integer);
KIND(exit_code, NULL, decode_exit_code);
KIND(real, NULL, decode_real);

/* Strings */

ENCODER(text)
{
	PyObject *bytes = NULL;

	if (PyUnicode_FSConverter(value, &bytes)) {
		*(const char **)place = PyBytes_AsString(bytes);
		return encoding_keep(encoding, bytes);
	}
	if (PyErr_ExceptionMatches(PyExc_TypeError))
		return encoding_refuse(encoding, PyExc_TypeError, "str, bytes or a path", value);
	if (PyErr_Occurred() == PyExc_ValueError)
		return encoding_refuse(encoding, PyExc_ValueError, "free of NUL characters", value);
	return false;
}

DECODER(text)
{
	const char *text = *(const char *const *)place;

	return PyUnicode_DecodeFSDefault(text ? text : "");
}

ENCODER(texts)
{
	size_t count;

	return (*(texts_value *)place = array_encode(&text_type, value, &count, encoding));
}

DECODER(texts)
{
	const char *const *texts = *(const texts_value *)place;
	size_t count = 0;

	while (texts && texts[count])
		count++;
	return array_decode(&text_type, texts, count);
}

static PyObject *bytes_of(PyObject *value)
{
	if (PyBytes_Check(value))
		return share(value);
	if (PyUnicode_Check(value))
		return PyUnicode_AsUTF8String(value);

	/* Not bytes(value), which would take a list of numbers too. */
	OWNED *view = PyMemoryView_FromObject(value);

	return view ? PyBytes_FromObject(view) : NULL;
}

ENCODER(bytes)
{
	PyObject *bytes = bytes_of(value);

	if (!bytes && PyErr_ExceptionMatches(PyExc_TypeError))
		return encoding_refuse(encoding, PyExc_TypeError, "bytes or str", value);
	if (!encoding_keep(encoding, bytes))
		return false;
	*(bytes_value *)place = (bytes_value){PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes)};
	return true;
}

DECODER(bytes)
{
	const struct vixc_bytes *bytes = place;

	return PyBytes_FromStringAndSize(bytes->data, (Py_ssize_t)bytes->size);
}

KIND(text, encode_text, decode_text);
KIND(texts, encode_texts, decode_texts);
KIND(bytes, encode_bytes, decode_bytes);

/* Times */

struct clock_form {
	PyObject *class;
	const char *to_seconds; /* its method */
	const char *wanted;
};

/* Never zero, which would ask for the default: a timeout of 0 is not the lack of one. */
static int64_t nanoseconds_of(double seconds)
{
	if (seconds >= (double)(VIXC_FOREVER / VIXC_SECOND))
		return VIXC_FOREVER;

	/* In two parts, since a double cannot count the nanoseconds since 1970. */
	const int64_t whole = (int64_t)seconds;
	const int64_t nanoseconds =
		whole * VIXC_SECOND + llround((seconds - (double)whole) * 1e6) * MICROSECOND;

	return nanoseconds > 0 ? nanoseconds : 1;
}

static bool read_seconds(struct clock_form form, PyObject *value, int64_t *nanoseconds,
			 struct encoding *encoding)
{
	OWNED *number = PyObject_TypeCheck(value, (PyTypeObject *)form.class)
				? PyObject_CallMethod(value, form.to_seconds, NULL)
				: share(value);

	if (!number)
		return false;

	const double seconds = PyFloat_AsDouble(number);

	if (PyErr_Occurred())
		return PyErr_ExceptionMatches(PyExc_TypeError) &&
		       encoding_refuse(encoding, PyExc_TypeError, form.wanted, value);
	if (isnan(seconds) || seconds < 0)
		return encoding_refuse(encoding, PyExc_ValueError, "0 seconds or more", value);
	*nanoseconds = nanoseconds_of(seconds);
	return true;
}

ENCODER(duration)
{
	const struct clock_form form = {timedelta_class, "total_seconds", "a timedelta or seconds"};

	return read_seconds(form, value, place, encoding);
}

DECODER(duration)
{
	const long long microseconds = *(const int64_t *)place / MICROSECOND;

	return PyObject_CallFunction(timedelta_class, "iiL", 0, 0, microseconds);
}

ENCODER(time)
{
	const struct clock_form form = {datetime_class, "timestamp",
					"a datetime or seconds since 1970"};

	return read_seconds(form, value, place, encoding);
}

DECODER(time)
{
	if (*(const int64_t *)place == 0)
		return share(Py_None);

	OWNED *elapsed = decode_duration(type, place);

	return elapsed ? PyNumber_Add(epoch, elapsed) : NULL;
}

KIND(duration, encode_duration, decode_duration);
KIND(time, encode_time, decode_time);

/* Descriptors */

ENCODER(descriptor)
{
	*(int *)place = value == Py_None ? -1 : PyObject_AsFileDescriptor(value);
	return !PyErr_Occurred() && encoding_keep(encoding, share(value));
}

ENCODER(stdio)
{
	size_t count = 0;

	if (!(*(stdio_value *)place = array_encode(&descriptor_type, value, &count, encoding)))
		return false;
	return count == STANDARD_DESCRIPTORS ||
	       encoding_refuse(encoding, PyExc_ValueError, "an input, an output and an error",
			       value);
}

KIND(descriptor, encode_descriptor, NULL);
KIND(stdio, encode_stdio, NULL);
