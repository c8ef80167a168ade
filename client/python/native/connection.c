/*
 * vixclient._native.Connection: one client of the library, for one thread at a time.
 *
 * A request comes with a token, and each of its replies is appended to the list `replies` as
 * (token, reply, is_last). The reply is a dict, or the exception that kept it from being decoded.
 * Requests are made under the GIL, which guards the environment; only `process` lets go of it.
 */
#include "requests.h"

struct connection {
	PyObject base;
	struct vixc_client *client; /* NULL once closed */
	PyObject *replies;
	PyThreadState *sleeper; /* while the GIL is released */
	bool in_library;
	bool lost_reply; /* for lack of memory */
};

struct request {
	struct connection *connection;
	PyObject *token;
};

/* A callback that takes the GIL keeps it, since the library will not sleep again in that turn. */
static void take_gil(struct connection *self)
{
	if (self->sleeper)
		PyEval_RestoreThread(self->sleeper);
	self->sleeper = NULL;
}

static PyObject *take_exception(void)
{
	PyObject *value;
	OWNED *class = NULL;
	OWNED *traceback = NULL;

	PyErr_Fetch(&class, &value, &traceback);
	PyErr_NormalizeException(&class, &value, &traceback);
	return value;
}

static PyObject *decode_reply(const struct vixc_reply *reply)
{
	OWNED *members = record_decode(&reply_type, reply);
	const int code = vixc_exit_code(reply);

	if (!members)
		return take_exception();

	OWNED *number = PyLong_FromLong(code);

	if (!number || (code && PyDict_SetItemString(members, "exit_code", number) < 0))
		return take_exception();
	return share(members);
}

static void deliver(const struct request *request, const struct vixc_reply *reply, bool is_last)
{
	struct connection *self = request->connection;

	take_gil(self);

	OWNED *decoded = decode_reply(reply);
	OWNED *entry = PyTuple_Pack(3, request->token, decoded, is_last ? Py_True : Py_False);

	if (!entry || PyList_Append(self->replies, entry) < 0) {
		PyErr_Clear();
		self->lost_reply = true;
	}
}

static void on_progress(void *request, const struct vixc_reply *reply)
{
	deliver(request, reply, false);
}

static void on_end(void *context, const struct vixc_reply *reply)
{
	struct request *request = context;

	deliver(request, reply, true);
	Py_DECREF(request->token);
	PyMem_Free(request);
}

static bool enter(struct connection *self)
{
	if (!self->client || self->in_library) {
		PyErr_SetString(PyExc_RuntimeError, "the connection is closed, or in use");
		return false;
	}
	self->in_library = true;
	return true;
}

/* Takes the result, and returns it unless a reply was lost. */
static PyObject *leave(struct connection *self, PyObject *result)
{
	self->in_library = false;
	if (!self->lost_reply)
		return result;
	self->lost_reply = false;
	Py_XDECREF(result);
	return PyErr_NoMemory();
}

static PyObject *send_request(struct connection *self, PyObject *token, const char *name,
			      const struct arguments *arguments, bool in_pieces)
{
	struct request *request = PyMem_Malloc(sizeof(*request));
	struct vixc_future *future = request ? request_make(self->client, name, arguments) : NULL;

	if (!future) {
		PyMem_Free(request);
		return request ? PyErr_Format(PyExc_KeyError, "%s", name) : PyErr_NoMemory();
	}
	*request = (struct request){self, share(token)};
	if (in_pieces)
		vixc_on_progress(future, on_progress, request);
	vixc_then(future, on_end, request);
	return share(Py_None);
}

static PyObject *connection_send(PyObject *object, PyObject *parameters)
{
	struct connection *self = (struct connection *)object;
	OWNED *kept = PyList_New(0);
	struct encoding encoding = {kept, "arguments"};
	struct arguments arguments = {0};
	PyObject *token;
	const char *name;
	PyObject *given;
	int in_pieces = false;

	if (!kept || !PyArg_ParseTuple(parameters, "OsO|p", &token, &name, &given, &in_pieces) ||
	    !record_encode(&arguments_type, given, &arguments, &encoding) || !enter(self))
		return NULL;
	return leave(self, send_request(self, token, name, &arguments, in_pieces));
}

static PyObject *connection_process(PyObject *object, PyObject *seconds)
{
	struct connection *self = (struct connection *)object;
	const int64_t timeout = (int64_t)(PyFloat_AsDouble(seconds) * VIXC_SECOND);

	if (PyErr_Occurred() || !enter(self))
		return NULL;
	if (timeout > 0)
		self->sleeper = PyEval_SaveThread();
	vixc_process(self->client, timeout);
	take_gil(self);
	return leave(self, share(Py_None));
}

static PyObject *connection_busy(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct connection *self = (struct connection *)object;

	return enter(self) ? leave(self, PyBool_FromLong(vixc_busy(self->client))) : NULL;
}

static PyObject *connection_pending(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	const struct connection *self = (struct connection *)object;

	return PyLong_FromSize_t(self->client ? vixc_pending(self->client) : 0);
}

static PyObject *connection_fileno(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct connection *self = (struct connection *)object;

	if (!enter(self))
		return NULL;

	const int descriptor = vixc_descriptor(self->client);

	return leave(self, descriptor < 0 ? PyErr_SetFromErrno(PyExc_OSError)
					  : PyLong_FromLong(descriptor));
}

static PyObject *connection_close(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct connection *self = (struct connection *)object;

	if (!self->client)
		return share(Py_None);
	if (!enter(self))
		return NULL;
	vixc_close(self->client);
	self->client = NULL;
	return leave(self, share(Py_None));
}

static PyObject *connection_new(PyTypeObject *class, PyObject *parameters,
				PyObject *Py_UNUSED(keywords))
{
	OWNED *kept = PyList_New(0);
	struct encoding encoding = {kept, "config"};
	struct vixc_config config = {0};
	PyObject *given;
	PyObject *replies;

	if (!kept || !PyArg_ParseTuple(parameters, "OO!", &given, &PyList_Type, &replies) ||
	    !record_encode(&config_type, given, &config, &encoding))
		return NULL;

	OWNED *object = PyType_GenericAlloc(class, 0);
	struct connection *self = (struct connection *)object;

	if (!self)
		return NULL;
	self->replies = share(replies);
	self->client = vixc_open(&config);
	return self->client ? share(object) : PyErr_NoMemory();
}

static void connection_free(PyObject *object)
{
	struct connection *self = (struct connection *)object;
	OWNED *class __attribute__((unused)) = (PyObject *)Py_TYPE(object);
	PyObject *raised[3];

	/* A fork left its thread behind in the middle of a call, so it cannot be touched. */
	if (self->in_library)
		return;
	PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
	vixc_close(self->client);
	PyErr_Restore(raised[0], raised[1], raised[2]);
	Py_DECREF(self->replies);
	PyObject_Free(object);
}

static PyObject *make_class(void)
{
	static PyMethodDef methods[] = {
		{"send", connection_send, METH_VARARGS, NULL},
		{"process", connection_process, METH_O, NULL},
		{"busy", connection_busy, METH_NOARGS, NULL},
		{"pending", connection_pending, METH_NOARGS, NULL},
		{"fileno", connection_fileno, METH_NOARGS, NULL},
		{"close", connection_close, METH_NOARGS, NULL},
		{0},
	};
	static PyType_Slot slots[] = {
		{Py_tp_new, connection_new},
		{Py_tp_dealloc, connection_free},
		{Py_tp_methods, methods},
		{0},
	};
	static PyType_Spec class = {
		.name = "vixclient._native.Connection",
		.basicsize = sizeof(struct connection),
		.flags = Py_TPFLAGS_DEFAULT,
		.slots = slots,
	};

	return PyType_FromSpec(&class);
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
	static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "vixclient._native",
					 .m_size = -1};
	OWNED *module = convert_init() ? PyModule_Create(&definition) : NULL;
	OWNED *class = module ? make_class() : NULL;

	return class && PyObject_SetAttrString(module, "Connection", class) == 0 ? share(module)
										 : NULL;
}
