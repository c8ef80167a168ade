#include "jobs/model/labels.h"

#include <search.h>
#include <stdlib.h>

#include "proto/bytes.h"

static int compare_labels(const void *one, const void *other)
{
	const ProtobufCBinaryData first = ((const struct label *)one)->text;
	const ProtobufCBinaryData second = ((const struct label *)other)->text;
	const size_t shared = MIN(first.len, second.len);

	return (shared > 0 ? memcmp(first.data, second.data, shared) : 0)
		       ?: (first.len > second.len) - (first.len < second.len);
}

struct label *labels_find(void *const *labels, ProtobufCBinaryData text)
{
	struct label *const *found = tfind(&(struct label){.text = text}, labels, compare_labels);

	return found ? *found : NULL;
}

struct probe {
	struct label after;
	struct label *least; /* of the greater ones that it has met */
};

/* A search for a place between two labels cannot end without meeting both of them. */
static int meet_label(const void *key, const void *label)
{
	struct probe *probe = (struct probe *)key;

	if (compare_labels(&probe->after, label) >= 0)
		return 1;
	probe->least = (struct label *)label;
	return -1;
}

struct label *labels_next(void *const *labels, ProtobufCBinaryData text)
{
	struct probe probe = {.after.text = text};

	tfind(&probe, labels, meet_label);
	return probe.least;
}

static struct label *label_new(void **labels, ProtobufCBinaryData text)
{
	struct label *label = malloc(sizeof(*label) + text.len);

	if (!label)
		return NULL;
	*label = (struct label){.text = bytes_of(memcpy(label + 1, text.data, text.len), text.len)};
	if (tsearch(label, labels, compare_labels))
		return label;
	free(label);
	return NULL;
}

static void free_if_unused(void **labels, struct label *label)
{
	if (label->jobs.job_count > 0)
		return;
	tdelete(label, labels, compare_labels);
	index_release(&label->jobs);
	free(label);
}

bool labels_add(void **labels, ProtobufCBinaryData text, struct job *job)
{
	struct label *label = labels_find(labels, text) ?: label_new(labels, text);

	if (!label)
		return false;
	job->labelled = index_add(&label->jobs, job->id, job);
	free_if_unused(labels, label);
	return job->labelled;
}

void labels_remove(void **labels, ProtobufCBinaryData text, struct job *job)
{
	struct label *label = labels_find(labels, text);

	job->labelled = false;
	index_remove(&label->jobs, job->id);
	index_tidy(&label->jobs);
	free_if_unused(labels, label);
}

/* ---- Protobuf's encoding, as far as it takes to find a field ---- */

enum {
	OPTIONS_IN_JOB = 4,
	LABEL_IN_OPTIONS = 3,
};

static uint64_t take_varint(ProtobufCBinaryData *rest)
{
	uint64_t value = 0;

	for (unsigned shift = 0; rest->len > 0 && shift < 64; shift += 7) {
		const uint8_t byte = *rest->data++;

		rest->len--;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return value;
}

static ProtobufCBinaryData take_value(ProtobufCBinaryData *rest, ProtobufCWireType type)
{
	uint64_t size = 0;

	if (type == PROTOBUF_C_WIRE_TYPE_VARINT)
		take_varint(rest);
	else if (type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
		size = take_varint(rest);
	else
		size = type == PROTOBUF_C_WIRE_TYPE_64BIT ? sizeof(uint64_t) : sizeof(uint32_t);

	const ProtobufCBinaryData value = bytes_of(rest->data, (size_t)MIN(size, rest->len));

	*rest = bytes_of(rest->data + value.len, rest->len - value.len);
	return value;
}

static ProtobufCBinaryData find_field(ProtobufCBinaryData message, uint64_t number)
{
	while (message.len > 0) {
		const uint64_t tag = take_varint(&message);
		const ProtobufCBinaryData value = take_value(&message, tag & 7);

		if (tag >> 3 == number)
			return value;
	}
	return bytes_of(NULL, 0);
}

ProtobufCBinaryData label_of(ProtobufCBinaryData description)
{
	return find_field(find_field(description, OPTIONS_IN_JOB), LABEL_IN_OPTIONS);
}
