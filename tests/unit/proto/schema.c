/* These go through every field that a request can hold, so they cover later additions too. */
#include "proto/schema.h"

#include <stdio.h>
#include <string.h>

#include "proto/arena.h"
#include "proto/limits.h"
#include "tests/runner.h"

/* As released with 0.1.0. */
static const char first_version[] =
	" Request.tag Request.post Request.submit Request.handle Request.control"
	" Job.handler Job.payload Job.command Job.options"
	" Command.arguments Command.directory Command.environment Command.variables Command.umask"
	" Command.descriptors"
	" Options.queue Options.priority Options.label Options.timeout Options.deadline"
	" Options.delay Options.at Options.every Options.retries Options.backoff Options.after"
	" Options.key Options.allow_after_stop Options.report"
	" Control.wait Control.result Control.cancel Control.retry Control.forget Control.clear"
	" Control.list Control.show Control.logs Control.change_queue Control.queues"
	" Control.handlers Control.metrics Control.shutdown Control.stop Control.start"
	" Wait.ids Wait.idle Wait.timeout Result.id Cancel.ids Cancel.force Retry.ids Retry.failed"
	" Forget.ids Forget.finished Clear.queue Clear.waiting"
	" List.states List.queue List.label List.limit List.cursor List.latest Show.id"
	" Logs.id Logs.attempt Logs.stdout_offset Logs.stderr_offset Logs.tail Logs.follow"
	" ChangeQueue.name ChangeQueue.slots ChangeQueue.paused"
	" Stop.policy Stop.timeout Stop.no_wait ";

static struct arena arena;
static Vix__Request request;

static void expect_lack(uint32_t version, const char *name)
{
	struct problem problem;

	ck_assert_msg(!schema_covers(version, &request, &problem), "%s passed", name);
	ck_assert_str_eq(problem.text, name);
}

static void expect_covered(uint32_t version)
{
	struct problem problem;

	ck_assert_msg(schema_covers(version, &request, &problem), "%s is lacking", problem.text);
}

/* Gives the field one value other than its default, and returns where that is. */
static void *set_field(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
	void *value = (char *)message + field->offset;
	void *quantifier = (char *)message + field->quantifier_offset;

	if (field->label == PROTOBUF_C_LABEL_REPEATED) {
		*(size_t *)quantifier = 1;
		value = *(void **)value = arena_zeroed(&arena, 1, sizeof(ProtobufCBinaryData));
	} else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
		*(uint32_t *)quantifier = field->id;
	}
	if (field->type == PROTOBUF_C_TYPE_MESSAGE)
		*(void **)value = arena_message(&arena, field->descriptor);
	else
		*(int *)value = 1;
	return value;
}

static void try_unknowns(ProtobufCMessage *message)
{
	const ProtobufCMessageDescriptor *type = message->descriptor;
	char name[128];

	message->n_unknown_fields = 1;
	message->unknown_fields = &(ProtobufCMessageUnknownField){.tag = 999};
	snprintf(name, sizeof(name), "field 999 of %s", type->short_name);
	expect_lack(PROTOCOL_VERSION, name);
	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];

		protobuf_c_message_init(type, message);

		void *value = set_field(message, field);

		expect_covered(PROTOCOL_VERSION);
		if (field->type == PROTOBUF_C_TYPE_MESSAGE)
			try_unknowns(*(void **)value);
		if (field->type != PROTOBUF_C_TYPE_ENUM)
			continue;
		*(int *)value = 999;
		snprintf(name, sizeof(name), "value 999 of %s.%s", type->short_name, field->name);
		expect_lack(PROTOCOL_VERSION, name);
	}
}

static void try_first_version(ProtobufCMessage *message)
{
	const ProtobufCMessageDescriptor *type = message->descriptor;

	for (unsigned i = 0; i < type->n_fields; i++) {
		const ProtobufCFieldDescriptor *field = &type->fields[i];
		char name[128], word[sizeof(name) + 2];

		protobuf_c_message_init(type, message);

		void *value = set_field(message, field);

		snprintf(name, sizeof(name), "%s.%s", type->short_name, field->name);
		snprintf(word, sizeof(word), " %s ", name);
		if (!strstr(first_version, word)) {
			expect_lack(FIRST_PROTOCOL_VERSION, name);
			continue;
		}
		expect_covered(FIRST_PROTOCOL_VERSION);
		if (field->type == PROTOBUF_C_TYPE_MESSAGE)
			try_first_version(*(void **)value);
	}
}

static void try_request(void (*try)(ProtobufCMessage *message))
{
	arena_init(&arena, SIZE_MAX);
	vix__request__init(&request);
	try(&request.base);
	arena_release(&arena);
}

TEST(an_unknown_field_or_enum_value_is_found_at_any_depth)
{
	try_request(try_unknowns);
}

TEST(the_first_version_has_the_fields_that_were_released_and_no_others)
{
	try_request(try_first_version);
}
