/* The members of a crew by their states, and how jobs come by them. */
#include "jobs/run/crew_internal.h"

#include "keeper/daemon/hosts.h"

#define RECENT SECOND			/* a failure that speaks for the next start too */
#define SURPLUS_IDLE_LIMIT (3 * SECOND) /* for one that was started for a lent place */

static size_t count_serving(const struct crew *crew)
{
	return crew->counts[MEMBER_IDLE] + crew->counts[MEMBER_TAKEN] + crew->counts[MEMBER_FULL];
}

void member_enlist(struct member *member, enum member_state state)
{
	member->state = state;
	member->crew->counts[state]++;
	TAILQ_INSERT_TAIL(&member->crew->members[state], member, link);
}

void member_delist(struct member *member)
{
	member->crew->counts[member->state]--;
	TAILQ_REMOVE(&member->crew->members[member->state], member, link);
}

static void move(struct member *member, enum member_state state)
{
	member_delist(member);
	member_enlist(member, state);
}

void member_dismiss(struct member *member)
{
	member->stale = false;
	member->spent = member->dismissed = true;
	if (member->state == MEMBER_TAKEN)
		return;
	move(member, MEMBER_LEAVING);
	keeper_retire(member->keeper);
}

/* ---- Idle members ---- */

/* One that is to leave after its job does not count, or its successor would be sent away. */
static bool has_surplus(const struct crew *crew)
{
	size_t staying = count_serving(crew);

	if (staying <= crew->recipe->limits.processes)
		return false;
	FOR_EACH_MEMBER(member, crew, MEMBER_TAKEN, MEMBER_TAKEN)
		staying -= member->spent;
	return staying > crew->recipe->limits.processes;
}

static int64_t idle_limit(const struct crew *crew)
{
	const int64_t timeout = crew->recipe->limits.idle_timeout;

	return has_surplus(crew) ? MIN(timeout, SURPLUS_IDLE_LIMIT) : timeout;
}

static void dismiss_idle(struct vix_timer *timer);

void crew_time_idleness(struct crew *crew)
{
	const struct member *oldest = TAILQ_FIRST(&crew->members[MEMBER_IDLE]);

	crew->idle_timer_running = oldest && idle_limit(crew) != FOREVER;
	if (crew->idle_timer_running)
		vix_timer_start(crew_model(crew)->context, &crew->idle_timer,
				MAX(oldest->idle_since + idle_limit(crew) - clock_monotonic(), 0),
				dismiss_idle, NULL);
}

static void dismiss_idle(struct vix_timer *timer)
{
	struct crew *crew = CONTAINER_OF(timer, struct crew, idle_timer);
	struct member *oldest;

	while ((oldest = TAILQ_FIRST(&crew->members[MEMBER_IDLE])) &&
	       clock_monotonic() - oldest->idle_since >= idle_limit(crew))
		member_dismiss(oldest);
	crew_time_idleness(crew);
}

void member_become_idle(struct member *member)
{
	member->idle_since = clock_monotonic();
	move(member, MEMBER_IDLE);
	if (!member->crew->idle_timer_running)
		crew_time_idleness(member->crew);
	model_wake(crew_model(member->crew));
}

const struct grant *crew_next_grant(const struct crew *crew)
{
	const struct member *member = TAILQ_LAST(&crew->members[MEMBER_IDLE], member_list);

	return member ? member->grant : NULL;
}

struct member *crew_take(struct crew *crew, struct receipt *receipt)
{
	struct member *member = TAILQ_LAST(&crew->members[MEMBER_IDLE], member_list);

	if (member) {
		member->receipt = receipt;
		move(member, MEMBER_TAKEN);
	}
	return member;
}

void crew_give_back(struct crew *crew, struct member *member)
{
	if (!member) {
		crew_tend_soon(crew);
		return;
	}
	member->receipt = NULL;
	if (member->has_worked)
		crew->failures = 0;
	if (member->spent) {
		member->stale = false;
		move(member, MEMBER_LEAVING);
		keeper_retire(member->keeper);
	} else if (keeper_has_room(member->keeper)) {
		member_become_idle(member);
	} else {
		move(member, MEMBER_FULL);
	}
}

void crew_note_release(struct crew *crew)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_FULL, MEMBER_FULL)
		if (keeper_has_room(member->keeper))
			member_become_idle(member);
}

/* ---- Admission ---- */

static bool has_just_failed(const struct crew *crew)
{
	return clock_monotonic() - crew->failed_at < RECENT;
}

enum obstacle crew_check(const struct crew *crew, bool durable, bool awaited)
{
	if (crew->handler->retired)
		return durable ? OBSTACLE_WORKER_DOWN : OBSTACLE_NONE;
	if (crew->places_taken - (awaited ? crew->places_lent : 0) >=
	    crew->recipe->limits.processes)
		return OBSTACLE_WORKER_BUSY;
	if (crew->counts[MEMBER_IDLE] > 0)
		return OBSTACLE_NONE;
	if (!crew->trouble[0] || count_serving(crew) > crew->places_lent)
		return OBSTACLE_WORKER_START;
	if (durable)
		return OBSTACLE_WORKER_DOWN;
	return has_just_failed(crew) ? OBSTACLE_NONE : OBSTACLE_WORKER_START;
}

/* Somebody waits for a `submit` job, so it sits out a backoff only if the failure is recent. */
void crew_ask(struct crew *crew, size_t job_count, bool durable, const struct credit *credit)
{
	if (!crew->backing_off || (!durable && crew->trouble[0] && !has_just_failed(crew)))
		crew_start_members(
			crew, job_count,
			crew->recipe->limits.processes + (credit ? crew->places_lent : 0), credit);
}

/* ---- The crew itself ---- */

struct crew *crew_new(struct runs *runs, struct handler *handler)
{
	struct crew *crew = calloc(1, sizeof(*crew));

	if (!crew)
		return NULL;
	crew->runs = runs;
	crew->handler = handler;
	for (size_t state = 0; state < MEMBER_STATE_COUNT; state++)
		TAILQ_INIT(&crew->members[state]);
	return crew;
}

void crew_free(struct crew *crew)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_STARTING, MEMBER_LEAVING) {
		free(member->grant);
		free(member);
	}
	free(crew->reserved);
	vix_timer_cancel(&crew->reservation_timer);
	vix_deferred_cancel(&crew->tending);
	vix_timer_cancel(&crew->backoff);
	vix_timer_cancel(&crew->idle_timer);
	free(crew->recipe);
	free(crew->fallback);
	free(crew);
}
