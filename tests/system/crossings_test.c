/* Where two features meet, or a request arrives while another is on its way to the disk. */
#include <errno.h>
#include <unistd.h>

#include "tests/system/faults/faults.h"
#include "tests/system/harness.h"

TEST(a_job_that_a_retry_brings_back_keeps_its_time)
{
	daemon_start("");
	int first = run_number("vixctl handle --shell 'hold a; test -e mended'");
	int later = run_number("vixctl handle --after %d --delay 1h -- true", first);
	int64_t due_at = job_status(later)->due_at;

	gate_open("a");
	expect_status(121, "vixctl wait %d", later);
	run("touch mended && vixctl retry %d && vixctl wait --idle", first);
	expect_state(later, "waiting");
	ck_assert_int_eq(job_status(later)->due_at, due_at);
}

TEST(a_job_that_a_retry_names_runs_at_once)
{
	daemon_start("");
	int id = run_number("vixctl handle --delay 1h -- true");

	run("vixctl cancel %d && vixctl retry %d && vixctl wait %d", id, id, id);
}
