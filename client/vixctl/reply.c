#include "client/vixctl/reply.h"

#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "base/io.h"
#include "client/vixctl/describe.h"
#include "client/vixctl/options.h"
#include "client/vixctl/output.h"

enum {
	LISTED_REFUSALS = 10
};

struct vixc_reply *ask(struct vixc_future *future)
{
	struct vixc_reply *reply =
		vixc_await(future, clock_add(common_options.config.patience, MINUTE));

	if (reply->error.code == VIXC_ERROR_TIMED_OUT)
		reply->error.code = VIXC_ERROR_NO_DAEMON; /* 120 is for `wait --timeout` alone */
	return reply;
}

int report_error(const struct vixc_reply *reply)
{
	if (reply->error.code == VIXC_OK)
		return 0;
	say("%s", reply->error.message);
	return vixc_exit_code(reply);
}

int report_request(struct vixc_future *future)
{
	SCOPED_REPLY *reply = ask(future);

	return report_error(reply);
}

int report_tally(struct vixc_future *future, bool print_count)
{
	SCOPED_REPLY *reply = ask(future);

	return report_changes(reply, print_count);
}

int report_changes(const struct vixc_reply *reply, bool print_count)
{
	int code = report_error(reply);

	if (code != 0)
		return code;

	size_t refused = reply->tally->refusal_count;

	for (size_t index = 0; index < MIN(refused, LISTED_REFUSALS); index++)
		code = fail("%s", reply->tally->refusals[index].message);
	if (refused > LISTED_REFUSALS)
		say("%zu more refused, and %" PRIu64 " job%s changed", refused - LISTED_REFUSALS,
		    reply->tally->count, plural(reply->tally->count));
	if (print_count)
		printf("%" PRIu64 "\n", reply->tally->count);
	return code;
}

/* As in a shell, nothing is said of a plain exit or of a broken pipe. */
static bool needs_explaining(const struct vixc_status *status, int code)
{
	const struct vixc_attempt *attempt = status->last_attempt;

	if (status->state != VIXC_STATE_FAILED || *status->handler || !attempt)
		return true;
	if (attempt->signal)
		return attempt->signal != SIGPIPE;
	return code >= VIXC_EXIT_OUTCOME_UNKNOWN && code <= VIXC_EXIT_NOT_FOUND;
}

void report_note(const struct vixc_reply *reply)
{
	const struct vixc_attempt *attempt = reply->status ? reply->status->last_attempt : NULL;

	if (attempt && *attempt->note)
		say("job %" PRIu64 ": %s", reply->id, attempt->note);
}

int report_outcome(const struct vixc_reply *reply)
{
	int code = vixc_exit_code(reply);

	if (reply->error.code != VIXC_OK)
		return report_error(reply);
	if (code != 0 && needs_explaining(reply->status, code)) {
		CLEANUP(free_scoped) char *outcome = describe_outcome(reply->status);

		say("job %" PRIu64 " %s", reply->id, outcome);
	}
	report_note(reply);
	return code;
}

int write_payload(const struct vixc_reply *reply)
{
	struct problem problem;

	if (io_write_all(STDOUT_FILENO, reply->payload.data, reply->payload.size))
		return 0;
	problem_system(&problem, "cannot write to standard output");
	return fail("%s", problem.text);
}

int report_result(const struct vixc_reply *reply)
{
	return write_payload(reply) ?: report_outcome(reply);
}

int single_id(const struct id_list *list, uint64_t *id)
{
	*id = list->count > 0 ? list->ids[0] : 0;
	return list->count > 1 ? fail("that is %zu jobs; give one id", list->count) : 0;
}

int single_id_or_newest(struct vixc_client *client, const struct id_list *list, uint64_t *id)
{
	if (list->count > 0)
		return single_id(list, id);

	SCOPED_REPLY *reply = ask(vixc_show(client, 0));

	*id = reply->id;
	return report_error(reply);
}
