/* The requests that take a filter. */
#include "client/lib/client.h"
#include "client/lib/controls.h"
#include "client/lib/encode.h"
#include "proto/bytes.h"

#define CHANGES_JOBS (TRAIT_CHANGES | WANTS_TALLY)

/* It points to itself, so it stays where it was filled in. */
struct selection {
	Vix__Selection message;
	Vix__State states[VIXC_STATE_INTERRUPTED];
};

static const struct vixc_filter everything;

static Vix__Selection *encode_selection(struct selection *selection,
					const struct vixc_filter *filter)
{
	Vix__Selection *message = &selection->message;

	filter = filter ?: &everything;
	vix__selection__init(message);
	for (unsigned state = VIXC_STATE_WAITING; state <= VIXC_STATE_INTERRUPTED; state++)
		if (filter->states & 1U << state)
			selection->states[message->n_states++] = state;
	message->states = selection->states;
	message->ids = (uint64_t *)filter->ids;
	message->n_ids = filter->id_count;
	message->queue = bytes_of_text(filter->queue);
	message->label = bytes_of_text(filter->label);
	message->key = bytes_of_text(filter->key);
	message->since = filter->since;
	message->before = filter->before;
	return message;
}

static struct vixc_future *refuse(struct vixc_client *client, const struct problem *problem)
{
	struct vixc_future *future = client_begin(client, CHANGES_JOBS);

	if (future->stage == STAGE_NEW)
		future_fail_to_encode(future, problem);
	return future;
}

static bool is_empty(const char *text)
{
	return text && !*text;
}

/* An empty part would not reach the daemon, which would then select more jobs than were meant. */
static bool check_filter(const struct vixc_filter *filter, struct problem *problem)
{
	const unsigned known = (1U << (VIXC_STATE_INTERRUPTED + 1)) - (1U << VIXC_STATE_WAITING);

	if (!filter || (filter->ids && filter->id_count == 0) || is_empty(filter->queue) ||
	    is_empty(filter->label) || is_empty(filter->key) || filter->states & ~known)
		return problem_set(problem, "a part of the selection is empty; say which jobs");
	return !(filter->limit || filter->cursor || filter->latest) ||
	       problem_set(problem,
			   "only a list has a limit, a cursor or an order; leave them out");
}

/* The message holds the filter, encoded. */
static struct vixc_future *send_change(struct vixc_client *client, const struct vixc_filter *filter,
				       Vix__Control__KindCase kind, void *message)
{
	struct problem problem;

	if (!check_filter(filter, &problem))
		return refuse(client, &problem);
	return send_control(client, CHANGES_JOBS, kind, message);
}

struct vixc_future *vixc_cancel_selected(struct vixc_client *client,
					 const struct vixc_filter *filter, bool force)
{
	Vix__Cancel cancel = VIX__CANCEL__INIT;
	struct selection selection;

	cancel.selection = encode_selection(&selection, filter);
	cancel.force = force;
	return send_change(client, filter, VIX__CONTROL__KIND_CANCEL, &cancel);
}

struct vixc_future *vixc_retry_selected(struct vixc_client *client,
					const struct vixc_filter *filter)
{
	Vix__Retry retry = VIX__RETRY__INIT;
	struct selection selection;

	retry.selection = encode_selection(&selection, filter);
	return send_change(client, filter, VIX__CONTROL__KIND_RETRY, &retry);
}

struct vixc_future *vixc_forget_selected(struct vixc_client *client,
					 const struct vixc_filter *filter)
{
	Vix__Forget forget = VIX__FORGET__INIT;
	struct selection selection;

	forget.selection = encode_selection(&selection, filter);
	return send_change(client, filter, VIX__CONTROL__KIND_FORGET, &forget);
}

struct vixc_future *vixc_hold(struct vixc_client *client, const struct vixc_filter *filter)
{
	struct selection selection;

	return send_change(client, filter, VIX__CONTROL__KIND_HOLD,
			   encode_selection(&selection, filter));
}

struct vixc_future *vixc_release(struct vixc_client *client, const struct vixc_filter *filter)
{
	struct selection selection;

	return send_change(client, filter, VIX__CONTROL__KIND_RELEASE,
			   encode_selection(&selection, filter));
}

static bool encode_changed_job(Vix__Job *message, const struct vixc_job *job, struct arena *arena,
			       struct problem *problem)
{
	Vix__Command *command = arena_message(arena, &vix__command__descriptor);

	if (job->environment || job->descriptors || job->other_descriptor_count > 0)
		return problem_set(problem, "a job keeps its environment and descriptors; change "
					    "its variables instead");
	if (job->arguments && !*job->arguments)
		return problem_set(problem, "the command is empty; name a program");
	message->options = arena_message(arena, &vix__options__descriptor);
	if (!command || !message->options)
		return problem_no_memory(problem);
	if (job->options && !encode_options(arena, message->options, job->options, problem))
		return false;
	message->handler = bytes_of_text(job->handler);
	message->payload = bytes_of(job->payload.data, job->payload.size);
	if (job->arguments || job->variables || job->directory)
		message->command = command;
	command->arguments = encode_list(arena, job->arguments, &command->n_arguments);
	command->variables = encode_list(arena, job->variables, &command->n_variables);
	return !job->directory ||
	       encode_directory(arena, job->directory, &command->directory, problem);
}

static bool encode_changes(Vix__Edit *edit, const struct vixc_changes *changes, struct arena *arena,
			   struct problem *problem)
{
	edit->unset = encode_list(arena, changes->unset, &edit->n_unset);
	edit->first = changes->first;
	edit->now = changes->now;
	edit->retry = changes->retry;
	if (changes->job &&
	    (!encode_changed_job(edit->job, changes->job, arena, problem) ||
	     !encode_default_zone(arena, edit->job->options, &edit->default_zone, problem)))
		return false;
	return !arena->exhausted || problem_no_memory(problem);
}

struct vixc_future *vixc_edit(struct vixc_client *client, const struct vixc_filter *filter,
			      const struct vixc_changes *changes)
{
	Vix__Edit edit = VIX__EDIT__INIT;
	Vix__Job job = VIX__JOB__INIT;
	struct selection selection;
	struct problem problem;
	SCRATCH(arena);

	edit.job = &job;
	edit.selection = encode_selection(&selection, filter);
	if (!encode_changes(&edit, changes, &arena, &problem))
		return refuse(client, &problem);
	return send_change(client, filter, VIX__CONTROL__KIND_EDIT, &edit);
}

/* Whether the older fields of List can say it all: a daemon of the first version has no others. */
static bool fits_older_fields(const Vix__Selection *selection)
{
	const ProtobufCBinaryData label = selection->label;

	return selection->n_ids == 0 && selection->key.len == 0 && !selection->since &&
	       !selection->before && (label.len == 0 || label.data[label.len - 1] != '*');
}

struct vixc_future *vixc_list(struct vixc_client *client, const struct vixc_filter *filter)
{
	Vix__List list = VIX__LIST__INIT;
	struct selection selection;
	struct problem problem;

	filter = filter ?: &everything;
	if (filter->ids && filter->id_count == 0 && !check_filter(filter, &problem))
		return refuse(client, &problem);
	if (fits_older_fields(encode_selection(&selection, filter))) {
		list.states = selection.message.states;
		list.n_states = selection.message.n_states;
		list.queue = selection.message.queue;
		list.label = selection.message.label;
	} else {
		list.selection = &selection.message;
	}
	list.limit = filter->limit;
	list.cursor = filter->cursor;
	list.latest = filter->latest;
	list.brief = filter->brief;
	return send_control(client, WANTS_PAGE, VIX__CONTROL__KIND_LIST, &list);
}

struct vixc_future *vixc_events(struct vixc_client *client, const struct vixc_filter *filter)
{
	Vix__Events events = VIX__EVENTS__INIT;
	struct selection selection;
	struct problem problem;

	filter = filter ?: &everything;
	if (!check_filter(filter, &problem))
		return refuse(client, &problem);
	events.selection = encode_selection(&selection, filter);
	return send_control(client, TRAIT_RESUMES | WANTS_EVENTS, VIX__CONTROL__KIND_EVENTS,
			    &events);
}
