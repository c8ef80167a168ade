/* Jobs that wait for other jobs, and whom their slots serve meanwhile. */
#include "tests/system/harness.h"

static int running_in(const char *queue)
{
	return run_number("vixctl list --json --state running --queue %s | wc -l", queue);
}

TEST(a_slot_is_not_lent_to_the_backlog_of_a_job_that_waits_for_another_queue)
{
	daemon_start("--slots 1");
	run("vixctl queue other --slots 0; vixctl pause");
	run("seq 20 | vixctl map --no-wait -- vixctl submit -q other -- sh -c 'hold a' {}");
	run("vixctl resume");
	await_arrival("a", 1);
	expect_contains(run("vixctl show 2"), "no free slot");
	ck_assert_int_eq(running_in("default"), 1);
	gate_open("a");
	run("vixctl wait 1-20");
}

/* Each job notes how many are alive with it. */
TEST(jobs_that_each_submit_one_complete_with_few_alive_at_once)
{
	daemon_start("--slots 2");
	run("mkdir alive; vixctl pause; seq 60 | vixctl map --no-wait --shell "
	    "'touch alive/{}; vixctl submit -- true && ls alive | wc -l >>counts && rm alive/{}'");
	run("vixctl resume; vixctl wait 1-60");
	ck_assert_int_le(run_number("sort -n counts | tail -n 1"), 2);
}

static const char *const indirect_waits[] = {
	"vixctl submit -q other -- vixctl submit -- touch ran",
	"vixctl submit -q other --after $(vixctl post -- touch ran) -- true",
	"vixctl wait $(vixctl post --after $(vixctl post -- touch ran) -- true)",
	"vixctl post -- touch ran; vixctl wait --idle",
	"seq 700 | vixctl map -- touch ran",
};

TEST(a_lent_slot_serves_what_the_awaited_jobs_wait_for_in_turn,
     .rounds = ARRAY_LENGTH(indirect_waits))
{
	daemon_start("--slots 1");
	run("vixctl queue other --slots 1");
	run("vixctl submit --shell '%s'", indirect_waits[_i]);
	ck_assert(file_exists("ran"));
}

TEST(a_lent_slot_passes_over_older_jobs_that_nobody_waits_for)
{
	daemon_start("--slots 1");
	run("vixctl post --shell 'hold a; vixctl submit -- hold b'");
	int older = run_number("vixctl post -- true");

	gate_open("a");
	await_arrival("b", 1);
	expect_state(older, "queued");
	gate_open("b");
	run("vixctl wait %d", older);
}

TEST(jobs_of_two_full_queues_that_submit_into_each_others_do_not_deadlock)
{
	daemon_start("--slots 1");
	run("vixctl queue other --slots 1");
	run("vixctl post --shell 'hold a; vixctl submit -q other -- true'");
	run("vixctl post -q other --shell 'hold a; vixctl submit -- true'");
	await_arrival("a", 2);
	gate_open("a");
	run("vixctl wait 1 2");
}

TEST(an_awaited_job_that_has_a_slot_of_its_own_leaves_that_to_the_backlog)
{
	daemon_start("--slots 2");
	run("vixctl post --shell 'id=$(vixctl post -- hold b); hold a; vixctl wait $id'");
	await_arrival("b", 1);
	run("for n in 1 2; do vixctl post -- hold c; done");
	gate_open("a");
	await_arrival("c", 1);
	ck_assert_int_eq(running_in("default"), 3);
	gate_open("b");
	gate_open("c");
	run("vixctl wait 1-4");
}
