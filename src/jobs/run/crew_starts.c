/* Starts the members of a crew, replaces those that end, and backs off while they cannot start. */
#include "jobs/run/crew_internal.h"

#include <errno.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "jobs/model/phase.h"
#include "jobs/run/withholding.h"
#include "keeper/daemon/hosts.h"
#include "log/log.h"

#define FIRST_BACKOFF (100 * MILLISECOND)
#define LONGEST_BACKOFF (10 * SECOND)
#define RESERVATION_INTERVAL (100 * MILLISECOND)
#define SHORT_LIFE (10 * SECOND) /* for a member that did no job */

/* With the processes of adopted attempts. */
static size_t count_processes(const struct crew *crew)
{
	return crew->counts[MEMBER_STARTING] + crew->counts[MEMBER_IDLE] + crew->places_taken +
	       crew->counts[MEMBER_FULL] + crew->counts[MEMBER_LEAVING];
}

/* ---- Failures ---- */

static void end_backoff(struct vix_timer *timer)
{
	struct crew *crew = CONTAINER_OF(timer, struct crew, backoff);

	crew->backing_off = false;
	crew_tend_soon(crew);
}

void crew_reset_backoff(struct crew *crew)
{
	vix_timer_cancel(&crew->backoff);
	crew->backing_off = false;
	crew->failures = 0;
}

/* Members that fail together count once. */
static void back_off(struct crew *crew)
{
	const int64_t delay = FIRST_BACKOFF << MIN(crew->failures, 16U);

	if (crew->backing_off)
		return;
	crew->failures++;
	crew->backing_off = true;
	vix_timer_start(crew_model(crew)->context, &crew->backoff, MIN(delay, LONGEST_BACKOFF),
			end_backoff, NULL);
}

static void note_failure(struct crew *crew, const char *cause)
{
	if (strncmp(crew->trouble, cause, sizeof(crew->trouble) - 1) != 0)
		log_error("the worker %s cannot start: %s", crew->handler->name, cause);
	crew_tend_soon(crew);
	if (crew->renewing && crew_fail_renewal(crew, cause))
		return;
	snprintf(crew->trouble, sizeof(crew->trouble), "%s", cause);
	crew->failed_at = clock_monotonic();
	back_off(crew);
}

/* ---- What the keeper of a member reports ---- */

static void on_ready(void *owner, pid_t pid)
{
	struct member *member = owner;
	struct crew *crew = member->crew;

	if (crew->trouble[0])
		log_info("the worker %s has started", crew->handler->name);
	crew->trouble[0] = '\0';
	member->pid = pid;
	member->ready_at = clock_monotonic();
	member_become_idle(member);
	if (crew->renewing)
		crew_advance_renewal(crew);
	crew_tend_soon(crew);
}

static void on_printed(void *owner, ProtobufCBinaryData text)
{
	tail_append(&((struct member *)owner)->crew->printed, text.data, text.len);
}

static void on_spent(void *owner)
{
	((struct member *)owner)->spent = true;
}

/* One that ends as soon as it is ready may have been killed, but if its successor does the same,
 * the worker cannot start. */
static void note_end(struct crew *crew, const struct member *member, const char *cause)
{
	const bool in_vain =
		!member->has_worked && !member->receipt &&
		(member->declined || clock_monotonic() - member->ready_at < SHORT_LIFE);

	crew->restarts++;
	if (!member->ready_at || (in_vain && member->follows_failure)) {
		note_failure(crew, cause);
		return;
	}
	if (!member->spent || member->declined)
		log_warning("process %d of the worker %s is replaced: %s", member->pid,
			    crew->handler->name, cause);
	if (in_vain)
		back_off(crew);
	else
		crew->failures = 0;
}

static void on_gone(void *owner, const char *cause)
{
	CLEANUP(free_scoped) struct member *member = owner;

	member_delist(member);
	withholding_end(crew_model(member->crew), member->grant);
	if (member->receipt)
		member->receipt->member = NULL;
	if (!member->dismissed)
		note_end(member->crew, member, cause);
	crew_tend_soon(member->crew);
}

/* ---- Resources for the next member ---- */

static bool start_member(struct crew *crew, const struct credit *credit);

void crew_drop_reservation(struct crew *crew)
{
	vix_timer_cancel(&crew->reservation_timer);
	reservation_cancel(crew_model(crew), TAKE(crew->reserved));
}

static void use_reservation(struct vix_timer *timer)
{
	struct crew *crew = CONTAINER_OF(timer, struct crew, reservation_timer);

	if (crew_model(crew)->phase->exiting && !phase_is_draining(crew_model(crew)->phase))
		crew_drop_reservation(crew);
	else
		start_member(crew, NULL);
}

/* A renewal that finds no room for a new member has to end an old one first. */
static void make_room(struct crew *crew, const struct problem *lack)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_LEAVING)
		if (member->spent && member->grant)
			return;
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL) {
		if (member->stale && member->grant && lack->number != ENOMEM) {
			member_dismiss(member);
			return;
		}
	}
	if (crew->renewing || count_processes(crew) == 0)
		note_failure(crew, lack->text);
}

/* Whether the next member has its resources. */
static bool reserve(struct crew *crew, const struct credit *credit)
{
	const struct worker_needs *needs = &crew->recipe->limits.needs;
	struct problem problem;

	if (needs->count == 0)
		return true;
	if (!crew->reserved &&
	    !(crew->reserved = reservation_make(crew_model(crew), needs, &problem))) {
		make_room(crew, &problem);
		return false;
	}
	if (!crew->runs->strays && reservation_is_clear(crew->reserved, credit))
		return true;
	vix_timer_start(crew_model(crew)->context, &crew->reservation_timer, RESERVATION_INTERVAL,
			use_reservation, NULL);
	return false;
}

/* ---- Starting ---- */

static struct keeper *hire(struct member *member, struct problem *problem)
{
	static const struct worker_events events = {on_ready, on_printed, on_spent, on_gone};
	const struct crew *crew = member->crew;
	Keeper__Order order = KEEPER__ORDER__INIT;
	Keeper__Hire terms = KEEPER__HIRE__INIT;
	SCRATCH(arena);

	if (!(order.command = recipe_command(crew->recipe, &arena)) ||
	    !grant_set_variables(crew->reserved, crew_model(crew)->resources, NULL, order.command,
				 &arena) ||
	    getrandom(&member->id, sizeof(member->id), 0) < 0) {
		problem_system(problem, "cannot make its order");
		return NULL;
	}
	member->id |= 1;
	terms.worker_id = member->id;
	terms.start_timeout = crew->recipe->limits.start_timeout;
	terms.max_jobs = crew->recipe->limits.max_jobs;
	terms.max_memory = crew->recipe->limits.max_memory;
	order.hire = &terms;
	order.kill_grace = crew_model(crew)->settings->kill_grace;
	return keeper_hire(crew->runs->keepers, &order, &events, member, problem);
}

static bool start_member(struct crew *crew, const struct credit *credit)
{
	if (!reserve(crew, credit))
		return false;

	struct member *member = calloc(1, sizeof(*member));
	struct problem problem;

	if (member)
		member->crew = crew;
	else
		problem_no_memory(&problem);
	if (!member || !(member->keeper = hire(member, &problem))) {
		free(member);
		crew_drop_reservation(crew);
		note_failure(crew, problem.text);
		return false;
	}
	vix_timer_cancel(&crew->reservation_timer);
	member->follows_failure = crew->failures > 0;
	member->grant = reservation_use(crew_model(crew), TAKE(crew->reserved));
	member_enlist(member, MEMBER_STARTING);
	return true;
}

void crew_start_members(struct crew *crew, size_t most_starting, size_t most_processes,
			const struct credit *credit)
{
	const struct phase *phase = crew_model(crew)->phase;

	if (crew->handler->retired || (phase->exiting && !phase_is_draining(phase)))
		return;
	if (crew->trouble[0] || crew->renewing)
		most_starting = 1;
	while (crew->counts[MEMBER_STARTING] < most_starting &&
	       count_processes(crew) < most_processes && start_member(crew, credit))
		continue;
}

static void tend(struct vix_deferred *deferred)
{
	struct crew *crew = CONTAINER_OF(deferred, struct crew, tending);

	if (crew->renewing)
		crew_start_members(crew, 1, SIZE_MAX, NULL);
	else if (crew->recipe->limits.idle_timeout == FOREVER && !crew->backing_off)
		crew_start_members(crew, SIZE_MAX, crew->recipe->limits.processes, NULL);
}

void crew_tend_soon(struct crew *crew)
{
	if (!crew_model(crew)->closed)
		vix_defer(crew_model(crew)->context, &crew->tending, tend);
	model_wake(crew_model(crew));
}
