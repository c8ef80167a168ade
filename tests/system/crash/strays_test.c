/* A `submit` command has logs before it has a record, and a crash must not leave them for ever. */
#include <vix/client.h>

#include "tests/system/crash/support.h"

/* Only the library can submit a command whose output is captured. */
static struct vixc_client *submit_script(const char *script)
{
	const struct vixc_job job = {.arguments = (const char *[]){"sh", "-c", script, NULL}};
	struct vixc_client *client = vixc_open(&(struct vixc_config){0});

	vixc_discard(vixc_submit(client, &job));
	vixc_reply_free(vixc_await(vixc_get_metrics(client), PATIENCE));
	return client;
}

/* find fails if a directory is removed under it, so its status is ignored. */
static int count_logs(void)
{
	return count_lines(shell("find state -name '*.stdout'").output);
}

TEST(the_logs_of_a_submitted_command_go_after_a_crash_and_no_others_do)
{
	daemon_start("--slots 3");
	int finished = run_number("vixctl handle -- echo finished");
	int running = run_number("vixctl handle --shell 'echo running; hold b'");
	struct vixc_client *client = submit_script("echo stray; exec hold a");
	const pid_t command = await_arrival("a", 1);

	AWAIT(count_logs() == 3);
	daemon_kill();
	vixc_close(client);
	AWAIT(!pid_is_alive(command));
	/* As if its keeper had been killed before it could tidy up. */
	run("mkdir -p state/logs/0/0/9 && echo stray >state/logs/0/0/9/1.stdout");
	run("echo stray >state/logs/0/0/8.stdout");
	daemon_start_again();
	AWAIT(count_logs() == 2);
	expect_output("finished\nrunning", "vixctl logs %d && vixctl logs %d", finished, running);
}

TEST(what_a_submitted_command_writes_after_the_restart_goes_too)
{
	daemon_start("--kill-grace 1h");
	struct vixc_client *client = submit_script("trap '' TERM; hold a; echo late; touch done");

	await_arrival("a", 1);
	daemon_crash_and_restart();
	vixc_close(client);
	run("vixctl wait $(vixctl handle --call echo)");
	gate_open("a");
	AWAIT(file_exists("done"));
	await_no_keepers();
	await_no_logs();
}
