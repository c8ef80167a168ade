/*
 * `logs`: each request gets one piece, read on the store thread, so a client that does not read
 * costs no more than that piece. A follower watches the job from before each read, so that nothing
 * which happens during the read is missed, and after an empty one sleeps until there is news.
 */
#include "jobs/requests/logs.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/units.h"
#include "jobs/model/handlers.h"
#include "jobs/requests/live_status.h"
#include "jobs/requests/lookup.h"
#include "jobs/requests/requests.h"
#include "jobs/run/run.h"
#include "output/layout.h"
#include "output/reader.h"
#include "proto/bytes.h"

enum {
	PIECE_SIZE = 512 << 10,
	MOST_READS = 32,
};

struct reading {
	struct store_task task;
	STAILQ_ENTRY(reading) in_line;
	struct ticket *ticket;
	Vix__Logs request; /* the store thread's during a read, as is the excerpt */
	struct output_excerpt excerpt;
	uint64_t recorded_stored, recorded_missing; /* of the attempt, once it is over */
	pid_t writer;  /* or zero: what it has open stands in for those while the attempt runs */
	uint64_t lost; /* bytes that have gone from the disk; counted after the last piece */

	struct watcher watcher;
	bool under_way;
	bool over;    /* the attempt had ended before the read began */
	bool changed; /* since it began */
	struct arena arena;
	Vix__Status *status; /* once the job has finished */
};

static void advance(struct reading *reading);

static void reading_free(struct reading *reading)
{
	watcher_detach(&reading->watcher);
	output_excerpt_release(&reading->excerpt);
	arena_release(&reading->arena);
	free(reading);
}

/* Returns the ticket, for its last reply. */
static struct ticket *reading_end(struct reading *reading)
{
	struct ticket *ticket = reading->ticket;

	reading_free(reading);
	return ticket;
}

static void refuse(struct reading *reading, Vix__ErrorCode code, const char *text)
{
	struct refusal refusal;

	refusal_about(&refusal, code, reading->request.id, text);
	ticket_refuse_with(reading_end(reading), &refusal.error);
}

static Vix__Piece describe(const struct output_piece *piece)
{
	Vix__Piece message = VIX__PIECE__INIT;

	message.missing = piece->missing;
	if (piece->data)
		message.data = bytes_of(piece->data, piece->size);
	else
		message.left_out = piece->size;
	message.next_offset = piece->next_offset;
	return message;
}

static void describe_spans(Vix__Output *output, const struct output_excerpt *excerpt,
			   struct arena *arena)
{
	Vix__Span *spans = arena_zeroed(arena, excerpt->span_count, sizeof(*spans));

	output->spans = arena_zeroed(arena, excerpt->span_count, sizeof(Vix__Span *));
	output->n_spans = excerpt->span_count;
	for (size_t i = 0; i < output->n_spans && !arena->exhausted; i++) {
		vix__span__init(&spans[i]);
		spans[i].of_stderr = excerpt->spans[i].stream == OUTPUT_STDERR;
		spans[i].size = (uint32_t)excerpt->spans[i].size;
		spans[i].time = excerpt->spans[i].time;
		output->spans[i] = &spans[i];
	}
}

static struct output_name name_of(const struct reading *reading)
{
	return (struct output_name){reading->ticket->service->model->state_directory,
				    reading->request.id, reading->request.attempt, OUTPUT_STDOUT};
}

/* After a full piece there is likely to be more, which a client can copy faster by itself. */
static Vix__File *describe_file(struct reading *reading)
{
	const struct output_piece *piece = &reading->excerpt.pieces[OUTPUT_STDOUT];
	Vix__File *file = piece->data && piece->size == PIECE_SIZE && piece->head_inode
				  ? arena_message(&reading->arena, &vix__file__descriptor)
				  : NULL;

	if (!file)
		return NULL;

	const struct output_name name = name_of(reading);
	const struct output_path path = output_file(&name, OUTPUT_HEAD);

	file->path = bytes_of_text(arena_copy(&reading->arena, path.text, strlen(path.text)));
	file->inode = piece->head_inode;
	return file;
}

static bool is_at_end(const struct reading *reading)
{
	return reading->excerpt.end && (reading->over || !reading->request.follow);
}

static void refuse_lost(struct reading *reading)
{
	char text[160];

	snprintf(text, sizeof(text),
		 "is missing %s of its output, which is no longer under logs/ in the state "
		 "directory; run it again to get that",
		 size_format(reading->lost).text);
	refuse(reading, ERROR_CODE(NOT_ON_RECORD), text);
}

static void keep_last_attempt(Vix__Status *status)
{
	if (status && status->n_attempts > 1) {
		status->attempts += status->n_attempts - 1;
		status->n_attempts = 1;
	}
}

static void answer(struct reading *reading)
{
	const struct job *job = reading->watcher.job;
	Vix__Piece out = describe(&reading->excerpt.pieces[OUTPUT_STDOUT]);
	Vix__Piece error = describe(&reading->excerpt.pieces[OUTPUT_STDERR]);
	Vix__Output output = VIX__OUTPUT__INIT;
	Vix__Detail detail = VIX__DETAIL__INIT;
	Vix__Reply reply = VIX__REPLY__INIT;

	output.attempt = reading->request.attempt;
	output.stdout_piece = &out;
	output.stderr_piece = &error;
	output.stdout_file = describe_file(reading);
	describe_spans(&output, &reading->excerpt, &reading->arena);
	output.end = is_at_end(reading) && !reading->lost; /* the next request learns of a loss */
	keep_last_attempt(reading->status);
	detail.output = &output;
	detail.status = reading->status;
	if (job && output.end)
		detail.status =
			status_of_job(reading->ticket->service, job, LAST_ATTEMPT, &reading->arena);
	if (reading->arena.exhausted) {
		ticket_refuse_memory(reading_end(reading));
		return;
	}
	reply.id = reading->request.id;
	reply.state = job ? job_visible_state(job) : reading->status->state;
	reply.detail = &detail;
	ticket_send(reading->ticket, &reply);
	reading_free(reading);
}

static void release(struct ticket *ticket)
{
	ticket_refuse_stopped(reading_end(ticket->wait));
}

static void sleep_until_news(struct reading *reading)
{
	struct run *run = reading->watcher.job->run;

	ticket_park(reading->ticket, release, &reading->request.id, 1);
	if (run && run->stage == RUN_STARTED && run->executor->has_output)
		run->executor->watch_output(run);
}

static bool read_pieces(struct store_task *task, struct database *database UNUSED,
			struct problem *problem)
{
	struct reading *reading = CONTAINER_OF(task, struct reading, task);
	Vix__Logs *request = &reading->request;
	struct output_name name = name_of(reading);
	uint64_t offsets[OUTPUT_STREAM_COUNT] = {request->stdout_offset, request->stderr_offset};

	for (; request->start_case && name.stream < OUTPUT_STREAM_COUNT; name.stream++)
		if (!output_find_tail(&name, request->tail, &offsets[name.stream], problem))
			return false;
	request->start_case = VIX__LOGS__START__NOT_SET;
	request->stdout_offset = offsets[OUTPUT_STDOUT];
	request->stderr_offset = offsets[OUTPUT_STDERR];
	if (reading->writer)
		reading->recorded_stored = output_measure_open(&name, reading->writer);
	if (!output_read(&name, offsets, PIECE_SIZE, request->open_inode, &reading->excerpt,
			 problem))
		return false;
	if (is_at_end(reading))
		reading->lost =
			output_count_lost(&reading->excerpt.totals, reading->recorded_stored,
					  reading->recorded_missing);
	return true;
}

static bool has_pieces(const struct reading *reading)
{
	return reading->excerpt.span_count > 0;
}

static void join_line(struct service *service, struct reading *reading)
{
	if (service->log_reads->count == MOST_READS) {
		STAILQ_INSERT_TAIL(&service->log_reads->line, reading, in_line);
		return;
	}
	service->log_reads->count++;
	store_submit(service->model->store, &reading->task);
}

static void serve_line(struct service *service)
{
	struct log_reads *reads = service->log_reads;
	struct reading *reading;

	while (reads->count < MOST_READS && (reading = STAILQ_FIRST(&reads->line))) {
		STAILQ_REMOVE_HEAD(&reads->line, in_line);
		if (reading->ticket->abandoned)
			release(reading->ticket);
		else
			join_line(service, reading);
	}
}

static void pieces_read(struct store_task *task, const struct store_failure *failure)
{
	struct reading *reading = CONTAINER_OF(task, struct reading, task);
	struct service *service = reading->ticket->service;

	service->log_reads->count--;
	serve_line(service);
	reading->under_way = false;
	if (failure)
		ticket_refuse_storage(reading_end(reading), failure);
	else if (reading->lost && !has_pieces(reading))
		refuse_lost(reading);
	else if (has_pieces(reading) || reading->over || !reading->request.follow)
		answer(reading);
	else if (reading->ticket->abandoned)
		release(reading->ticket);
	else if (reading->changed)
		advance(reading);
	else
		sleep_until_news(reading);
}

static void advance_unbegun(struct reading *reading)
{
	reading->request.start_case = VIX__LOGS__START__NOT_SET;
	if (reading->request.follow && reading->watcher.job)
		sleep_until_news(reading);
	else if (reading->request.follow || reading->request.attempt == 1)
		answer(reading);
	else
		refuse(reading, ERROR_CODE(INVALID_ARGUMENT),
		       "has had no such attempt; 'vixctl show' lists them");
}

/* False if there is no memory. */
static bool find_recorded_counts(struct reading *reading)
{
	const struct job *job = reading->watcher.job;
	SCRATCH(arena);
	const Vix__Status *status =
		job ? status_of_job(reading->ticket->service, job, ALL_ATTEMPTS, &arena)
		    : reading->status;

	for (size_t i = 0; status && i < status->n_attempts; i++) {
		const Vix__Attempt *attempt = status->attempts[i];

		if (attempt->number == reading->request.attempt) {
			reading->recorded_stored = attempt->stored_bytes;
			reading->recorded_missing = attempt->missing_bytes;
		}
	}
	return status != NULL;
}

/* A keeper notices that a file was removed only as it writes more, which a silent job delays. */
static pid_t writer_of(const struct run *run)
{
	return run->stage == RUN_STARTED && run->executor->writer ? run->executor->writer(run) : 0;
}

static void advance(struct reading *reading)
{
	const struct job *job = reading->watcher.job;
	Vix__Logs *request = &reading->request;

	if (reading->arena.exhausted) {
		ticket_refuse_memory(reading_end(reading));
		return;
	}

	const uint32_t last = job ? job_attempt_number(job) : reading->status->attempt_count;

	if (request->attempt == 0)
		request->attempt = MAX(last, 1);
	reading->over = !job || request->attempt < last || (request->attempt == last && !job->run);
	reading->changed = false;
	ticket_unpark(reading->ticket);
	output_excerpt_release(&reading->excerpt);
	if (request->attempt > last) {
		advance_unbegun(reading);
		return;
	}
	if (reading->over && !find_recorded_counts(reading)) {
		ticket_refuse_memory(reading_end(reading));
		return;
	}
	reading->writer =
		job && job->run && !reading->over && !request->follow ? writer_of(job->run) : 0;
	reading->under_way = true;
	reading->task =
		(struct store_task){.mode = STORE_READ, .run = read_pieces, .done = pieces_read};
	join_line(reading->ticket->service, reading);
}

static void keep_status(struct reading *reading, const Vix__Status *status)
{
	struct arena *arena = &reading->arena;
	uint8_t *packed = arena_allocate(arena, vix__status__get_packed_size(status));

	if (packed)
		reading->status = vix__status__unpack(&arena->allocator,
						      vix__status__pack(status, packed), packed);
}

static void hear_of_job(struct watcher *watcher, const struct job_news *news)
{
	struct reading *reading = CONTAINER_OF(watcher, struct reading, watcher);

	if (news->event == JOB_FINISHED)
		keep_status(reading, news->status);
	reading->changed = true;
	if (!reading->under_way)
		advance(reading);
}

static struct reading *reading_new(struct ticket *ticket, const Vix__Logs *request)
{
	struct reading *reading = malloc(sizeof(*reading));

	if (!reading) {
		ticket_refuse_memory(ticket);
		return NULL;
	}
	*reading = (struct reading){.ticket = ticket, .request = *request};
	arena_init(&reading->arena, SIZE_MAX);
	ticket->wait = reading;
	return reading;
}

void logs_answer(struct ticket *ticket, const Vix__Status *status)
{
	Vix__Logs request = VIX__LOGS__INIT;

	request.id = status->id;

	struct reading *reading = reading_new(ticket, &request);

	if (!reading)
		return;
	keep_status(reading, status);
	advance(reading);
}

/* ---- Finding the job ---- */

/* Its handler may have been of another kind when it ran. */
static bool is_for_worker(const struct model *model, const Vix__Status *status)
{
	const struct handler *handler = handlers_find(model->handlers, status->job->handler);

	for (size_t i = 0; i < status->n_attempts; i++)
		if (status->attempts[i]->in_worker)
			return true;
	return handler && handler->worker;
}

static bool has_logs(struct reading *reading, const Vix__Status *status)
{
	const Vix__Job *job = status->job;
	const uint32_t attempt = reading->request.attempt;

	if (job && !job->command && !is_for_worker(reading->ticket->service->model, status))
		refuse(reading, ERROR_CODE(WRONG_STATE),
		       "is a call within vixd, which has no logs; 'vixctl result' gives what it "
		       "returned");
	else if (job && job->command && job->command->descriptors)
		refuse(reading, ERROR_CODE(WRONG_STATE),
		       "has no logs, since 'submit' gave its output to the caller");
	else if (status->logs_removed)
		refuse(reading, ERROR_CODE(NOT_ON_RECORD),
		       "has lost its logs to max-log-total; raise that to keep more");
	else if (attempt > 0 && !reading->request.follow && job && job->options &&
		 options_are_periodic(job->options) &&
		 attempt + KEPT_PERIODIC_ATTEMPTS <= status->attempt_count)
		refuse(reading, ERROR_CODE(NOT_ON_RECORD),
		       "keeps only its last ten logs; ask for a later attempt");
	else
		return true;
	return false;
}

static void read_finished(struct ticket *ticket, Vix__Status *status,
			  ProtobufCBinaryData result UNUSED)
{
	struct reading *reading = ticket->wait;

	if (!has_logs(reading, status))
		return;
	keep_status(reading, status);
	advance(reading);
}

static void read_unfinished(struct ticket *ticket, struct job *job)
{
	struct reading *reading = ticket->wait;
	SCRATCH(arena);
	const Vix__Status *status = status_of_job(ticket->service, job, LAST_ATTEMPT, &arena);

	if (!status) {
		ticket_refuse_memory(reading_end(reading));
	} else if (has_logs(reading, status)) {
		watcher_attach(&reading->watcher, job, hear_of_job);
		advance(reading);
	}
}

static void forget_reading(struct ticket *ticket)
{
	reading_free(ticket->wait);
}

void jobs_logs(struct ticket *ticket, const Vix__Logs *request)
{
	static const struct lookup_request lookup = {
		.extent = ALL_ATTEMPTS,
		.found = read_finished,
		.unfinished = read_unfinished,
		.refusing = forget_reading,
	};

	if (reading_new(ticket, request))
		lookup_job(ticket, request->id, &lookup);
}
