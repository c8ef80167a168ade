#include "jobs/model/queue_setup.h"

#include "base/cleanup.h"
#include "jobs/model/table.h"
#include "log/log.h"
#include "proto/bytes.h"

/* ---- What clients chose ---- */

static bool overrules(int64_t configured, int64_t overridden)
{
	return configured >= 0 && configured != overridden;
}

static bool has_choice(const struct queue *queue)
{
	return queue->limits[LIMIT_SLOTS].chosen >= 0 || queue->limits[LIMIT_INTERVAL].chosen >= 0;
}

static void update_rate(struct queue *queue)
{
	queue->rate.interval = MAX(limit_value(&queue->limits[LIMIT_INTERVAL]), 0);
}

void queue_choose(struct queue *queue, const struct stored_queue *stored, enum queue_limit which)
{
	const struct stored_choice *choice = &stored->choices[which];
	struct limit *limit = &queue->limits[which];

	limit->chosen = overrules(limit->configured, choice->configured) ? -1 : choice->value;
	limit->overridden = choice->configured;
	queue->retired &= !has_choice(queue);
	update_rate(queue);
}

void queue_drop_limits(struct queue *queue)
{
	for (struct limit *limit = queue->limits; limit < queue->limits + QUEUE_LIMIT_COUNT;
	     limit++)
		*limit = (struct limit){queue->retired ? -1 : limit->configured, -1, -1};
	update_rate(queue);
}

struct merge {
	struct stored_queue *stored;
	enum queue_limit which;
};

static bool merge_stored(void *data, const struct stored_queue *old)
{
	const struct merge *merge = data;

	if (strcmp(old->name, merge->stored->name) != 0)
		return true;
	if (merge->which != QUEUE_LIMIT_COUNT)
		merge->stored->paused = old->paused;
	for (enum queue_limit other = 0; other < QUEUE_LIMIT_COUNT; other++)
		if (other != merge->which)
			merge->stored->choices[other] = old->choices[other];
	return false;
}

bool queue_store_change(struct database *database, struct stored_queue *stored,
			enum queue_limit which, struct problem *problem)
{
	return database_visit_queues(database, merge_stored, &(struct merge){stored, which},
				     problem) &&
	       database_set_queue(database, stored, problem);
}

struct recovery {
	struct queues *queues;
	struct problem *problem;
	bool failed;
};

static bool recover_queue(void *data, const struct stored_queue *stored)
{
	struct recovery *recovery = data;
	struct queue *queue =
		queues_obtain(recovery->queues, bytes_of_text(stored->name), recovery->problem);

	recovery->failed = !queue;
	if (!queue)
		return false;
	for (enum queue_limit which = 0; which < QUEUE_LIMIT_COUNT; which++)
		queue_choose(queue, stored, which);
	if (stored->last_start) /* the start itself came after its record, and a sync */
		rate_note_start(&queue->rate,
				MAX(clock_wall() - stored->last_start - SHORT_INTERVAL, 0));
	queue->paused = stored->paused;
	return true;
}

bool queues_recover(struct queues *queues, struct database *database, struct problem *problem)
{
	struct recovery recovery = {queues, problem, false};

	if (!database_visit_queues(database, recover_queue, &recovery, problem) || recovery.failed)
		return false;
	for (size_t i = 0; i < queues->count; i++)
		if (queues->all[i]->rate.interval && !rate_is_stored(&queues->all[i]->rate))
			rate_note_start(&queues->all[i]->rate, 0);
	return true;
}

bool queues_store_lapses(const struct queues *queues, struct database *database,
			 struct problem *problem)
{
	for (size_t i = 0; i < queues->count; i++) {
		const struct limit *limits = queues->all[i]->limits;
		const int64_t configured[] = {limits[LIMIT_SLOTS].configured,
					      limits[LIMIT_INTERVAL].configured};

		if (!database_configure_queue(database, queues->all[i]->name, configured, problem))
			return false;
	}
	return true;
}

struct queue *queues_restore(struct queues *queues, ProtobufCBinaryData name,
			     struct problem *problem)
{
	struct queue *queue = queues_obtain(queues, name, problem);

	/* Paused, since its jobs may have been meant for a launcher. */
	if (queue && queue->retired) {
		log_warning("the queue %s has jobs but is no longer configured, so it is paused; "
			    "configure it, or run 'vixctl resume %s'",
			    queue->name, queue->name);
		queue->retired = false;
		queue->paused = true;
	}
	return queue;
}

/* ---- The configuration ---- */

enum {
	BUILT_IN_QUEUES = 3
};

static char **copy_words(char *const *words)
{
	size_t count = 0;
	size_t size = 0;

	for (; words[count]; count++)
		size += strlen(words[count]) + 1;

	char **copy = malloc((count + 1) * sizeof(*copy) + size);

	if (!copy)
		return NULL;

	char *text = (char *)&copy[count + 1];

	for (size_t i = 0; i < count; i++) {
		copy[i] = text;
		text = stpcpy(text, words[i]) + 1;
	}
	copy[count] = NULL;
	return copy;
}

/* Replaces the copy, unless the words are NULL. */
static bool update_copy(char ***copy, char *const *words, struct problem *problem)
{
	if (!words)
		return true;
	free(*copy);
	*copy = copy_words(words);
	return *copy || problem_no_memory(problem);
}

static bool copy_hooks(char **copies[HOOK_COUNT], char **const hooks[HOOK_COUNT],
		       struct problem *problem)
{
	return update_copy(&copies[HOOK_FAILURE], hooks[HOOK_FAILURE], problem) &&
	       update_copy(&copies[HOOK_FINISH], hooks[HOOK_FINISH], problem);
}

/* With NULL it only frees them. */
static void move_hooks(char **to[HOOK_COUNT], char **from[HOOK_COUNT])
{
	for (size_t i = 0; i < HOOK_COUNT; i++) {
		free(to[i]);
		to[i] = from ? TAKE(from[i]) : NULL;
	}
}

static bool has_hooks(const struct job_settings *settings)
{
	bool found = settings->hooks[HOOK_FAILURE] || settings->hooks[HOOK_FINISH];

	for (size_t i = 0; i < settings->queue_count; i++)
		found |= settings->queues[i].hooks[HOOK_FAILURE] ||
			 settings->queues[i].hooks[HOOK_FINISH];
	return found;
}

/* What a configuration says of each queue that it names. Afterwards it is the task to store that.
 */
struct plan {
	struct store_task task;
	char **hooks[HOOK_COUNT];
	size_t count;
	struct planned_queue {
		struct queue *queue;
		int64_t limits[QUEUE_LIMIT_COUNT];
		char **launcher;
		char **hooks[HOOK_COUNT];
	} queues[];
};

static void plan_free(struct plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		free(plan->queues[i].launcher);
		move_hooks(plan->queues[i].hooks, NULL);
	}
	move_hooks(plan->hooks, NULL);
	free(plan);
}

static struct planned_queue *plan_find(struct plan *plan, const struct queue *queue)
{
	for (size_t i = 0; i < plan->count; i++)
		if (plan->queues[i].queue == queue)
			return &plan->queues[i];
	return NULL;
}

static bool plan_add(struct plan *plan, struct queues *queues,
		     const struct queue_settings *settings, struct problem *problem)
{
	struct queue *queue = queues_obtain(queues, bytes_of_text(settings->name), problem);
	struct planned_queue *planned = plan_find(plan, queue);

	if (!queue)
		return false;
	if (!planned) {
		planned = &plan->queues[plan->count++];
		*planned = (struct planned_queue){.queue = queue, .limits = {-1, -1}};
	}
	if (settings->slots >= 0)
		planned->limits[LIMIT_SLOTS] = settings->slots;
	if (settings->interval >= 0)
		planned->limits[LIMIT_INTERVAL] = settings->interval;
	return update_copy(&planned->launcher, settings->launcher, problem) &&
	       copy_hooks(planned->hooks, settings->hooks, problem);
}

bool queue_is_in_use(const struct queue *queue)
{
	return queue->in_state[STATE(WAITING)] || queue->in_state[STATE(QUEUED)] ||
	       queue->in_state[STATE(RUNNING)] || queue->edit_count > 0;
}

/* A queue that has left the configuration keeps its launcher and limits while it may have jobs. */
static void apply(struct queue *queue, struct planned_queue *planned, bool jobs_are_arriving)
{
	queue->in_configuration = planned != NULL;
	move_hooks(queue->hooks, planned ? planned->hooks : NULL);
	if (!planned) {
		if (queue->configured && !has_choice(queue) && !jobs_are_arriving)
			queue->retired = !queue_is_in_use(queue);
		return;
	}
	for (size_t i = 0; i < QUEUE_LIMIT_COUNT; i++) {
		if (overrules(planned->limits[i], queue->limits[i].overridden))
			queue->limits[i].chosen = -1;
		queue->limits[i].configured = planned->limits[i];
	}
	update_rate(queue);
	queue->configured = true;
	queue->retired = false;
	free(queue->launcher);
	queue->launcher = TAKE(planned->launcher);
}

static bool store_lapses(struct store_task *task, struct database *database,
			 struct problem *problem)
{
	const struct plan *plan = CONTAINER_OF(task, struct plan, task);

	for (size_t i = 0; i < plan->count; i++)
		if (!database_configure_queue(database, plan->queues[i].queue->name,
					      plan->queues[i].limits, problem))
			return false;
	return true;
}

static void lapses_stored(struct store_task *task, const struct store_failure *failure UNUSED)
{
	plan_free(CONTAINER_OF(task, struct plan, task));
}

static bool plan_fill(struct plan *plan, struct queues *queues, const struct job_settings *settings,
		      struct problem *problem)
{
	const struct queue_settings built_in[BUILT_IN_QUEUES] = {
		{.name = COMMAND_QUEUE, .slots = settings->slots, .interval = -1},
		{.name = CALL_QUEUE, .interval = -1},
		{.name = HOOK_QUEUE, .slots = settings->slots, .interval = -1},
	};

	/* The last is there only while it is of use. */
	for (size_t i = 0; i < BUILT_IN_QUEUES - (size_t)!has_hooks(settings); i++)
		if (!plan_add(plan, queues, &built_in[i], problem))
			return false;
	for (size_t i = 0; i < settings->queue_count; i++)
		if (!plan_add(plan, queues, &settings->queues[i], problem))
			return false;
	return copy_hooks(plan->hooks, settings->hooks, problem);
}

bool queues_configure(struct model *model, const struct job_settings *settings,
		      struct problem *problem)
{
	const size_t most = BUILT_IN_QUEUES + settings->queue_count;
	struct queues *queues = model->queues;
	struct plan *plan = calloc(1, sizeof(*plan) + most * sizeof(*plan->queues));

	if (!plan)
		return problem_no_memory(problem);

	const bool planned = plan_fill(plan, queues, settings, problem);

	for (size_t i = 0; planned && i < queues->count; i++)
		apply(queues->all[i], plan_find(plan, queues->all[i]), model->table->unsettled > 0);
	if (planned) {
		move_hooks(queues->hooks, plan->hooks);
		queues->has_hooks = has_hooks(settings);
		queues->of_hooks = queues_find(queues, bytes_of_text(HOOK_QUEUE));
	}
	plan->task = (struct store_task){
		.mode = STORE_KEEP_TRYING,
		.run = store_lapses,
		.done = lapses_stored,
	};
	if (planned && model->store)
		store_submit(model->store, &plan->task);
	else
		plan_free(plan);
	return planned;
}
