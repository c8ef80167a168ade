/* A disk that is full, failing or stalled, and a store that cannot be used. */
#include <errno.h>
#include <sched.h>
#include <sqlite3.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/system/crash/support.h"

#define START "vixd --socket ~/socket --state-dir ~/state"
#define FINGERPRINT "cksum state/jobs.db*"

TEST(a_failing_disk_refuses_jobs_with_the_cause_and_loses_none, .rounds = 3)
{
	static const char *const causes[] = {"space", "Input/output", "Input/output"};
	struct faults *faults = faulty_daemon_start("--slots 1");
	struct fault *fault = _i < 2 ? &faults->write : &faults->sync;
	int running = run_number("vixctl handle --shell 'hold a; echo output; exit 7'");
	int queued = run_number("vixctl handle -- true");
	const pid_t command = await_arrival("a", 1);

	fault_always(fault, _i == 0 ? ENOSPC : EIO);
	/* What could not be synced may yet turn up. From then on nothing is even written. */
	expect_refusal(_i < 2 ? 125 : 119, causes[_i],
		       "vixctl post --wait-for-daemon 3s --delay 1h -- true");
	expect_refusal(125, causes[_i], "vixctl handle --call echo");
	expect_refusal(125, causes[_i], "vixctl pause");
	expect_output("served", "vixctl submit --call echo served");
	gate_open("a");
	AWAIT(!pid_is_alive(command));
	expect_state(queued, "queued");
	fault_clear(fault);
	expect_status(7, "vixctl wait %d", running);
	expect_output("output", "vixctl logs %d", running);
	run("vixctl wait %d $(vixctl handle -- true)", queued);
	daemon_kill();
	faults_lose_power("state");
	daemon_start_again();
	expect_output("3", "vixctl list --all --json | wc -l");
}

static bool take_own_mounts(void)
{
	return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static const char *unless_it_may_mount(void)
{
	const pid_t child = fork();
	int status = 1;

	if (child == 0)
		_exit(!take_own_mounts());
	waitpid(child, &status, 0);
	return status ? "it may not have mounts of its own" : NULL;
}

static bool is_refused_for_space(void)
{
	const struct outcome outcome =
		shell("head -c 300000 /dev/zero | vixctl handle --stdin --call echo >>accepted");

	if (outcome.status != 0)
		expect_contains(outcome.errors, "space");
	return outcome.status == 125;
}

/* Here output and the keepers' files meet the full disk too. */
TEST(a_file_system_that_fills_and_frees_loses_no_job, .rounds = 2, .skip = unless_it_may_mount)
{
	run("mkdir state");
	ck_assert(take_own_mounts() &&
		  mount("tmpfs", "state", "tmpfs", 0, "size=8m,mode=700") == 0);
	daemon_start("--slots 1");
	int running = run_number("vixctl handle --shell 'hold a; seq 100000; touch done; exit 7'");
	int queued = run_number("vixctl handle --shell 'echo ran >>runs'");

	await_arrival("a", 1);
	run("vixctl pause calls; cat /dev/zero >state/filler; touch accepted");
	AWAIT(is_refused_for_space());
	gate_open("a");
	AWAIT(file_exists("done"));
	if (_i)
		daemon_kill();
	run("rm state/filler");
	if (_i)
		daemon_start_again();
	expect_status(7, "vixctl wait %d", running);
	AWAIT(shell("vixctl resume").status == 0);
	run("vixctl wait %d $(<accepted) $(vixctl handle -- true)", queued);
	ck_assert_str_eq(file_read("runs"), "ran\n");
	daemon_stop();
	ck_assert_int_eq(umount2("state", MNT_DETACH), 0);
}

TEST(an_outcome_that_the_disk_refused_is_kept_for_the_next_daemon, .rounds = 2)
{
	struct faults *faults = faulty_daemon_start("");
	int id = run_number("vixctl handle --shell 'hold a; exit 7'");

	await_arrival("a", 1);
	fault_always(&faults->write, ENOSPC);
	gate_open("a");
	await_log("space");
	daemon_signal(_i ? SIGKILL : SIGTERM);
	ck_assert_int_eq(daemon_wait(), _i ? 128 + SIGKILL : 1);
	fault_clear(&faults->write);
	daemon_start_again();
	expect_status(7, "vixctl wait %d", id);
	ck_assert_int_eq(gate_arrivals("a"), 1);
}

TEST(a_hook_waits_for_the_disk_with_its_ending_and_fires_once, .rounds = 3)
{
	static const int signals[] = {0, SIGTERM, SIGKILL};

	file_write("vixd.conf", "[daemon]\non-failure = echo $VIX_ENDED_ID >>told\n");

	struct faults *faults = faulty_daemon_start("--config ~/vixd.conf");

	run("vixctl post --shell 'hold a; exit 7'");
	await_arrival("a", 1);
	fault_always(&faults->write, ENOSPC);
	gate_open("a");
	await_log("space");
	expect_output("none", "vixctl list --ids --queue hooks");
	if (signals[_i]) {
		daemon_signal(signals[_i]);
		daemon_wait();
	}
	fault_clear(&faults->write);
	if (signals[_i])
		daemon_start_again();
	expect_status(7, "vixctl wait 1");
	expect_output("1", "vixctl wait --idle; cat told");
}

TEST(a_daemon_that_cannot_write_as_it_starts_says_so_and_harms_no_running_job)
{
	struct faults *faults = faulty_daemon_start("");
	int id = run_number("vixctl handle -- hold a");

	await_arrival("a", 1);
	daemon_kill();
	fault_always(&faults->write, ENOSPC);
	daemon_spawn(WITH_FAULTS, "");
	ck_assert_int_eq(daemon_wait(), 1);
	expect_contains(daemon_log(), "space");
	fault_clear(&faults->write);
	daemon_start_again();
	gate_open("a");
	run("vixctl wait %d", id);
}

TEST(a_stalled_disk_stalls_neither_metrics_nor_submitted_calls)
{
	struct faults *faults = faulty_daemon_start("");

	faults_stall(faults);
	struct process *client = process_start("vixctl handle --call echo");

	faults_await_stall(faults);
	expect_output("served", "vixctl submit --call echo served");
	run("vixctl submit --call sleep 0.001 && vixctl metrics");
	faults_release(faults);
	ck_assert_int_eq(process_finish(client).status, 0);
}

/* ---- Stores that are damaged, or not ours to use ---- */

static void leave_a_store(void)
{
	daemon_start("");
	run("vixctl wait $(vixctl handle -- echo output) && vixctl post --delay 1h -- true");
	daemon_stop();
}

static void expect_refused_untouched(const char *words)
{
	const char *before = run(FINGERPRINT "; find state/logs");

	expect_refusal(1, words, START);
	expect_output(before, FINGERPRINT "; find state/logs");
}

TEST(a_damaged_database_is_refused_and_left_as_it_is, .rounds = 4)
{
	static const char *const damage[] = {
		"yes garbage | head -c 50000 >state/jobs.db || true",
		"echo x >state/jobs.db",
		"truncate -s 10000 state/jobs.db",
		"yes garbage | dd of=state/jobs.db bs=4096 seek=2 count=8 iflag=fullblock "
		"conv=notrunc || true",
	};

	leave_a_store();
	run("%s", damage[_i]);
	expect_refused_untouched("damaged");
}

static void alter_store(const char *sql)
{
	sqlite3 *database;

	ck_assert_int_eq(sqlite3_open("state/jobs.db", &database), SQLITE_OK);
	ck_assert_int_eq(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(database);
}

TEST(a_newer_schema_is_refused_and_left_as_it_is)
{
	leave_a_store();
	alter_store("PRAGMA user_version = 999");
	expect_refused_untouched("has format 999");
}

TEST(a_job_that_is_damaged_in_the_store_fails_alone)
{
	leave_a_store();
	alter_store("UPDATE jobs SET description = x'ff'");
	daemon_start_again();
	await_state(2, "failed");
	expect_contains(daemon_log(), "job 2 is damaged");
	expect_contains(run("vixctl list --all"), "failed");
	expect_output("output", "vixctl logs 1");
	run("vixctl wait $(vixctl handle -- true)");
}

/* The last job's payload makes its commit long, and the cut falls inside that. */
TEST(a_wal_that_was_cut_off_gives_what_was_committed_before)
{
	faulty_daemon_start("");
	run("vixctl pause");
	int whole = run_number("vixctl handle --call echo whole");

	run("head -c 100000 /dev/zero | tr '\\0' @ | vixctl handle --stdin --call echo");
	daemon_kill();
	run("truncate -s $(grep -abo '@\\{1000\\}' state/jobs.db-wal | sed -n '50s/:.*//p') "
	    "state/jobs.db-wal");
	daemon_start_again();
	ck_assert_uint_eq(daemon_metrics()->pending_tasks, 1);
	expect_output("whole", "vixctl resume >/dev/null && vixctl result %d", whole);
}

/* Root is bound by modes once it has lost the capability to override them. */
TEST(a_read_only_directory_or_database_is_refused_and_left_as_it_is, .rounds = 2)
{
	const char *path = _i ? "state/jobs.db" : "state";
	const char *bound = geteuid() == 0 ? "setpriv --bounding-set=-dac_override" : "";

	leave_a_store();
	const char *before = run("chmod a-w %s && " FINGERPRINT, path);

	expect_refusal(1, "Permission denied", "%s " START, bound);
	expect_output(before, "chmod u+w %s && " FINGERPRINT, path);
	daemon_start_again();
	expect_output("output", "vixctl logs 1");
}

/* ---- What others do to the files of a running daemon ---- */

TEST(the_database_stays_locked_though_a_client_passes_it_to_a_job)
{
	sqlite3 *reader;

	daemon_start("");
	run("vixctl submit -- cksum <state/jobs.db");
	ck_assert_int_eq(sqlite3_open("state/jobs.db", &reader), SQLITE_OK);
	ck_assert_int_eq(sqlite3_exec(reader, "SELECT * FROM jobs", NULL, NULL, NULL), SQLITE_BUSY);
	sqlite3_close(reader);
	int id = run_number("vixctl post --delay 1h -- true");

	daemon_crash_and_restart();
	expect_state(id, "waiting");
}

TEST(no_job_is_accepted_into_a_store_that_is_gone, .rounds = 3)
{
	static const char *const removals[] = {
		"rm -r state || rm -r state", /* start-up may yet write keepers/boot, once */
		"mv state moved",
		"rm state/jobs.db",
	};

	daemon_start("");
	run("vixctl pause default"); /* after this, no write of start-up can meet the removal */
	run("%s", removals[_i]);
	expect_refusal(125, "jobs.db was removed, moved or replaced", "vixctl post -- true");
	expect_output("served", "vixctl submit --call echo served");
}

TEST(no_job_is_accepted_into_a_store_that_a_backup_was_copied_over)
{
	daemon_start("");
	run("vixctl post --hold true");
	daemon_stop();
	run("cp -a state backup");
	daemon_start_again();
	run("vixctl post --hold echo precious");
	AWAIT(shell("grep -q precious state/jobs.db").status == 0);
	run("vixctl show 2 && cp backup/jobs.db state"); /* the read follows the checkpoint */
	expect_refusal(125, "jobs.db was overwritten", "vixctl post -- true");
	daemon_stop();
	run("rm -r state && mv backup state");
	daemon_start_again();
	expect_output("1", "vixctl list --ids");
}

TEST(jobs_are_accepted_again_once_the_state_directory_is_back)
{
	daemon_start("");
	int id = run_number("vixctl handle -- hold a");

	await_arrival("a", 1);
	run("mv state moved");
	gate_open("a");
	await_log("was removed, moved or replaced");
	run("mv moved state && vixctl wait %d", id);
	daemon_crash_and_restart();
	expect_state(id, "completed");
}

TEST(a_wal_that_is_removed_costs_no_job)
{
	daemon_start("");
	run("vixctl post --delay 1h -- true && rm state/jobs.db-wal");
	int id = run_number("vixctl post --delay 1h -- true");

	daemon_crash_and_restart();
	expect_output("2", "vixctl list --json | wc -l");
	ck_assert_int_gt(run_number("vixctl post -- true"), id);
}

TEST(an_idle_daemon_keeps_no_job_in_the_wal_alone)
{
	daemon_start("");
	int id = run_number("vixctl post --delay 1h -- echo precious");

	AWAIT(shell("grep -q precious state/jobs.db").status == 0);
	run("vixctl show %d && rm state/jobs.db-wal", id); /* the read follows the checkpoint */
	daemon_crash_and_restart();
	expect_state(id, "waiting");
}

TEST(what_a_forgotten_job_held_is_in_no_file, .rounds = 2)
{
	daemon_start("");
	run("seq -f 'secret%%g' 700 >input");
	run("for n in {1..150}; do echo secret$n; done | vixctl map echo >/dev/null");
	int command = run_number("KEY=$(<input) vixctl handle --stdin -- grep secret <input");
	int call = run_number("vixctl handle --stdin --call echo <input");

	run("vixctl wait %d %d && grep -rq secret state", command, call);
	if (_i)
		run("vixctl forget --finished");
	else
		run("vixctl forget $(seq %d)", call);
	expect_output("", "grep -rl secret state || true");
}

TEST(logs_gives_what_is_left_of_removed_output_and_fails, .rounds = 2)
{
	daemon_start("");
	int id = run_number("vixctl handle --shell 'echo first; hold a; echo last'");

	AWAIT(shell("vixctl logs %d", id).size > 0);
	run("rm -r state/logs");
	gate_open("a");
	run("vixctl wait %d", id);

	const struct outcome logs = shell("vixctl logs %s %d", _i ? "--follow" : "", id);

	ck_assert_int_eq(logs.status, 125);
	ck_assert_str_eq(logs.output, "last\n");
	expect_contains(logs.errors, "is missing 6B of its output");
}

TEST(logs_fails_for_any_attempt_whose_output_was_removed_afterwards)
{
	daemon_start("");
	int id = run_number("vixctl handle --retries 1 --backoff 0.01 --shell 'echo out; false'");

	expect_status(1, "vixctl wait %d", id);
	run("rm state/logs/0/0/%d.stdout", id);
	expect_refusal(125, "is missing 4B of its output", "vixctl logs --attempt 1 %d", id);
	expect_output("out", "vixctl logs %d", id);
	run("rm -r state/logs");
	expect_refusal(125, "is missing 4B of its output", "vixctl logs %d", id);
}

/* Whether `hold` sleeps at its gate, and the daemon has heard of all its CPU time. */
static bool is_cpu_time_final(int id, pid_t holder)
{
	const Vix__Attempt *attempt = job_status(id)->attempts[0];
	const int64_t ticks =
		(attempt->user_time + attempt->system_time) * sysconf(_SC_CLK_TCK) / SECOND;

	return strcmp(run("awk '{ print $2, $3, $14 + $15 }' /proc/%d/stat", holder),
		      text("(flock) S %jd", (intmax_t)ticks)) == 0;
}

TEST(a_change_that_cannot_be_written_is_refused_and_not_made)
{
	static const char *const changes[] = {
		"edit 1 -q side -l new --after 2 -- false",
		"release 1",
		"hold 2",
		"edit 3 --retry -l new",
		"queue side --remove",
	};
	struct faults *faults = faulty_daemon_start("");

	run("vixctl queue side --slots 1; vixctl handle --hold -- true; vixctl post -- hold a");
	run("vixctl wait $(vixctl handle --call echo)");
	const pid_t holder = await_arrival("a", 1);

	AWAIT(job_status(2)->attempts[0]->process_id && is_cpu_time_final(2, holder));

	/* The memory of the job that runs is sampled meanwhile. */
	const char *describe =
		"vixctl list --json | jq -c 'del(.memory_bytes, .peak_memory_bytes)'; "
		"vixctl queue";
	const char *before = run("%s", describe);

	fault_always(&faults->write, ENOSPC);
	for (size_t i = 0; i < ARRAY_LENGTH(changes); i++)
		expect_refusal(125, "space", "vixctl %s", changes[i]);
	expect_output(before, "%s", describe);
	fault_clear(&faults->write);
	gate_open("a");
	run("vixctl wait 2; vixctl release 1; vixctl wait 1");
}

TEST(a_job_whose_turn_comes_while_its_edit_is_written_runs_as_edited)
{
	struct faults *faults = faulty_daemon_start("--slots 1");

	run("vixctl post -- hold a; vixctl handle -- echo old");
	const pid_t first = await_arrival("a", 1);

	faults_stall(faults);
	struct process *edit = process_start("vixctl edit 2 -- echo new");

	faults_await_stall(faults);
	gate_open("a");
	AWAIT(!pid_is_alive(first));
	AWAIT(strstr(run("vixctl show 2"), "a change to it"));
	expect_contains(run("vixctl show 2"), "echo old");
	faults_release(faults);
	ck_assert_int_eq(process_finish(edit).status, 0);
	expect_output("new", "vixctl logs --follow 2");
}
