/* The requests that make jobs, and the defaults that a command takes from its submitter. */
#include <limits.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/zone_name.h"
#include "client/lib/client.h"
#include "client/lib/encode.h"
#include "proto/attributes.h"
#include "proto/bytes.h"

static bool encode_needs(struct arena *arena, Vix__Options *message,
			 const struct vixc_options *options)
{
	message->n_needs = options->need_count;
	message->needs = arena_zeroed(arena, options->need_count, sizeof(Vix__Need *));
	for (size_t i = 0; message->needs && i < options->need_count; i++) {
		if (!(message->needs[i] = arena_message(arena, &vix__need__descriptor)))
			return false;
		message->needs[i]->resource = bytes_of_text(options->needs[i].resource);
		message->needs[i]->count = MAX(options->needs[i].count, 1);
	}
	return message->needs != NULL;
}

bool encode_options(struct arena *arena, Vix__Options *message, const struct vixc_options *options,
		    struct problem *problem)
{
	vix__options__init(message);
	message->queue = bytes_of_text(options->queue);
	message->priority = options->priority;
	message->label = bytes_of_text(options->label);
	message->timeout = options->timeout;
	message->deadline = options->deadline;
	message->delay = options->delay;
	message->at = options->at;
	message->every = options->every;
	message->retries = options->retries;
	message->backoff = options->backoff;
	message->n_after = options->after_count;
	message->after = (uint64_t *)options->after;
	message->key = bytes_of_text(options->key);
	message->replace = options->replace;
	message->once = options->once;
	message->hold = options->hold;
	message->allow_after_stop = options->allow_after_stop;
	message->report = options->report;
	message->slots = options->slots;
	message->memory = options->memory;
	message->cron = bytes_of_text(options->cron);
	message->zone = bytes_of_text(options->zone);
	message->n_after_any = options->after_any_count;
	message->after_any = (uint64_t *)options->after_any;
	message->n_no_retry_on = options->no_retry_on_count;
	message->no_retry_on = (uint32_t *)options->no_retry_on;
	return options->need_count == 0 || encode_needs(arena, message, options) ||
	       problem_no_memory(problem);
}

bool encode_default_zone(struct arena *arena, const Vix__Options *options,
			 ProtobufCBinaryData *zone, struct problem *problem)
{
	struct zone_name own;

	if (options->cron.len == 0 || options->zone.len > 0)
		return true;
	if (!zone_name_own(&own, problem))
		return false;
	*zone = bytes_of_text(arena_copy(arena, own.text, strlen(own.text)));
	return zone->len > 0 || problem_no_memory(problem);
}

ProtobufCBinaryData *encode_list(struct arena *arena, const char *const *list, size_t *count)
{
	for (*count = 0; list && list[*count];)
		++*count;

	ProtobufCBinaryData *items = arena_zeroed(arena, *count, sizeof(*items));

	for (size_t i = 0; items && i < *count; i++)
		items[i] = bytes_of_text(list[i]);
	return items;
}

/* A process can be handed entries that are not NAME=VALUE, which a shell would not pass on. */
static bool is_variable(const char *entry)
{
	return entry[0] != '=' && strchr(entry, '=');
}

static ProtobufCBinaryData encode_environment(struct arena *arena, const char *const *entries)
{
	size_t size = 0;

	for (size_t i = 0; entries && entries[i]; i++)
		size += strlen(entries[i]) + 1;

	char *start = arena_allocate(arena, size);
	char *end = start;

	for (size_t i = 0; start && entries && entries[i]; i++)
		if (is_variable(entries[i]))
			end = stpcpy(end, entries[i]) + 1;
	return bytes_of(start, (size_t)(end - start));
}

bool encode_directory(struct arena *arena, const char *directory, ProtobufCBinaryData *bytes,
		      struct problem *problem)
{
	if (directory && directory[0] == '/') {
		*bytes = bytes_of_text(directory);
		return true;
	}

	char *path = arena_allocate(arena, PATH_MAX + (directory ? strlen(directory) + 1 : 0));

	if (!path)
		return problem_no_memory(problem);
	if (!getcwd(path, PATH_MAX)) {
		problem_system(problem, "cannot find the current directory");
		return problem_advise(problem, "change to another, or name one for the job");
	}
	if (directory)
		stpcpy(stpcpy(path + strlen(path), path[1] ? "/" : ""), directory);
	*bytes = bytes_of_text(path);
	return true;
}

/* umask(2) tells the mask only by changing it, which other threads would notice. */
static bool read_umask(uint32_t *mask, struct problem *problem)
{
	static const char label[] = "Umask:";

	if (__libc_single_threaded) {
		*mask = umask(S_IRWXG | S_IRWXO);
		umask(*mask);
		return true;
	}

	CLEANUP(fclose_scoped) FILE *status = fopen("/proc/thread-self/status", "re");
	char line[128];

	while (status && fgets(line, sizeof(line), status))
		if (strncmp(line, label, strlen(label)) == 0) {
			*mask = (uint32_t)strtoul(line + strlen(label), NULL, 8);
			return true;
		}
	return problem_system(problem, "cannot read the umask from /proc/thread-self/status");
}

static bool encode_command(struct vixc_future *future, Vix__Command *command,
			   const struct vixc_job *job, struct problem *problem)
{
	struct arena *arena = &future->client->outgoing;
	struct attributes attributes;

	if (!attributes_read(&attributes))
		return problem_system(problem, "cannot read this process's limits and scheduling");
	vix__command__init(command);
	command->arguments = encode_list(arena, job->arguments, &command->n_arguments);
	command->variables = encode_list(arena, job->variables, &command->n_variables);
	command->environment = encode_environment(
		arena, job->environment ? job->environment : (const char *const *)environ);
	command->creation_mask_case = VIX__COMMAND__CREATION_MASK_UMASK;
	command->attributes = attributes_encode(&attributes, arena);
	command->descriptors = job->descriptors != NULL;
	command->other_descriptors = (int *)job->other_descriptors;
	command->n_other_descriptors = job->other_descriptor_count;
	if (arena->exhausted)
		return problem_no_memory(problem);
	return encode_directory(arena, job->directory, &command->directory, problem) &&
	       read_umask(&command->umask, problem) &&
	       command_check_descriptors(command, problem) &&
	       (!job->descriptors ||
		(future->parcel = parcel_create(job->descriptors, job->other_descriptors,
						job->other_descriptor_count, problem)));
}

static bool check_kind(Vix__Request__KindCase verb, const struct vixc_job *job,
		       struct problem *problem)
{
	if (!job->handler == !job->arguments)
		return problem_set(problem, "a job needs either a handler or arguments");
	if (job->handler && (job->directory || job->environment || job->variables))
		return problem_set(problem,
				   "a call has no directory or environment; leave them out");
	if ((job->descriptors || job->other_descriptor_count > 0) &&
	    (job->handler || verb != VIX__REQUEST__KIND_SUBMIT))
		return problem_set(problem, "only a submitted command can be given descriptors");
	return true;
}

static unsigned traits_of(Vix__Request__KindCase verb, const struct vixc_job *job)
{
	bool is_submit = verb == VIX__REQUEST__KIND_SUBMIT;
	unsigned traits = TRAIT_CHANGES | (is_submit ? WANTS_OUTCOME : TRAIT_DURABLE | WANTS_ID);

	if (job->options && job->options->report)
		traits |= WANTS_OUTCOME;
	if (job->handler)
		return traits | (verb == VIX__REQUEST__KIND_HANDLE ? TRAIT_HAS_RESULT : 0);
	return traits | (job->environment ? 0 : TRAIT_INHERITS) | (is_submit ? WANTS_STATUS : 0) |
	       (is_submit && !job->descriptors ? WANTS_OUTPUT : 0);
}

static struct vixc_future *send_job(struct vixc_client *client, Vix__Request__KindCase verb,
				    const struct vixc_job *job)
{
	struct vixc_future *future = client_begin(client, traits_of(verb, job));
	Vix__Request request = VIX__REQUEST__INIT;
	Vix__Job message = VIX__JOB__INIT;
	Vix__Command command;
	Vix__Options options;
	struct problem problem;

	if (future->stage != STAGE_NEW)
		return future;
	if (job->arguments || job->options)
		arena_reset(&client->outgoing);
	if (!check_kind(verb, job, &problem) ||
	    (job->options &&
	     !(encode_options(&client->outgoing, &options, job->options, &problem) &&
	       encode_default_zone(&client->outgoing, &options, &options.zone, &problem))) ||
	    (job->arguments && !encode_command(future, &command, job, &problem))) {
		future_fail_to_encode(future, &problem);
		return future;
	}
	message.handler = bytes_of_text(job->handler);
	message.payload = bytes_of(job->payload.data, job->payload.size);
	message.command = job->arguments ? &command : NULL;
	message.options = job->options ? &options : NULL;
	request.kind_case = verb;
	request.post = &message; /* one union holds it for all three verbs */
	return client_send(future, &request);
}

struct vixc_future *vixc_post(struct vixc_client *client, const struct vixc_job *job)
{
	return send_job(client, VIX__REQUEST__KIND_POST, job);
}

struct vixc_future *vixc_submit(struct vixc_client *client, const struct vixc_job *job)
{
	return send_job(client, VIX__REQUEST__KIND_SUBMIT, job);
}

struct vixc_future *vixc_handle(struct vixc_client *client, const struct vixc_job *job)
{
	return send_job(client, VIX__REQUEST__KIND_HANDLE, job);
}
