#include "jobs/run/crew.h"

#include <errno.h>
#include <sys/random.h>

#include "base/cleanup.h"
#include "jobs/model/phase.h"
#include "jobs/run/run.h"
#include "jobs/run/withholding.h"
#include "keeper/daemon/hosts.h"
#include "log/log.h"

#define FIRST_BACKOFF (100 * MILLISECOND)
#define RESERVATION_INTERVAL (100 * MILLISECOND)
#define LONGEST_BACKOFF (10 * SECOND)
#define RECENT SECOND			/* a failure that speaks for the next start too */
#define SHORT_LIFE (10 * SECOND)	/* for a member that did no job */
#define SURPLUS_IDLE_LIMIT (3 * SECOND) /* for one that was started for a lent place */

static struct model *model_of(const struct crew *crew)
{
	return crew->runs->model;
}

static void tend(struct vix_deferred *deferred);

static void tend_soon(struct crew *crew)
{
	if (!model_of(crew)->closed)
		vix_defer(model_of(crew)->context, &crew->tending, tend);
	model_wake(model_of(crew));
}

static size_t count_serving(const struct crew *crew)
{
	return crew->counts[MEMBER_IDLE] + crew->counts[MEMBER_TAKEN] + crew->counts[MEMBER_FULL];
}

/* With the processes of adopted attempts. */
static size_t count_processes(const struct crew *crew)
{
	return crew->counts[MEMBER_STARTING] + crew->counts[MEMBER_IDLE] + crew->places_taken +
	       crew->counts[MEMBER_FULL] + crew->counts[MEMBER_LEAVING];
}

static void enlist(struct member *member, enum member_state state)
{
	member->state = state;
	member->crew->counts[state]++;
	TAILQ_INSERT_TAIL(&member->crew->members[state], member, link);
}

static void delist(struct member *member)
{
	member->crew->counts[member->state]--;
	TAILQ_REMOVE(&member->crew->members[member->state], member, link);
}

static void move(struct member *member, enum member_state state)
{
	delist(member);
	enlist(member, state);
}

static void dismiss(struct member *member)
{
	member->stale = false;
	member->spent = member->dismissed = true;
	if (member->state == MEMBER_TAKEN)
		return;
	move(member, MEMBER_LEAVING);
	keeper_retire(member->keeper);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the member is declared. It may leave its list. */
#define FOR_EACH_MEMBER(member, crew, first_state, last_state)                              \
	for (int state_ = (first_state); state_ <= (last_state); state_++)                  \
		for (struct member *member = TAILQ_FIRST(&(crew)->members[state_]), *next_; \
		     member && (next_ = TAILQ_NEXT(member, link), true); member = next_)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Idle members ---- */

static int64_t idle_limit(const struct crew *crew)
{
	const struct worker_limits *limits = &crew->recipe->limits;

	return count_serving(crew) > limits->processes
		       ? MIN(limits->idle_timeout, SURPLUS_IDLE_LIMIT)
		       : limits->idle_timeout;
}

static void dismiss_idle(struct vix_timer *timer);

static void time_idleness(struct crew *crew)
{
	const struct member *oldest = TAILQ_FIRST(&crew->members[MEMBER_IDLE]);

	crew->idle_timer_running = oldest && idle_limit(crew) != FOREVER;
	if (crew->idle_timer_running)
		vix_timer_start(model_of(crew)->context, &crew->idle_timer,
				MAX(oldest->idle_since + idle_limit(crew) - clock_monotonic(), 0),
				dismiss_idle, NULL);
}

static void dismiss_idle(struct vix_timer *timer)
{
	struct crew *crew = CONTAINER_OF(timer, struct crew, idle_timer);
	struct member *oldest;

	while ((oldest = TAILQ_FIRST(&crew->members[MEMBER_IDLE])) &&
	       clock_monotonic() - oldest->idle_since >= idle_limit(crew))
		dismiss(oldest);
	time_idleness(crew);
}

static void become_idle(struct member *member)
{
	member->idle_since = clock_monotonic();
	move(member, MEMBER_IDLE);
	if (!member->crew->idle_timer_running)
		time_idleness(member->crew);
	model_wake(model_of(member->crew));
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
		tend_soon(crew);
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
		become_idle(member);
	} else {
		move(member, MEMBER_FULL);
	}
}

void crew_note_release(struct crew *crew)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_FULL, MEMBER_FULL)
	if (keeper_has_room(member->keeper))
		become_idle(member);
}

/* ---- Renewal ---- */

static void drop_reservation(struct crew *crew)
{
	vix_timer_cancel(&crew->reservation_timer);
	withholding_end(model_of(crew), TAKE(crew->reserved));
}

static void follow(struct crew *crew, struct recipe *recipe)
{
	drop_reservation(crew);
	free(crew->recipe);
	crew->recipe = recipe;
	crew->handler->idempotent = recipe->limits.idempotent;
}

void crew_renew(struct crew *crew)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_STARTING, MEMBER_STARTING)
	dismiss(member);
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL)
	member->stale = !member->spent;
	crew->renewing = true;
	tend_soon(crew);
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
	tend_soon(crew);
}

static void end_renewal(struct crew *crew)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL)
	member->stale = false;
	crew->renewing = false;
	free(TAKE(crew->fallback));
	time_idleness(crew);
}

/* A new member takes the place of one that is stale, an idle one if it can, or else of all. */
static void advance_renewal(struct crew *crew)
{
	size_t fresh = 0;
	size_t stale = 0;

	free(TAKE(crew->fallback));
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL)
	fresh += !member->stale && !member->spent;
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL)
	if (member->stale && (++stale == 1 || fresh >= crew->recipe->limits.processes))
		dismiss(member);
	if (stale <= 1 || fresh >= crew->recipe->limits.processes)
		end_renewal(crew);
}

/* Returns whether the crew has gone back to a recipe that the failure says nothing about. */
static bool fail_renewal(struct crew *crew, const char *cause)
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
	dismiss(member);
	drop_reservation(crew);
	crew->handler->retired = true;
	snprintf(crew->trouble, sizeof(crew->trouble), "it was removed from the configuration");
	end_renewal(crew);
}

/* ---- Members that start and end ---- */

static void end_backoff(struct vix_timer *timer)
{
	struct crew *crew = CONTAINER_OF(timer, struct crew, backoff);

	crew->backing_off = false;
	tend_soon(crew);
}

static void back_off(struct crew *crew)
{
	const int64_t delay = FIRST_BACKOFF << MIN(crew->failures, 16U);

	crew->failures++;
	crew->backing_off = true;
	vix_timer_start(model_of(crew)->context, &crew->backoff, MIN(delay, LONGEST_BACKOFF),
			end_backoff, NULL);
}

static void note_failure(struct crew *crew, const char *cause)
{
	if (strncmp(crew->trouble, cause, sizeof(crew->trouble) - 1) != 0)
		log_error("the worker %s cannot start: %s", crew->handler->name, cause);
	tend_soon(crew);
	if (crew->renewing && fail_renewal(crew, cause))
		return;
	snprintf(crew->trouble, sizeof(crew->trouble), "%s", cause);
	crew->failed_at = clock_monotonic();
	back_off(crew);
}

static void on_ready(void *owner, pid_t pid)
{
	struct member *member = owner;
	struct crew *crew = member->crew;

	if (crew->trouble[0])
		log_info("the worker %s has started", crew->handler->name);
	crew->trouble[0] = '\0';
	member->pid = pid;
	member->ready_at = clock_monotonic();
	become_idle(member);
	if (crew->renewing)
		advance_renewal(crew);
	tend_soon(crew);
}

static void on_printed(void *owner, ProtobufCBinaryData text)
{
	tail_append(&((struct member *)owner)->crew->printed, text.data, text.len);
}

static void on_spent(void *owner)
{
	((struct member *)owner)->spent = true;
}

/* One that ends as soon as it is ready may have been killed, but a second has failed to start. */
static void note_end(struct crew *crew, const struct member *member, const char *cause)
{
	const bool in_vain =
		!member->has_worked && !member->receipt &&
		(member->declined || clock_monotonic() - member->ready_at < SHORT_LIFE);

	crew->restarts++;
	if (!member->ready_at || (in_vain && crew->failures > 0)) {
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

	delist(member);
	withholding_end(model_of(member->crew), member->grant);
	if (member->receipt)
		member->receipt->member = NULL;
	if (!member->dismissed)
		note_end(member->crew, member, cause);
	tend_soon(member->crew);
}

static struct keeper *hire(struct member *member, struct problem *problem)
{
	static const struct worker_events events = {on_ready, on_printed, on_spent, on_gone};
	const struct crew *crew = member->crew;
	Keeper__Order order = KEEPER__ORDER__INIT;
	Keeper__Hire terms = KEEPER__HIRE__INIT;
	SCRATCH(arena);

	if (!(order.command = recipe_command(crew->recipe, &arena)) ||
	    !grant_set_variables(crew->reserved, model_of(crew)->resources, NULL, order.command,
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
	order.kill_grace = model_of(crew)->settings->kill_grace;
	return keeper_hire(crew->runs->keepers, &order, &events, member, problem);
}

static bool start_member(struct crew *crew, const struct credit *credit);

static void use_reservation(struct vix_timer *timer)
{
	struct crew *crew = CONTAINER_OF(timer, struct crew, reservation_timer);

	if (model_of(crew)->phase->exiting && !phase_is_draining(model_of(crew)->phase))
		drop_reservation(crew);
	else
		start_member(crew, NULL);
}

/* A renewal that finds no room for a new member has to end an old one first. */
static void make_room(struct crew *crew, const struct problem *lack)
{
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_LEAVING)
	if (member->spent && member->grant)
		return;
	FOR_EACH_MEMBER(member, crew, MEMBER_IDLE, MEMBER_FULL)
	{
		if (member->stale && member->grant && lack->number != ENOMEM) {
			dismiss(member);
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
	    !(crew->reserved = withholding_begin(model_of(crew), needs, &problem))) {
		make_room(crew, &problem);
		return false;
	}
	if (!crew->runs->strays && withholding_is_clear(crew->reserved, credit))
		return true;
	vix_timer_start(model_of(crew)->context, &crew->reservation_timer, RESERVATION_INTERVAL,
			use_reservation, NULL);
	return false;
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
		drop_reservation(crew);
		note_failure(crew, problem.text);
		return false;
	}
	vix_timer_cancel(&crew->reservation_timer);
	member->grant = TAKE(crew->reserved);
	enlist(member, MEMBER_STARTING);
	return true;
}

/* One at a time, unless the last start went well. */
static void start_members(struct crew *crew, size_t most_starting, size_t most_processes,
			  const struct credit *credit)
{
	const struct phase *phase = model_of(crew)->phase;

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
		start_members(crew, 1, SIZE_MAX, NULL);
	else if (crew->recipe->limits.idle_timeout == FOREVER && !crew->backing_off)
		start_members(crew, SIZE_MAX, crew->recipe->limits.processes, NULL);
}

/* ---- Admission ---- */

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
	return clock_monotonic() - crew->failed_at < RECENT ? OBSTACLE_NONE : OBSTACLE_WORKER_START;
}

/* A `submit` job has somebody waiting, so it sits out a backoff only while the failure is recent.
 */
void crew_ask(struct crew *crew, size_t job_count, bool durable, const struct credit *credit)
{
	if (!crew->backing_off ||
	    (!durable && crew->trouble[0] && clock_monotonic() - crew->failed_at >= RECENT))
		start_members(crew, job_count,
			      crew->recipe->limits.processes + (credit ? crew->places_lent : 0),
			      credit);
}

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
	FOR_EACH_MEMBER(member, crew, MEMBER_STARTING, MEMBER_LEAVING)
	{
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
