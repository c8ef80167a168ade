/* An assignment gets one event: these functions pass over one that has been decided. */
#include "base/cleanup.h"
#include "keeper/daemon/internal.h"
#include "output/output.h"
#include "proto/bytes.h"

struct assignment *assignment_new(struct keepers *keepers, uint64_t id, uint32_t attempt,
				  void *owner)
{
	struct assignment *assignment = malloc(sizeof(*assignment));

	if (assignment)
		*assignment = (struct assignment){
			.keepers = keepers,
			.id = id,
			.attempt = attempt,
			.events = &keepers->events,
			.owner = owner,
			.timeout_at = FOREVER,
		};
	return assignment;
}

void assignment_free(struct assignment *assignment)
{
	LIST_REMOVE(assignment, in_list);
	free(assignment->remark);
	free(assignment);
}

bool assignment_is(const struct assignment *assignment, uint64_t id, uint32_t attempt)
{
	return assignment && assignment->id == id && assignment->attempt == attempt;
}

static bool decide(struct assignment *assignment)
{
	if (assignment->decided)
		return false;
	assignment->decided = true;
	free(TAKE(assignment->remark));
	return true;
}

void assignment_end(struct assignment *assignment, const Vix__Attempt *attempt)
{
	if (decide(assignment))
		assignment->events->ended(assignment->owner, attempt);
}

void assignment_return(struct assignment *assignment, const char *cause)
{
	if (decide(assignment))
		assignment->events->unstarted(assignment->owner, cause);
}

static Vix__Attempt describe_loss(const struct assignment *assignment, int64_t started_at,
				  const char *cause)
{
	Vix__Attempt attempt = VIX__ATTEMPT__INIT;

	attempt.number = assignment->attempt;
	attempt.state = assignment->end_state ?: VIX__STATE__STATE_INTERRUPTED;
	attempt.started_at = started_at;
	attempt.finished_at = MAX(clock_wall(), started_at);
	attempt.error = bytes_of_text(cause);
	return attempt;
}

void assignment_withdraw(struct assignment *assignment)
{
	const Vix__Attempt attempt =
		describe_loss(assignment, 0, "the command never ran: its keeper was slow to start");

	assignment_end(assignment, &attempt);
}

static void measure_output(struct io_task *task)
{
	struct assignment *assignment = CONTAINER_OF(task, struct assignment, task);

	output_measure(assignment->keepers->directory.state_directory, assignment->id,
		       assignment->attempt, &assignment->lost.stored_bytes,
		       &assignment->lost.missing_bytes);
}

static void report_loss(struct io_task *task)
{
	struct assignment *assignment = CONTAINER_OF(task, struct assignment, task);
	const Vix__Attempt attempt = assignment->lost;

	assignment->events->ended(assignment->owner, &attempt);
}

void assignment_lose(struct assignment *assignment, int64_t started_at, const char *cause,
		     bool unconfirmed)
{
	if (!decide(assignment))
		return;
	assignment->lost = describe_loss(assignment, started_at, cause);
	assignment->lost.unconfirmed = unconfirmed;
	io_thread_submit(assignment->keepers->thread, &assignment->task, measure_output,
			 report_loss);
}
