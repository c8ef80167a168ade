#include "jobs/model/work.h"

#include "jobs/model/handlers.h"
#include "jobs/model/queues.h"
#include "jobs/model/table.h"
#include "proto/arena.h"
#include "proto/bytes.h"

enum {
	USUAL_INPUT_BYTES = 4 << 20,
	MOST_INPUT_BYTES = 64 << 20, /* with that of jobs which will start soon */
};

struct work {
	uint32_t description_size;
	uint32_t environment_size;
	uint32_t payload_size;
	uint8_t bytes[];
};

static size_t input_size(const struct work *work)
{
	return work ? (size_t)work->environment_size + work->payload_size : 0;
}

size_t work_size(const struct work *work)
{
	return work ? work->description_size + input_size(work) : 0;
}

/* Leaves the description to be filled in. Only the loop has spares. */
static struct work *work_new(struct assorted_spares *spares, size_t description_size,
			     ProtobufCBinaryData environment, ProtobufCBinaryData payload)
{
	const size_t size = sizeof(struct work) + description_size + environment.len + payload.len;
	struct work *work = spares ? assorted_take(spares, size) : assorted_allocate(size);

	if (!work)
		return NULL;
	work->description_size = (uint32_t)description_size;
	work->environment_size = (uint32_t)environment.len;
	work->payload_size = (uint32_t)payload.len;
	if (environment.len > 0)
		memcpy(work->bytes + description_size, environment.data, environment.len);
	if (payload.len > 0)
		memcpy(work->bytes + description_size + environment.len, payload.data, payload.len);
	return work;
}

struct work *work_of_request(struct model *model, const Vix__Job *request)
{
	Vix__Job description = VIX__JOB__INIT;
	Vix__Command command;
	Vix__Options options;
	ProtobufCBinaryData environment = {0};

	description.handler = request->handler;
	if (request->command) {
		command = *request->command;
		environment = command.environment;
		command.environment = bytes_of(NULL, 0);
		description.command = &command;
	}
	if (request->options) {
		options = *request->options;
		options.report = false;
		if (protobuf_c_message_get_packed_size(&options.base) > 0)
			description.options = &options;
	}
	if (!description.command && !description.options)
		return work_new(&model->table->spares, 0, environment, request->payload);

	struct work *work = work_new(&model->table->spares, vix__job__get_packed_size(&description),
				     environment, request->payload);

	if (work)
		vix__job__pack(&description, work->bytes);
	return work;
}

struct work *work_of_stored(const struct stored_work *stored, ProtobufCBinaryData plain)
{
	const size_t size = bytes_equal(stored->description, plain) ? 0 : stored->description.len;
	struct work *work = work_new(NULL, size, stored->environment, stored->payload);

	if (work && size > 0)
		memcpy(work->bytes, stored->description.data, size);
	return work;
}

void work_replace(struct model *model, struct job *job, struct work *work)
{
	model->table->held_bytes += work_size(work) - work_size(job->work);
	model->table->peak_bytes = MAX(model->table->peak_bytes, model->table->held_bytes);
	if (job_is_durable(job))
		model->table->input_bytes += input_size(work) - input_size(job->work);
	if (job->work)
		assorted_give(&model->table->spares, job->work,
			      sizeof(*work) + work_size(job->work));
	job->work = work;
}

ProtobufCBinaryData work_plain_description(const struct model *model, const struct job *job)
{
	return job_handler(model, job) ? model->handlers->entries[job->handler].description
				       : bytes_of(NULL, 0);
}

struct stored_work work_pieces(const struct model *model, const struct job *job)
{
	const struct work *work = job->work;
	struct stored_work pieces = {.description = work_plain_description(model, job)};

	if (!work)
		return pieces;

	const uint8_t *input = work->bytes + work->description_size;

	if (work->description_size > 0)
		pieces.description = bytes_of(work->bytes, work->description_size);
	pieces.environment = bytes_of(input, work->environment_size);
	pieces.payload = bytes_of(input + work->environment_size, work->payload_size);
	return pieces;
}

struct stored_job work_as_stored(const struct model *model, const struct job *job)
{
	return (struct stored_job){
		.id = job->id,
		.verb = job->verb,
		.submitted_at = job->submitted_at,
		.work = work_pieces(model, job),
	};
}

static ProtobufCBinaryData what_was_asked(ProtobufCBinaryData description, struct arena *arena)
{
	Vix__Job *job = vix__job__unpack(&arena->allocator, description.len, description.data);
	uint8_t *packed = arena_allocate(arena, description.len);

	if (!job || !packed)
		return description;
	if (job->command) {
		job->command->attributes = NULL;
		job->command->creation_mask_case = VIX__COMMAND__CREATION_MASK__NOT_SET;
	}
	if (job->options)
		job->options->replace = job->options->once = job->options->allow_after_stop =
			job->options->hold = false;
	return bytes_of(packed, vix__job__pack(job, packed));
}

bool work_differs(const struct work *work, const struct stored_work *other)
{
	const uint8_t *payload = work->bytes + work->description_size + work->environment_size;
	SCRATCH(arena);

	return !bytes_equal(bytes_of(payload, work->payload_size), other->payload) ||
	       !bytes_equal(what_was_asked(bytes_of(work->bytes, work->description_size), &arena),
			    what_was_asked(other->description, &arena));
}

static bool starts_soon(const struct model *model, const struct job *job)
{
	const struct queue *queue = job_queue(model, job);

	return job->state == STATE(QUEUED) && !queue->paused &&
	       queue->in_state[STATE(QUEUED)] <= PAGE_LENGTH;
}

void work_page_out(struct model *model, struct job *job)
{
	const uint64_t held = model->table->input_bytes;

	if (held <= USUAL_INPUT_BYTES || !job_is_durable(job) || input_size(job->work) == 0 ||
	    (held <= MOST_INPUT_BYTES && starts_soon(model, job)))
		return;

	const struct stored_work bare = {
		.description = bytes_of(job->work->bytes, job->work->description_size),
	};
	struct work *work = NULL;

	if (bare.description.len > 0 && !(work = work_of_stored(&bare, bytes_of(NULL, 0))))
		return;
	work_replace(model, job, work);
	job->paged_out = true;
}
