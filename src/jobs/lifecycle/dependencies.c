#include "jobs/lifecycle/dependencies.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/cleanup.h"
#include "jobs/lifecycle/placement.h"
#include "jobs/model/history.h"
#include "jobs/model/table.h"

enum {
	LOOKUP_LENGTH = 1024 /* in one step, which holds up the store's other tasks */
};

enum standing {
	STANDING_UNKNOWN,
	STANDING_UNFINISHED,
	STANDING_COMPLETED,
	STANDING_DOOMED,  /* it will not complete, though that is not on disk yet */
	STANDING_FAILED,  /* or ended in any other way */
	STANDING_ENDLESS, /* it is periodic */
};

struct prerequisite {
	uint64_t id;
	enum standing standing;
	bool missing;
	bool listed; /* among the unknown */
	bool asked;  /* a lookup points to it, so it stays even without dependents */
	struct lifecycle *lifecycle;
	struct watcher watcher;
	LIST_HEAD(, dependency) dependents;
	LIST_ENTRY(prerequisite) among_unknown;
	UT_hash_handle hh;
};

uint64_t dependency_needed_id(const struct dependency *dependency)
{
	return dependency->prerequisite->id;
}

struct job *dependency_needed_job(const struct dependency *dependency)
{
	return dependency->prerequisite->watcher.job;
}

static bool meets(enum standing standing, const struct dependency *dependency)
{
	return standing == STANDING_COMPLETED ||
	       (dependency->any_end && standing == STANDING_FAILED);
}

bool dependency_is_met(const struct dependency *dependency)
{
	return meets(dependency->prerequisite->standing, dependency);
}

bool dependency_is_open(const struct dependency *dependency)
{
	const struct job *needed = dependency_needed_job(dependency);

	if (dependency->any_end)
		return false;
	return needed ? needed->verdict != STATE(COMPLETED) : !dependency_is_met(dependency);
}

bool dependency_is_missing(const struct dependency *dependency)
{
	return dependency->prerequisite->missing;
}

/* ---- Telling the dependents ---- */

/* The end of a `submit` job is told at once, so it must not run ahead of the disk. */
static bool skips(enum standing standing, const struct dependency *dependency)
{
	if (standing == STANDING_ENDLESS || dependency->any_end)
		return standing == STANDING_ENDLESS;
	return standing == STANDING_FAILED ||
	       (standing == STANDING_DOOMED && job_is_durable(dependency->dependent));
}

static void count(const struct dependency *dependency, enum standing standing, int sign)
{
	struct job_extra *extra = dependency->dependent->extra;

	extra->unmet_count += (uint32_t)(sign * !meets(standing, dependency));
	extra->unknown_count += (uint32_t)(sign * (standing == STANDING_UNKNOWN));
	extra->failed_count += (uint32_t)(sign * skips(standing, dependency));
}

static void name_failed_dependency(struct job *job)
{
	struct job_extra *extra = job->extra;

	for (uint32_t i = 0; extra->failed_count > 0 && i < extra->dependency_count; i++) {
		if (skips(extra->dependencies[i].prerequisite->standing, &extra->dependencies[i])) {
			extra->failed_dependency = dependency_needed_id(&extra->dependencies[i]);
			return;
		}
	}
}

static void tell_dependent(const struct dependency *dependency, enum standing old)
{
	const struct prerequisite *changed = dependency->prerequisite;
	struct job *job = dependency->dependent;
	const bool had_failed = job->extra->failed_count > 0;

	count(dependency, old, -1);
	count(dependency, changed->standing, 1);
	if (state_is_final(job->verdict))
		return;
	if (!had_failed || job->extra->failed_dependency == changed->id)
		name_failed_dependency(job);
	if (!job_is_new(job))
		job_place(changed->lifecycle, job);
}

static void set_standing(struct prerequisite *prerequisite, enum standing standing)
{
	const enum standing old = prerequisite->standing;
	struct dependency *each;

	prerequisite->standing = standing;
	prerequisite->missing &= standing == old;
	LIST_FOREACH(each, &prerequisite->dependents, link)
		tell_dependent(each, old);
}

static enum standing standing_of(Vix__State state)
{
	return state == STATE(COMPLETED) ? STANDING_COMPLETED : STANDING_FAILED;
}

static void hear_of_needed(struct watcher *watcher, const struct job_news *news)
{
	struct prerequisite *prerequisite = CONTAINER_OF(watcher, struct prerequisite, watcher);

	if (news->event == JOB_FINISHED)
		set_standing(prerequisite, standing_of(news->job->verdict));
	else if (news->event == JOB_DOOMED)
		set_standing(prerequisite, STANDING_DOOMED);
}

static enum standing standing_of_unfinished(const struct job *job)
{
	return job_is_periodic(job) ? STANDING_ENDLESS : STANDING_UNFINISHED;
}

static void watch(struct prerequisite *prerequisite, struct job *needed)
{
	needed->needed = true;
	watcher_attach(&prerequisite->watcher, needed, hear_of_needed);
	set_standing(prerequisite, standing_of_unfinished(needed));
}

static struct prerequisite *find(const struct dependencies *dependencies, uint64_t id)
{
	struct prerequisite *prerequisite;

	HASH_FIND(hh, dependencies->by_id, &id, sizeof(id), prerequisite);
	return prerequisite;
}

bool dependencies_exist_on(const struct lifecycle *lifecycle, uint64_t id)
{
	const struct prerequisite *prerequisite = find(lifecycle->dependencies, id);

	return prerequisite && !LIST_EMPTY(&prerequisite->dependents);
}

void dependencies_note_arrival(struct lifecycle *lifecycle, struct job *job)
{
	struct prerequisite *prerequisite = find(lifecycle->dependencies, job->id);

	if (prerequisite && !prerequisite->watcher.job)
		watch(prerequisite, job);
}

void dependencies_note_change(struct lifecycle *lifecycle, struct job *job)
{
	struct prerequisite *prerequisite = find(lifecycle->dependencies, job->id);

	if (prerequisite && prerequisite->standing != standing_of_unfinished(job))
		set_standing(prerequisite, standing_of_unfinished(job));
}

void dependencies_begin_revival(struct lifecycle *lifecycle)
{
	lifecycle->revivals++;
}

void dependencies_end_revival(struct lifecycle *lifecycle)
{
	if (--lifecycle->revivals > 0 || !lifecycle->skips_put_off)
		return;
	lifecycle->skips_put_off = false;
	for (struct prerequisite *each = lifecycle->dependencies->by_id; each; each = each->hh.next)
		if (each->standing >= STANDING_DOOMED)
			set_standing(each, each->standing);
}

/* ---- Coming and going ---- */

static void list_as_unknown(struct prerequisite *prerequisite)
{
	prerequisite->listed = true;
	LIST_INSERT_HEAD(&prerequisite->lifecycle->dependencies->unknown, prerequisite,
			 among_unknown);
}

static void unlist(struct prerequisite *prerequisite)
{
	if (prerequisite->listed)
		LIST_REMOVE(prerequisite, among_unknown);
	prerequisite->listed = false;
}

static struct prerequisite *prerequisite_new(struct lifecycle *lifecycle, uint64_t id)
{
	struct dependencies *dependencies = lifecycle->dependencies;
	const struct model *model = lifecycle->model;
	struct prerequisite *prerequisite = malloc(sizeof(*prerequisite));

	if (!prerequisite)
		return NULL;
	*prerequisite = (struct prerequisite){.id = id, .lifecycle = lifecycle};
	HASH_ADD(hh, dependencies->by_id, id, sizeof(id), prerequisite);
	if (!prerequisite->hh.tbl) {
		free(prerequisite);
		return NULL;
	}
	model->table->held_bytes += sizeof(*prerequisite);

	struct job *needed = index_find(&model->table->index, id);
	const struct past_call *call = needed ? NULL : history_find(model->history, id);

	if (needed)
		watch(prerequisite, needed);
	else if (call)
		set_standing(prerequisite, standing_of(call->state));
	else
		list_as_unknown(prerequisite);
	return prerequisite;
}

static void free_if_unused(struct prerequisite *prerequisite)
{
	struct lifecycle *lifecycle = prerequisite->lifecycle;

	if (prerequisite->asked || !LIST_EMPTY(&prerequisite->dependents))
		return;
	unlist(prerequisite);
	watcher_detach(&prerequisite->watcher);
	HASH_DEL(lifecycle->dependencies->by_id, prerequisite);
	lifecycle->model->table->held_bytes -= sizeof(*prerequisite);
	free(prerequisite);
}

static bool add_one(struct lifecycle *lifecycle, struct job *job, uint64_t id, bool any_end)
{
	struct prerequisite *prerequisite =
		find(lifecycle->dependencies, id) ?: prerequisite_new(lifecycle, id);

	if (!prerequisite)
		return false;

	const struct dependency *latest = LIST_FIRST(&prerequisite->dependents);

	if (latest && latest->dependent == job) /* named twice */
		return true;

	struct dependency *dependency = &job->extra->dependencies[job->extra->dependency_count++];

	*dependency = (struct dependency){job, prerequisite, .any_end = any_end};
	LIST_INSERT_HEAD(&prerequisite->dependents, dependency, link);
	count(dependency, prerequisite->standing, 1);
	return true;
}

bool dependencies_add(struct lifecycle *lifecycle, struct job *job, const Vix__Options *options)
{
	const size_t id_count = options_needed_count(options);

	if (id_count > 0 &&
	    !(job->extra->dependencies = calloc(id_count, sizeof(struct dependency))))
		return false;
	if (id_count > 0)
		job->extra->dependency_room = (uint32_t)id_count;
	lifecycle->model->table->held_bytes += id_count * sizeof(struct dependency);
	for (size_t i = 0; i < id_count; i++)
		if (!add_one(lifecycle, job, options_needed_id(options, i), i >= options->n_after))
			return false;
	name_failed_dependency(job);
	return true;
}

void dependencies_release(struct lifecycle *lifecycle, struct job *job)
{
	struct job_extra *extra = job->extra;

	for (uint32_t i = 0; i < extra->dependency_count; i++) {
		LIST_REMOVE(&extra->dependencies[i], link);
		free_if_unused(extra->dependencies[i].prerequisite);
	}
	lifecycle->model->table->held_bytes -= extra->dependency_room * sizeof(struct dependency);
	extra->dependency_room = 0;
	free(TAKE(extra->dependencies));
	extra->dependency_count = extra->unmet_count = extra->unknown_count = extra->failed_count =
		0;
}

/* ---- Asking the store ---- */

struct lookup {
	struct store_task task;
	struct lifecycle *lifecycle;
	size_t count;
	struct question {
		struct prerequisite *prerequisite;
		uint64_t id;
		struct needed_outcome outcome;
	} questions[LOOKUP_LENGTH];
};

static void take_answer(struct prerequisite *prerequisite, struct needed_outcome outcome)
{
	if (prerequisite->standing != STANDING_UNKNOWN) /* a `retry` came between */
		return;
	set_standing(prerequisite, outcome.completed ? STANDING_COMPLETED : STANDING_FAILED);
	prerequisite->missing = !outcome.on_record;
}

void dependencies_learn(struct lifecycle *lifecycle, uint64_t id, struct needed_outcome outcome)
{
	struct prerequisite *prerequisite = find(lifecycle->dependencies, id);

	if (prerequisite)
		take_answer(prerequisite, outcome);
}

bool dependencies_recover(struct lifecycle *lifecycle, struct database *database,
			  struct problem *problem)
{
	struct prerequisite *prerequisite;
	struct needed_outcome outcome;

	while ((prerequisite = LIST_FIRST(&lifecycle->dependencies->unknown))) {
		if (!database_get_needed(database, prerequisite->id, &outcome, problem))
			return false;
		unlist(prerequisite);
		take_answer(prerequisite, outcome);
	}
	return true;
}

static bool read_outcomes(struct store_task *task, struct database *database,
			  struct problem *problem)
{
	struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);

	for (size_t i = 0; i < lookup->count; i++)
		if (!database_get_needed(database, lookup->questions[i].id,
					 &lookup->questions[i].outcome, problem))
			return false;
	return true;
}

static void tell_new_jobs(struct prerequisite *prerequisite, const struct store_failure *failure)
{
	const struct dependencies *dependencies = prerequisite->lifecycle->dependencies;
	struct dependency *next;

	for (struct dependency *each = LIST_FIRST(&prerequisite->dependents); each; each = next) {
		struct job *job = each->dependent;

		next = LIST_NEXT(each, link);
		if (job->extra->awaits_lookup && (failure || job->extra->unknown_count == 0)) {
			job->extra->awaits_lookup = false;
			dependencies->looked_up(dependencies->data, job, failure);
		}
	}
}

static void ask_again(struct vix_timer *timer)
{
	struct dependencies *dependencies = CONTAINER_OF(timer, struct dependencies, backoff);

	if (!LIST_EMPTY(&dependencies->unknown))
		dependencies_look_up(LIST_FIRST(&dependencies->unknown)->lifecycle);
}

static void ask_later(struct lifecycle *lifecycle)
{
	vix_timer_start(lifecycle->model->context, &lifecycle->dependencies->backoff, SECOND,
			ask_again, NULL);
}

static void outcomes_read(struct store_task *task, const struct store_failure *failure)
{
	CLEANUP(free_scoped) struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
	struct lifecycle *lifecycle = lookup->lifecycle;
	struct dependencies *dependencies = lifecycle->dependencies;

	for (size_t i = 0; i < lookup->count; i++) {
		struct prerequisite *prerequisite = lookup->questions[i].prerequisite;

		if (!failure)
			take_answer(prerequisite, lookup->questions[i].outcome);
		tell_new_jobs(prerequisite, failure);
		prerequisite->asked = false;
		if (prerequisite->standing == STANDING_UNKNOWN)
			list_as_unknown(prerequisite);
		free_if_unused(prerequisite);
	}
	dependencies->asking = false;
	if (failure && !LIST_EMPTY(&dependencies->unknown))
		ask_later(lifecycle);
	else
		dependencies_look_up(lifecycle);
}

void dependencies_look_up(struct lifecycle *lifecycle)
{
	struct dependencies *dependencies = lifecycle->dependencies;
	struct prerequisite *prerequisite;

	if (dependencies->asking || LIST_EMPTY(&dependencies->unknown))
		return;

	struct lookup *lookup = malloc(sizeof(*lookup));

	if (!lookup) {
		ask_later(lifecycle);
		return;
	}
	lookup->task = (struct store_task){
		.mode = STORE_READ, .run = read_outcomes, .done = outcomes_read};
	lookup->lifecycle = lifecycle;
	lookup->count = 0;
	while (lookup->count < LOOKUP_LENGTH &&
	       (prerequisite = LIST_FIRST(&dependencies->unknown))) {
		unlist(prerequisite);
		prerequisite->asked = true;
		lookup->questions[lookup->count++] =
			(struct question){.prerequisite = prerequisite, .id = prerequisite->id};
	}
	dependencies->asking = true;
	store_submit(lifecycle->model->store, &lookup->task);
}
