/* Enumerations. */
#include "kind.h"

static const char *const priorities[] = {"lowest", "low", "normal", "high", "highest"};

static const char *word_of(PyObject *value, struct encoding *encoding)
{
	const char *word = NULL;

	if (!PyUnicode_Check(value))
		encoding_refuse(encoding, PyExc_TypeError, "a str", value);
	else if (!text_type.encode(&text_type, value, &word, encoding))
		return NULL;
	return word;
}

ENCODER(priority)
{
	const char *word = word_of(value, encoding);

	for (int i = VIXC_PRIORITY_LOWEST; word && i <= VIXC_PRIORITY_HIGHEST; i++)
		if (strcmp(word, priorities[i - VIXC_PRIORITY_LOWEST]) == 0) {
			*(priority_value *)place = (priority_value)i;
			return true;
		}
	return word && encoding_refuse(encoding, PyExc_ValueError,
				       "'lowest', 'low', 'normal', 'high' or 'highest'", value);
}

DECODER(priority)
{
	const int priority = *(const priority_value *)place;

	if (priority == VIXC_PRIORITY_NORMAL || priority < VIXC_PRIORITY_LOWEST ||
	    priority > VIXC_PRIORITY_HIGHEST)
		return share(Py_None);
	return PyUnicode_FromString(priorities[priority - VIXC_PRIORITY_LOWEST]);
}

ENCODER(state)
{
	const char *word = word_of(value, encoding);

	return word &&
	       ((*(state_value *)place = vixc_state_parse(word)) ||
		encoding_refuse(encoding, PyExc_ValueError, "among vixclient.State", value));
}

DECODER(state)
{
	const enum vixc_state state = *(const state_value *)place;

	return state ? PyUnicode_FromString(vixc_state_name(state).text) : share(Py_None);
}

ENCODER(states)
{
	size_t count = 0;
	const enum vixc_state *states = array_encode(&state_type, value, &count, encoding);

	for (size_t i = 0; states && i < count; i++)
		*(states_value *)place |= 1U << states[i];

	/* To the library, no state means every state. */
	return states &&
	       (count > 0 || encoding_refuse(encoding, PyExc_ValueError, "one or more", value));
}

ENCODER(policy)
{
	const char *word = word_of(value, encoding);

	return word && ((*(policy_value *)place = vixc_policy_parse(word)) ||
			encoding_refuse(encoding, PyExc_ValueError,
					"'drain', 'finish', 'detach' or 'interrupt'", value));
}

DECODER(verb)
{
	return PyUnicode_FromString(vixc_verb_name(*(const verb_value *)place).text);
}

DECODER(event_kind)
{
	return PyUnicode_FromString(vixc_event_kind_name(*(const event_kind_value *)place).text);
}

DECODER(phase)
{
	return PyUnicode_FromString(vixc_phase_name(*(const phase_value *)place).text);
}

DECODER(code)
{
	return PyLong_FromUnsignedLong(*(const code_value *)place);
}

KIND(priority, encode_priority, decode_priority);
KIND(state, encode_state, decode_state);
KIND(states, encode_states, NULL);
KIND(policy, encode_policy, NULL);
KIND(verb, NULL, decode_verb);
KIND(phase, NULL, decode_phase);
KIND(event_kind, NULL, decode_event_kind);
KIND(code, NULL, decode_code);
