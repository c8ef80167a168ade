/* Jobs that ask for slots, memory and resources. */
#include <stdlib.h>

#include "tests/system/harness.h"

#define GPUS(items) "[resource gpu]\nitems = " items "\nvariable = GPU\n"
#define LICENCES(amount) "[resource licence]\namount = " #amount "\n"
#define QUEUES "[daemon]\nslots = 4\nmemory = 1G\n[queue other]\nslots = 4\n"

/* Notes its items and its slot number in files named for the job, and waits at a gate. */
static int post(const char *options, const char *gate)
{
	return run_number("vixctl post %s --shell 'echo \"$GPU\" >gpu-$VIX_JOB_ID; "
			  "echo $VIX_SLOT >slot-$VIX_JOB_ID; exec hold %s'",
			  options, gate);
}

static void expect_noted(const char *what, int id, const char *value)
{
	AWAIT(strchr(file_read(text("%s-%d", what, id)), '\n'));
	ck_assert_str_eq(file_read(text("%s-%d", what, id)), text("%s\n", value));
}

static void expect_reason(int id, const char *state, const char *reason)
{
	expect_state(id, state);
	expect_contains(run("vixctl show %d", id), reason);
}

static void reconfigure(const char *configuration)
{
	const int before = run_number("grep -c 'reloaded /' vixd.log || true");

	file_write("vixd.conf", configuration);
	daemon_signal(SIGHUP);
	AWAIT(run_number("grep -c 'reloaded /' vixd.log || true") > before);
}

static void finish(void)
{
	gate_open("a");
	gate_open("b");
	gate_open("c");
	run("vixctl wait --idle");
}

/* ---- Items and amounts ---- */

TEST(each_job_gets_items_of_its_own_and_one_that_asks_for_none_sees_none)
{
	daemon_start_configured(QUEUES GPUS("0 1"));
	post("--need gpu", "a");
	post("--need gpu -q other", "b");
	post("--need gpu", "c");
	expect_noted("gpu", 1, "0");
	expect_noted("gpu", 2, "1");
	expect_reason(3, "queued", "it needs 1 of gpu, which has none free");
	expect_output("[]", "GPU=7 vixctl submit --shell 'echo \"[${GPU-unset}]\"'");
	expect_contains(run("vixctl show 2 | tr -s ' '"), "Needs gpu=1\nItems gpu=1\n");
	gate_open("b");
	expect_noted("gpu", 3, "1");
	finish();
	expect_contains(run("vixctl show --json 3"), "\"needs\":\"gpu=1\"");
	expect_contains(run("vixctl show --json 3"), "\"items\":\"gpu=1\"");
}

TEST(an_item_that_is_listed_twice_is_shared_but_no_job_gets_it_twice)
{
	daemon_start_configured(QUEUES GPUS("a a b b"));
	expect_refusal(125, "one job can have at most 2", "vixctl post --need gpu=3 -- true");
	post("--need gpu=2", "a");
	post("--need gpu", "a");
	post("--need gpu", "a");
	expect_noted("gpu", 1, "a,b");
	expect_noted("gpu", 2, "a");
	expect_noted("gpu", 3, "b");
	expect_reason(post("--need gpu", "a"), "queued", "none free");
	finish();
}

TEST(calls_and_commands_share_an_amount)
{
	daemon_start_configured(QUEUES LICENCES(3));
	post("--need licence=2", "a");
	await_arrival("a", 1);
	expect_output("hi", "vixctl submit --need licence --call echo hi");
	expect_reason(run_number("vixctl handle --need licence=2 --call echo hi"), "queued",
		      "it needs 2 of licence, which has 1 free");
	finish();
	expect_state(3, "completed");
}

TEST(queue_and_the_metrics_say_what_is_free)
{
	daemon_start_configured(QUEUES GPUS("0 1") LICENCES(3));
	post("--need gpu --need licence=2 --memory 256M --slots 3", "a");
	await_arrival("a", 1);

	const char *table = run("vixctl queue | tr -s ' '");
	const char *figures = run("vixctl metrics --prometheus");
	const char *offers;

	expect_contains(table, "default 4 3 1 0 0");
	expect_contains(table, "memory 1G 768M");
	expect_contains(table, "gpu 2 1 1");
	expect_contains(table, "licence 3 1");
	run("vixctl metrics --prometheus | grep -Fx 'vixd_resource_free{resource=\"licence\"} 1'");
	expect_contains(figures, "vixd_resource_capacity{resource=\"memory\"} 1073741824\n");
	expect_contains(figures, "vixd_queue_slots_taken{queue=\"default\"} 3\n");
	expect_contains(run("vixctl metrics --json"),
			"{\"name\":\"gpu\",\"total\":2,\"free\":1,\"items\":[\"0\",\"1\"],"
			"\"free_items\":[\"1\"],\"variable\":\"GPU\"}");
	/* Completion offers nothing if the daemon takes a second to answer. */
	AWAIT(*(offers = run("vixctl complete -- post --need ''")));
	ck_assert_str_eq(offers, "gpu\nlicence");
	finish();
}

static const struct {
	const char *options, *words;
} impossible[] = {
	{"--need tpu -- true", "there is no resource 'tpu' (configured: gpu, licence)"},
	{"--need gpu=3 -- true", "needs 3 of gpu, but one job can have at most 2"},
	{"--need licence=4 -- true", "at most 3"},
	{"--need gpu=0 -- true", "not a whole number from 1"},
	{"--need gpu,licence -- true", "repeat the option"},
	{"--need gpu --need gpu -- true", "gpu is needed twice"},
	{"--need memory=5 -- true", "use --memory"},
	{"$(seq -f '--need r%g' 9) -- true", "the limit is 8"},
	{"--slots 5 -- true", "the queue default has only 4"},
	{"--slots 0 -- true", "not a whole number from 1"},
	{"--memory 2G -- true", "needs 2G of memory, but one job can have at most 1G"},
	{"--memory 500 -- true", "write it like 500M"},
	{"--memory 1M --call echo", "a call has no process"},
	{"--env GPU=0 -- true", "use --need gpu"},
	{"--env VIX_SLOT=7 -- true", "vixd sets VIX_SLOT itself"},
};

TEST(what_can_never_be_met_is_refused_at_once)
{
	daemon_start_configured(QUEUES GPUS("0 1") LICENCES(3));
	for (size_t i = 0; i < ARRAY_LENGTH(impossible); i++)
		expect_refusal(125, impossible[i].words, "vixctl post %s", impossible[i].options);
	expect_output("", "vixctl list --all --json");
}

static const struct {
	const char *configuration, *words;
} faulty[] = {
	{"[resource gpu]\n", "either 'items' or 'amount'"},
	{GPUS("0") "amount = 2\n", "either 'items' or 'amount'"},
	{GPUS("0,1"), "separate them with spaces"},
	{GPUS("0 ''"), "an item has 1 to 255 bytes"},
	{LICENCES(0), "not a whole number from 1"},
	{LICENCES(1) "variable = A-B\n", "is no variable's name"},
	{LICENCES(1) "variable = VIX_SLOT\n", "are vixd's"},
	{GPUS("0") LICENCES(1) "variable = GPU\n", "gpu and licence both set GPU"},
	{GPUS("0") "[worker w]\ncommand = w\nneed = gpu\nprocesses = 2\n",
	 "need 2 of gpu, which has 1"},
	{GPUS("0 0") "[worker w]\ncommand = w\nneed = gpu=2\n", "one process can have at most 1"},
	{GPUS("0") "[worker v]\ncommand = v\nneed = gpu\n"
		   "[worker w]\ncommand = w\nneed = gpu\nidle-timeout = 1m\n",
	 "[worker w] need 1 of gpu, which has 0 beside"},
	{"[resource memory]\namount = 1\n", "memory is built in"},
};

TEST(a_faulty_section_is_refused_with_its_cause)
{
	for (size_t i = 0; i < ARRAY_LENGTH(faulty); i++) {
		file_write("vixd.conf", faulty[i].configuration);
		expect_refusal(1, faulty[i].words, "vixd --config vixd.conf --check-config");
	}
	run("echo -e \"[resource port]\\nitems = $(seq -s ' ' 257)\" >vixd.conf");
	expect_refusal(1, "more than 256", "vixd --config vixd.conf --check-config");
}

/* Jobs 1 to 200 need pairs of resources, and the first of them r1 and r2. */
static void use_up_combinations(void)
{
	daemon_start_configured(run("seq -f '[resource r%%g]\namount = 1' 21"));
	run("vixctl pause");
	expect_refusal(125, "200 combinations",
		       "for a in {1..21}; do for b in $(seq $((a + 1)) 21); do "
		       "vixctl post --need r$a --need r$b -- true || exit; done; done");
}

TEST(a_queue_takes_a_limited_number_of_combinations)
{
	use_up_combinations();
	run("vixctl post --need r2 --need r1 -- true; vixctl resume; vixctl wait 1-201");
}

TEST(an_edit_adds_no_combination_past_the_limit)
{
	static const char *const edits[] = {
		"1 --need r1",	       "1 --memory 100M",   "2 --retry --need r1",
		"201 --queue default", "201 --unset queue",
	};

	use_up_combinations();
	run("vixctl queue side --slots 1; vixctl post --hold -q side --need r1 -- true");
	run("vixctl cancel 2");
	await_state(2, "cancelled");
	for (size_t i = 0; i < ARRAY_LENGTH(edits); i++)
		expect_refusal(125, "200 combinations", "vixctl edit %s", edits[i]);
	run("vixctl edit 1 --need r3 --need r2; vixctl edit 3 --unset need");
	run("vixctl edit 201 --queue default --need r2 --need r1");
}

/* ---- Who goes first ---- */

TEST(a_later_job_overtakes_only_with_what_the_waiting_one_does_not_need)
{
	daemon_start_configured(QUEUES GPUS("0 1") LICENCES(3));
	post("--need gpu", "a");
	post("--need gpu=2 --need licence=2", "b");
	expect_reason(post("--need gpu -q other", "c"), "queued",
		      "job 2 comes first, and needs gpu too");
	expect_noted("gpu", post("--need licence", "a"), "");
	expect_reason(post("--need licence", "c"), "queued",
		      "job 2 comes first, and needs licence");
	run("vixctl submit -- true");
	gate_open("a");
	expect_noted("gpu", 2, "0,1");
	expect_state(3, "queued");
	finish();
}

TEST(jobs_of_all_queues_get_a_resource_by_priority_and_then_by_age)
{
	daemon_start_configured(QUEUES GPUS("0"));
	post("--need gpu", "a");
	run("for options in '' '' '-q other' '' '-q other -p high' '-q other'; do "
	    "vixctl post --need gpu $options --shell 'echo $VIX_JOB_ID >>order'; done");
	finish();
	expect_output("6 2 3 4 5 7", "echo $(cat order)");
}

TEST(a_job_that_waits_for_a_resource_leaves_its_slot_to_others_and_keeps_its_claim)
{
	daemon_start_configured("[daemon]\nslots = 1\n[queue other]\nslots = 2\n" GPUS("0 1"));
	post("--need gpu -q other", "a");
	post("--need gpu=2", "c");
	expect_noted("gpu", post("", "b"), "");
	expect_reason(post("--need gpu -q other", "c"), "queued", "job 2 comes first");
	finish();
}

TEST(a_job_in_a_paused_or_full_queue_keeps_no_resource_idle, .rounds = 2)
{
	daemon_start_configured("[daemon]\nslots = 1\n[queue other]\nslots = 1\n" GPUS("0"));
	run(_i ? "vixctl pause default" : "vixctl post -- hold a");
	post("--need gpu", "a");
	run("vixctl submit -q other --need gpu -- true; vixctl resume");
	finish();
}

TEST(a_wide_job_is_not_starved_by_narrow_ones)
{
	daemon_start_configured(QUEUES);
	post("", "a");
	expect_reason(post("--slots 4", "b"), "queued",
		      "it needs 4 slots, and the queue default has 3 free");
	expect_reason(post("", "c"), "queued", "job 2 comes first, and needs 4 slots");
	gate_open("a");
	await_arrival("b", 1);
	expect_reason(3, "queued", "no free slot");
	finish();
}

TEST(memory_is_reserved)
{
	daemon_start_configured(QUEUES);
	post("--memory 600M", "a");
	expect_reason(post("--memory 600M -q other", "b"), "queued",
		      "it needs 600M of memory, which has 424M free");
	gate_open("a");
	await_arrival("b", 1);
	finish();
}

/* ---- Slot numbers ---- */

TEST(a_command_gets_the_lowest_slot_number_that_is_free_in_its_queue, .rounds = 2)
{
	daemon_start_configured(QUEUES);
	expect_noted("slot", post("", "a"), "1");
	expect_noted("slot", post("", "b"), "2");
	expect_noted("slot", post("", "a"), "3");
	expect_noted("slot", post("-q other", "a"), "1");
	gate_open("b");
	run("vixctl wait 2");
	for (int crashes = 0; crashes < 2 * _i; crashes++) {
		daemon_kill();
		daemon_start_again();
	}
	expect_noted("slot", post("", "a"), "2");
	expect_noted("slot", post("", "a"), "4");
	finish();
}

TEST(quick_commands_never_share_a_slot_number)
{
	daemon_start("--slots 3");
	run("seq 300 | vixctl map --shell 'test $VIX_SLOT -le 3 && mkdir $VIX_SLOT && "
	    "rmdir $VIX_SLOT && : {}'");
}

/* ---- Restarts and reloads ---- */

/* No item is free, until the job that waits at that gate ends. */
static void expect_next_gets_item_of_gate_a(const char *item)
{
	const int id = post("--need gpu", "c");

	expect_reason(id, "queued", "none free");
	gate_open("a");
	expect_noted("gpu", id, item);
}

TEST(after_a_crash_a_running_job_keeps_its_items_whatever_the_configuration_says)
{
	daemon_start_configured(QUEUES GPUS("0 1"));
	post("--need gpu", "b");
	expect_noted("gpu", post("--need gpu", "a"), "1");
	gate_open("b");
	run("vixctl wait 1");
	daemon_kill();
	daemon_start_configured(QUEUES);
	reconfigure(QUEUES GPUS("1 2"));
	expect_noted("gpu", post("--need gpu", "c"), "2");
	expect_next_gets_item_of_gate_a("1");
	finish();
}

TEST(after_a_crash_the_item_of_a_submitted_command_is_free_only_once_that_has_gone)
{
	daemon_start_configured(QUEUES GPUS("0") "[daemon]\nkill-grace = 1h\n");

	struct process *client =
		process_start("exec vixctl submit --need gpu --shell 'trap \"\" TERM; hold a'");

	await_arrival("a", 1);
	daemon_kill();
	daemon_start_again();

	const int id = post("--need gpu", "b");

	run("vixctl submit -- true");
	expect_reason(id, "queued", "commands that the last vixd left may hold resources");
	gate_open("a");
	expect_noted("gpu", id, "0");
	process_finish(client);
	finish();
}

TEST(an_item_is_withheld_for_as_long_as_a_lost_command_survives)
{
	daemon_start_configured(QUEUES GPUS("0 1"));
	post("--need gpu", "a");
	await_arrival("a", 1);
	daemon_kill();
	run("rm -r state/keepers");
	daemon_start_again();
	await_state(1, "interrupted");
	expect_noted("gpu", post("--need gpu", "b"), "1");
	expect_next_gets_item_of_gate_a("0");
	finish();
}

TEST(an_edit_changes_what_a_job_asks_for)
{
	daemon_start_configured(QUEUES GPUS("0 1"));
	post("--need gpu", "a");
	post("--need gpu=2 --slots 2", "b");
	run("vixctl queue narrow --slots 1");
	expect_refusal(125, "at most 2", "vixctl edit 2 --need gpu=3");
	expect_refusal(125, "has only 4", "vixctl edit 2 --slots 5");
	expect_refusal(125, "has only 1", "vixctl edit 2 --queue narrow");
	run("vixctl edit 2 --need gpu --memory 100M");
	expect_noted("gpu", 2, "1");
	run("vixctl edit %d --unset need", post("--need gpu", "b"));
	expect_noted("gpu", 3, "");
	finish();
}

TEST(a_job_whose_resource_has_shrunk_or_gone_waits_and_holds_up_no_other)
{
	daemon_start_configured(QUEUES GPUS("0 1"));
	run("vixctl pause");
	post("--need gpu=2", "a");
	reconfigure(QUEUES GPUS("0"));
	run("vixctl resume; vixctl submit --need gpu -- true");
	expect_reason(1, "waiting", "needs 2 of gpu, but one job can have at most 1");
	daemon_stop();
	daemon_start_configured(QUEUES);
	expect_reason(1, "waiting", "needs gpu, which is no longer configured");
	reconfigure(QUEUES GPUS("4 5"));
	expect_noted("gpu", 1, "4,5");
	finish();
}

TEST(a_job_that_is_wider_than_its_queue_has_become_waits)
{
	daemon_start_configured(QUEUES);
	run("vixctl pause; vixctl post --slots 3 -- true; vixctl queue default --slots 2");
	run("vixctl resume; vixctl submit -- true");
	expect_reason(1, "waiting", "needs 3 slots, but the queue default has only 2");
	run("vixctl queue default --slots 3; vixctl wait 1");
}

/* ---- Lending ---- */

static const char *const nested[] = {
	"--need gpu=2 -- vixctl submit --need gpu=2 -- true",
	"--need gpu -- vixctl submit -q other --need gpu=2 -- true",
	"--need gpu=2 -- vixctl submit -- vixctl submit -q other --need gpu -- true",
	"--slots 4 --need gpu=2 -- vixctl submit -- vixctl submit --slots 4 --need gpu -- true",
	"--need licence=3 --memory 1G -- vixctl submit --need licence=2 --memory 1G -- true",
	"--slots 2 -- vixctl submit --slots 4 -- true",
	"--need gpu=2 --shell 'vixctl post -q other --need gpu -- true; vixctl wait --idle'",
};

TEST(a_job_that_waits_for_others_lends_them_all_that_it_holds)
{
	daemon_start_configured(QUEUES GPUS("0 1") LICENCES(3));
	for (size_t i = 0; i < ARRAY_LENGTH(nested); i++)
		run("vixctl submit %s", nested[i]);
	expect_contains(run("vixctl queue | tr -s ' '"), "gpu 2 2 0 1");
}

TEST(a_wide_lender_serves_several_jobs_at_once_and_no_stranger)
{
	daemon_start_configured(QUEUES GPUS("0 1"));
	run("vixctl post --slots 4 --need gpu=2 --shell 'hold c; "
	    "seq 2 | vixctl map --need gpu -- sh -c \"echo \\$GPU >>lent; hold a\"'");
	post("--need gpu -q other", "b");
	gate_open("c");
	await_arrival("a", 2);
	expect_output("0 1", "echo $(sort lent)");
	expect_reason(2, "queued", "none free");
	finish();
}

TEST(two_jobs_that_each_wait_for_what_the_other_holds_do_not_deadlock, .rounds = 2)
{
	static const char line[] = "vixctl post %s --shell 'hold a; vixctl submit %s -- true'";

	daemon_start_configured(QUEUES GPUS("0 1") LICENCES(1));
	run(line, _i ? "--need gpu" : "--need gpu=2", _i ? "--need gpu=2" : "--need licence");
	run(line, _i ? "--need gpu" : "--need licence", _i ? "--need gpu=2" : "--need gpu");
	await_arrival("a", 2);
	gate_open("a");
	run("vixctl wait 1 2");
}

TEST(a_claim_that_waits_for_a_lender_does_not_hold_up_what_that_waits_for, .rounds = 2)
{
	daemon_start_configured(QUEUES GPUS("0") LICENCES(1));
	run("vixctl post --need gpu --shell 'hold a; vixctl submit %s -- true'",
	    _i ? "--slots 2" : "-q other --need licence");
	await_arrival("a", 1);
	run("vixctl post %s -- true", _i ? "--slots 4" : "--need gpu --need licence");
	gate_open("a");
	run("vixctl wait 1 2");
}

/* ---- Workers ---- */

#define MODEL "[worker model]\ncommand = bash model\nneed = gpu\n"

/* A worker that runs its payload as a line of bash, and answers with its items. */
static void write_model(void)
{
	file_write("model", text("export PATH='%s' HOME='%s'\n"
				 "echo ready >&3\n"
				 "while read -r -u 3 _ size _; do\n"
				 "	read -r -u 3 -N $size line\n"
				 "	eval \"$line\"\n"
				 "	printf 'ok %%d\\n%%s' ${#GPU} \"$GPU\" >&3\n"
				 "done\n",
				 getenv("PATH"), getenv("HOME")));
}

TEST(each_process_of_a_worker_holds_its_items_and_a_reload_replaces_it_without_spare_ones)
{
	write_model();
	daemon_start_configured(QUEUES GPUS("0") MODEL);
	expect_output("0", "vixctl submit --call model");
	expect_reason(post("--need gpu", "a"), "waiting", "but workers");
	run("vixctl cancel 2; vixctl reload model");
	expect_output("0", "vixctl submit --call model");

	const int id = post("--need gpu", "a");

	reconfigure(QUEUES GPUS("0"));
	expect_noted("gpu", id, "0");
	finish();
}

TEST(a_worker_waits_for_the_job_that_has_its_item_unless_that_job_waits_for_it)
{
	write_model();
	daemon_start_configured(QUEUES GPUS("0") MODEL "idle-timeout = 100ms\n");
	run("vixctl post --need gpu --shell 'hold a; vixctl submit --call model >lent'");
	await_arrival("a", 1);
	run("vixctl handle --call model");
	expect_reason(2, "queued", "waits for resources that jobs still have");
	gate_open("a");
	run("vixctl wait 1 2; vixctl submit --need gpu -- true");
	expect_output("0", "cat lent");
}

TEST(a_call_that_waits_for_its_worker_does_not_hold_up_what_that_worker_waits_for)
{
	write_model();
	daemon_start_configured(QUEUES LICENCES(1) "[worker model]\ncommand = bash model\n");
	run("vixctl handle --call model 'hold a; vixctl submit --need licence -- true'");
	await_arrival("a", 1);
	run("vixctl handle --need licence --call model");
	expect_reason(post("--need licence", "a"), "queued", "job 2 comes first");
	gate_open("a");
	await_state(2, "completed");
	finish();
}

static const char *const wanted_by_lender[] = {"--need licence", "--need gpu", "--need gpu=2"};

TEST(a_worker_that_waits_for_an_item_does_not_hold_up_what_its_holder_waits_for,
     .rounds = ARRAY_LENGTH(wanted_by_lender))
{
	write_model();
	daemon_start_configured(QUEUES LICENCES(1) GPUS(
		"0 1") "[worker model]\ncommand = bash model\nneed = gpu=2\nidle-timeout = 1h\n");
	run("vixctl post --need gpu --shell 'hold a; vixctl submit %s -- true'",
	    wanted_by_lender[_i]);
	await_arrival("a", 1);
	run("vixctl handle --need licence --call model");
	expect_reason(2, "queued", "waits for resources that jobs still have");
	expect_reason(post("--need gpu", "b"), "queued", "none free");
	gate_open("a");
	await_state(2, "completed");
	await_state(3, "waiting");
	run("vixctl cancel 3");
}

TEST(nothing_is_set_aside_for_a_call_whose_worker_cannot_start)
{
	daemon_start_configured(QUEUES LICENCES(1) "[worker broken]\ncommand = false\n");
	post("", "a");
	run("vixctl handle -q default --slots 4 --need licence --call broken");
	await_state(run_number("vixctl handle --need licence -- true"), "completed");
	run("vixctl cancel 2");
	finish();
}

TEST(after_a_crash_a_call_keeps_the_items_of_its_worker)
{
	write_model();
	daemon_start_configured(QUEUES GPUS("0 1") MODEL);
	run("vixctl handle --call model 'hold a'");
	await_arrival("a", 1);
	daemon_kill();
	daemon_start_configured(QUEUES GPUS("0 1") MODEL "idle-timeout = 1h\n");
	expect_noted("gpu", post("--need gpu", "b"), "1");
	finish();
}
