#include "proto/names.h"

#include <stdio.h>
#include <string.h>

/* Not tolower, which follows the locale of whatever program has loaded the library. */
static struct name normalize(const char *text)
{
	struct name name = {0};

	for (size_t i = 0; text[i] && i < sizeof(name.text) - 1; i++) {
		int letter = text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i];

		name.text[i] = (char)(letter == '-' ? '_' : letter);
	}
	return name;
}

/* Every enum begins with PREFIX_UNSPECIFIED, which shows how long its prefix is. */
static struct name short_name(const ProtobufCEnumDescriptor *descriptor,
			      const ProtobufCEnumValue *value)
{
	return normalize(value->name + strlen(descriptor->values[0].name) - strlen("UNSPECIFIED"));
}

struct name enum_name(const ProtobufCEnumDescriptor *descriptor, int value)
{
	const ProtobufCEnumValue *found = protobuf_c_enum_descriptor_get_value(descriptor, value);

	return found ? short_name(descriptor, found) : normalize("unknown");
}

bool enum_parse(const ProtobufCEnumDescriptor *descriptor, const char *text, int *value,
		struct problem *problem)
{
	struct name wanted = normalize(text);
	char choices[512] = "";

	for (unsigned i = 1; i < descriptor->n_values; i++) {
		struct name name = short_name(descriptor, &descriptor->values[i]);
		size_t used = strlen(choices);

		if (strcmp(name.text, wanted.text) == 0) {
			*value = descriptor->values[i].value;
			return true;
		}
		snprintf(choices + used, sizeof(choices) - used, "%s%s", used ? ", " : "",
			 name.text);
	}
	return problem_set(problem, "'%s' is not one of %s", text, choices);
}
