#include "jobs/run/crews.h"

#include "base/cleanup.h"
#include "jobs/run/crew.h"
#include "jobs/run/run.h"

static struct crew *obtain_crew(struct runs *runs, const char *name, struct problem *problem)
{
	struct handler_table *handlers = runs->model->handlers;
	struct handler *handler = handlers_obtain_worker(handlers, name, problem);

	if (!handler)
		return NULL;

	struct crew **crew = &handlers->entries[handler->index].crew;

	if (!*crew && (*crew = crew_new(runs, handler)))
		SLIST_INSERT_HEAD(&runs->crews, *crew, link);
	if (!*crew)
		problem_no_memory(problem);
	return *crew;
}

bool crews_propose(struct runs *runs, const struct job_settings *settings, struct problem *problem)
{
	for (size_t i = 0; i < settings->worker_count; i++) {
		struct crew *crew = obtain_crew(runs, settings->workers[i].name, problem);

		if (!crew)
			return false;
		if (!(crew->proposed = recipe_new(&settings->workers[i])))
			return problem_no_memory(problem);
	}
	return true;
}

/* A worker that cannot start is tried again at once, since its code may have been mended. */
static void apply_proposal(struct crew *crew, bool is_reload)
{
	if (!crew->proposed)
		crew_disband(crew);
	else if (crew->handler->retired || !recipe_equals(crew->recipe, crew->proposed))
		crew_set_recipe(crew, TAKE(crew->proposed), is_reload);
	else if (crew->trouble[0])
		crew_renew(crew);
}

bool crews_settle(struct runs *runs, bool apply)
{
	struct crew *crew;
	bool changed = false;

	SLIST_FOREACH(crew, &runs->crews, link) {
		const bool was_retired = crew->handler->retired;

		if (apply)
			apply_proposal(crew, runs->reload_count > 0);
		changed |= crew->handler->retired != was_retired;
		free(TAKE(crew->proposed));
	}
	runs->reload_count += apply;
	return changed;
}

bool crews_are_renewing(const struct runs *runs)
{
	const struct crew *crew;

	SLIST_FOREACH(crew, &runs->crews, link)
		if (crew->renewing)
			return true;
	return false;
}

void crews_free(struct runs *runs)
{
	for (struct crew *crew; (crew = SLIST_FIRST(&runs->crews));) {
		SLIST_REMOVE_HEAD(&runs->crews, link);
		crew_free(crew);
	}
}
