#include "proto/schema.h"

#include <inttypes.h>
#include <string.h>

#include "proto/limits.h"

/* The highest number in each message and enum that a request of the first version can hold. */
static const struct {
	const void *descriptor;
	int64_t highest;
} first_version[] = {
	{&vix__request__descriptor, 5},	     {&vix__job__descriptor, 4},
	{&vix__command__descriptor, 6},	     {&vix__options__descriptor, 14},
	{&vix__control__descriptor, 16},     {&vix__wait__descriptor, 3},
	{&vix__result__descriptor, 1},	     {&vix__cancel__descriptor, 2},
	{&vix__retry__descriptor, 2},	     {&vix__forget__descriptor, 2},
	{&vix__clear__descriptor, 2},	     {&vix__list__descriptor, 6},
	{&vix__show__descriptor, 1},	     {&vix__logs__descriptor, 6},
	{&vix__change_queue__descriptor, 3}, {&vix__stop__descriptor, 3},
	{&vix__state__descriptor, 9},	     {&vix__policy__descriptor, 4},
};

static bool has_number(uint32_t version, const void *descriptor, int64_t number)
{
	if (version > FIRST_PROTOCOL_VERSION)
		return true;
	for (size_t i = 0; i < ARRAY_LENGTH(first_version); i++)
		if (first_version[i].descriptor == descriptor)
			return number <= first_version[i].highest;
	return false;
}

size_t schema_member_size(const ProtobufCFieldDescriptor *field)
{
	if (field->label == PROTOBUF_C_LABEL_REPEATED)
		return sizeof(void *);
	switch (field->type) {
	case PROTOBUF_C_TYPE_MESSAGE:
	case PROTOBUF_C_TYPE_STRING:
		return sizeof(void *);
	case PROTOBUF_C_TYPE_BYTES:
		return sizeof(ProtobufCBinaryData);
	case PROTOBUF_C_TYPE_INT64:
	case PROTOBUF_C_TYPE_SINT64:
	case PROTOBUF_C_TYPE_SFIXED64:
	case PROTOBUF_C_TYPE_UINT64:
	case PROTOBUF_C_TYPE_FIXED64:
	case PROTOBUF_C_TYPE_DOUBLE:
		return sizeof(uint64_t);
	default:
		return sizeof(uint32_t);
	}
}

static bool is_default(const ProtobufCFieldDescriptor *field, const void *value)
{
	if (field->type == PROTOBUF_C_TYPE_BYTES)
		return ((const ProtobufCBinaryData *)value)->len == 0;
	if (schema_member_size(field) == sizeof(uint64_t))
		return memcmp(value, &(uint64_t){0}, sizeof(uint64_t)) == 0;
	return memcmp(value, &(uint32_t){0}, sizeof(uint32_t)) == 0;
}

/* The values of a field that go on the wire. */
struct values {
	const void *items;
	size_t count;
};

static struct values values_of(const ProtobufCMessage *message,
			       const ProtobufCFieldDescriptor *field)
{
	const void *member = (const char *)message + field->offset;
	const void *quantifier = (const char *)message + field->quantifier_offset;

	if (field->label == PROTOBUF_C_LABEL_REPEATED)
		return (struct values){*(const void *const *)member, *(const size_t *)quantifier};
	if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
		return (struct values){member, *(const uint32_t *)quantifier == field->id};
	return (struct values){member, !is_default(field, member)};
}

static bool covers_enums(uint32_t version, const ProtobufCMessageDescriptor *type,
			 const ProtobufCFieldDescriptor *field, struct values values,
			 struct problem *problem)
{
	const int *numbers = values.items;

	for (size_t i = 0; i < values.count; i++)
		if (!protobuf_c_enum_descriptor_get_value(field->descriptor, numbers[i]) ||
		    !has_number(version, field->descriptor, numbers[i]))
			return problem_set(problem, "value %d of %s.%s", numbers[i],
					   type->short_name, field->name);
	return true;
}

/* No message contains itself, so vix.proto bounds the depth. */
static bool covers_message(uint32_t version, const ProtobufCMessage *message,
			   struct problem *problem)
{
	const ProtobufCMessageDescriptor *type = message->descriptor;

	if (message->n_unknown_fields > 0)
		return problem_set(problem, "field %" PRIu32 " of %s",
				   message->unknown_fields[0].tag, type->short_name);
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		const struct values values = values_of(message, field);
		const ProtobufCMessage *const *parts = values.items;

		if (values.count > 0 && !has_number(version, type, field->id))
			return problem_set(problem, "%s.%s", type->short_name, field->name);
		if (field->type == PROTOBUF_C_TYPE_ENUM &&
		    !covers_enums(version, type, field, values, problem))
			return false;
		for (size_t j = 0; field->type == PROTOBUF_C_TYPE_MESSAGE && j < values.count; j++)
			if (!covers_message(version, parts[j], problem))
				return false;
	}
	return true;
}

/* The commonest request is spared the walk. */
static bool is_plain_call(const Vix__Request *request)
{
	const Vix__Job *job = request->post; /* one union holds it for all three verbs */

	return request->kind_case >= VIX__REQUEST__KIND_POST &&
	       request->kind_case <= VIX__REQUEST__KIND_HANDLE && !job->command && !job->options &&
	       !request->resend && request->base.n_unknown_fields == 0 &&
	       job->base.n_unknown_fields == 0;
}

bool schema_covers(uint32_t version, const Vix__Request *request, struct problem *problem)
{
	return (version == PROTOCOL_VERSION && is_plain_call(request)) ||
	       covers_message(version, &request->base, problem);
}
