/*
 * What a reload does to a crew. A renewal marks every member as stale, and starts new ones one at
 * a time. Each that becomes ready dismisses a stale one. A failure ends the renewal, and if it is
 * that of the first new member, the crew goes back to its old recipe.
 */
#include "jobs/run/crew_internal.h"

#include "base/cleanup.h"

static void follow(struct crew *crew, struct recipe *recipe)
{
	crew_drop_reservation(crew);
	free(crew->recipe);
	crew->recipe = recipe;
	crew->handler->idempotent = recipe->limits.idempotent;
}

void crew_renew(struct crew *crew)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_STARTING, MEMBER_STARTING)
		member_dismiss(member);
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL)
		member->stale = !member->spent;
	crew->renewing = true;
	crew_reset_backoff(crew);
	crew_tend_soon(crew);
}

void crew_set_recipe(struct crew *crew, struct recipe *recipe, bool renew)
{
	if (!crew->fallback && !crew->handler->retired && !crew->trouble[0])
		crew->fallback = TAKE(crew->recipe);
	if (crew->handler->retired)
		crew->trouble[0] = '\0';
	crew->handler->retired = false;
	follow(crew, recipe);
	if (renew)
		crew_renew(crew);
	crew_tend_soon(crew);
}

static void end_renewal(struct crew *crew)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL)
		member->stale = false;
	crew->renewing = false;
	free(TAKE(crew->fallback));
	crew_time_idleness(crew);
}

/* The new member replaces one that is stale, preferably idle; or all, once enough are new. */
void crew_advance_renewal(struct crew *crew)
{
	size_t fresh = 0;
	size_t stale = 0;

	free(TAKE(crew->fallback));
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL)
		fresh += !member->stale && !member->spent;
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL)
		if (member->stale && (++stale == 1 || fresh >= crew->recipe->limits.processes))
			member_dismiss(member);
	if (stale <= 1 || fresh >= crew->recipe->limits.processes)
		end_renewal(crew);
}

bool crew_fail_renewal(struct crew *crew, const char *cause)
{
	const bool falls_back = crew->fallback;

	snprintf(crew->renewal_error, sizeof(crew->renewal_error), "%s", cause);
	crew->failed_reload = crew->runs->reload_count;
	if (falls_back)
		follow(crew, TAKE(crew->fallback));
	end_renewal(crew);
	return falls_back;
}

void crew_disband(struct crew *crew)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_STARTING, MEMBER_FULL)
		member_dismiss(member);
	crew_drop_reservation(crew);
	crew->handler->retired = true;
	snprintf(crew->trouble, sizeof(crew->trouble), "it was removed from the configuration");
	end_renewal(crew);
}
