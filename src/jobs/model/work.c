#include "jobs/model/work.h"

#include <errno.h>
#include <inttypes.h>

#include "jobs/scheduler.h"
#include "log/log.h"
#include "proto/bytes.h"

enum {
	USUAL_INPUT_BYTES = 4 << 20,
	MOST_INPUT_BYTES = 64 << 20, /* with that of jobs which will start soon */
	PAGE_LENGTH = 2048,
	PAGE_BYTES = 4 << 20,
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

static size_t whole_size(const struct work *work)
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

struct work *work_of_request(struct jobs *jobs, const Vix__Job *request)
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
		return work_new(&jobs->spares, 0, environment, request->payload);

	struct work *work = work_new(&jobs->spares, vix__job__get_packed_size(&description),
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

void work_replace(struct jobs *jobs, struct job *job, struct work *work)
{
	jobs->paging.held_bytes += whole_size(work) - whole_size(job->work);
	jobs->paging.peak_bytes = MAX(jobs->paging.peak_bytes, jobs->paging.held_bytes);
	if (job_is_durable(job))
		jobs->paging.input_bytes += input_size(work) - input_size(job->work);
	if (job->work)
		assorted_give(&jobs->spares, job->work, sizeof(*work) + whole_size(job->work));
	job->work = work;
}

ProtobufCBinaryData work_plain_description(const struct jobs *jobs, const struct job *job)
{
	return job_handler(jobs, job) ? jobs->handlers[job->handler].description
				      : bytes_of(NULL, 0);
}

struct stored_work work_pieces(const struct jobs *jobs, const struct job *job)
{
	const struct work *work = job->work;
	struct stored_work pieces = {.description = work_plain_description(jobs, job)};

	if (!work)
		return pieces;

	const uint8_t *input = work->bytes + work->description_size;

	if (work->description_size > 0)
		pieces.description = bytes_of(work->bytes, work->description_size);
	pieces.environment = bytes_of(input, work->environment_size);
	pieces.payload = bytes_of(input + work->environment_size, work->payload_size);
	return pieces;
}

struct stored_job work_as_stored(const struct jobs *jobs, const struct job *job)
{
	return (struct stored_job){
		.id = job->id,
		.verb = job->verb,
		.submitted_at = job->submitted_at,
		.work = work_pieces(jobs, job),
	};
}

static bool starts_soon(const struct jobs *jobs, const struct job *job)
{
	const struct queue *queue = job_queue(jobs, job);

	return job->state == STATE(QUEUED) && !queue->paused &&
	       queue->in_state[STATE(QUEUED)] <= PAGE_LENGTH;
}

void work_page_out(struct jobs *jobs, struct job *job)
{
	const uint64_t held = jobs->paging.input_bytes;

	if (held <= USUAL_INPUT_BYTES || !job_is_durable(job) || input_size(job->work) == 0 ||
	    (held <= MOST_INPUT_BYTES && starts_soon(jobs, job)))
		return;

	const struct stored_work bare = {
		.description = bytes_of(job->work->bytes, job->work->description_size),
	};
	struct work *work = NULL;

	if (bare.description.len > 0 && !(work = work_of_stored(&bare, bytes_of(NULL, 0))))
		return;
	work_replace(jobs, job, work);
	job->paged_out = true;
}

struct page {
	struct store_task task;
	struct jobs *jobs;
	size_t length;
	size_t read;
	size_t bytes;
	struct page_entry {
		uint64_t id;
		ProtobufCBinaryData plain;
		bool found;
		struct work *work;
	} entries[PAGE_LENGTH];
};

static bool copy_work(void *data, const struct stored_job *job,
		      const struct stored_ending *ending UNUSED)
{
	struct page_entry *entry = data;

	entry->found = true;
	entry->work = work_of_stored(&job->work, entry->plain);
	return true;
}

static bool read_page(struct store_task *task, struct database *database, struct problem *problem)
{
	struct page *page = CONTAINER_OF(task, struct page, task);

	for (; page->read < page->length && page->bytes < PAGE_BYTES; page->read++) {
		struct page_entry *entry = &page->entries[page->read];

		if (!database_visit_job(database, entry->id, WITH_INPUT, copy_work, entry, problem))
			return false;
		if (entry->found && !entry->work)
			return problem_no_memory(problem);
		page->bytes += whole_size(entry->work);
	}
	return true;
}

static void give_back(struct jobs *jobs, struct page_entry *entry)
{
	struct job *job = job_find(jobs, entry->id);

	if (!job || !job->paged_out || job->verdict)
		return;
	if (!entry->found) {
		job_conclude(jobs, job, STATE(FAILED), CAUSE_DAMAGE);
		return;
	}
	work_replace(jobs, job, TAKE(entry->work));
	job->paged_out = false;
}

static void end_rest(struct vix_timer *timer)
{
	struct jobs *jobs = CONTAINER_OF(timer, struct jobs, paging.rest);

	jobs->paging.loading = false;
	scheduler_wake(jobs);
}

static void page_read(struct store_task *task, const struct store_failure *failure)
{
	struct page *page = CONTAINER_OF(task, struct page, task);
	struct jobs *jobs = page->jobs;

	for (size_t i = 0; i < page->length; i++) {
		if (i < page->read)
			give_back(jobs, &page->entries[i]);
		free(page->entries[i].work);
	}
	if (failure && page->read == 0) {
		log_error("cannot read job %" PRIu64 ", which stays queued: %s",
			  page->entries[0].id, failure->problem.text);
		vix_timer_start(jobs->context, &jobs->paging.rest,
				failure->problem.number == ENOMEM ? SECOND : 5 * SECOND, end_rest,
				NULL);
	} else {
		end_rest(&jobs->paging.rest);
	}
	free(page);
}

void work_page_in(struct jobs *jobs, struct job *first)
{
	if (jobs->paging.loading)
		return;
	jobs->paging.loading = true;

	struct page *page = malloc(sizeof(*page));

	if (!page) {
		vix_timer_start(jobs->context, &jobs->paging.rest, SECOND, end_rest, NULL);
		return;
	}
	page->task = (struct store_task){.mode = STORE_READ, .run = read_page, .done = page_read};
	page->jobs = jobs;
	page->length = page->read = page->bytes = 0;
	for (const struct job *job = first; job && job->paged_out && page->length < PAGE_LENGTH;
	     job = TAILQ_NEXT(job, link))
		page->entries[page->length++] = (struct page_entry){
			.id = job->id,
			.plain = work_plain_description(jobs, job),
		};
	store_submit(jobs->store, &page->task);
}
