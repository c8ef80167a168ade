#include "keeper/process/reporter.h"

#include <string.h>

#include "proto/bytes.h"

#define BRIEF (10 * MILLISECOND)

void reporter_reset_output(struct reporter *reporter)
{
	reporter->watched = false;
	reporter->visible_output = 0;
}

void reporter_reset(struct reporter *reporter)
{
	reporter_reset_output(reporter);
	reporter->ended = false;
	reporter->process_id = 0;
	reporter->process_id_at = FOREVER;
	reporter->usage_changes = 0;
	reporter->remark[0] = '\0';
}

void reporter_send_hello(struct reporter *reporter)
{
	Keeper__Report report = KEEPER__REPORT__INIT;
	Keeper__Hello hello = KEEPER__HELLO__INIT;

	hello.version = KEEPER_VERSION;
	hello.can_suspend = true;
	if (reporter->execution->phase != EXECUTION_IDLE) {
		hello.id = reporter->execution->record.id;
		hello.attempt = reporter->execution->record.attempt;
		hello.kill_grace = reporter->execution->kill_grace;
		hello.hosting = reporter->execution->record.hosting;
	}
	report.kind_case = KEEPER__REPORT__KIND_HELLO;
	report.hello = &hello;
	link_send(reporter->link, &report);
}

void reporter_send_unstarted(struct reporter *reporter, const struct problem *cause)
{
	Keeper__Report report = KEEPER__REPORT__INIT;

	report.kind_case = KEEPER__REPORT__KIND_UNSTARTED;
	report.unstarted = bytes_of_text(cause->text);
	link_send(reporter->link, &report);
}

void reporter_send_ended(struct reporter *reporter, bool retiring)
{
	Keeper__Report report = KEEPER__REPORT__INIT;
	Keeper__Ended ended = KEEPER__ENDED__INIT;
	Vix__Attempt result = reporter->execution->result;

	reporter->was_brief = result.finished_at - result.started_at < BRIEF;
	ended.result = &result;
	ended.retiring = retiring;
	report.kind_case = KEEPER__REPORT__KIND_ENDED;
	report.ended = &ended;
	link_send(reporter->link, &report);
	reporter->ended = true;
}

static void report_output(struct reporter *reporter)
{
	Keeper__Report report = KEEPER__REPORT__INIT;
	Vix__Empty empty = VIX__EMPTY__INIT;
	uint64_t visible = capture_totals(&reporter->execution->capture).visible;

	if (visible == reporter->visible_output)
		return;
	report.kind_case = KEEPER__REPORT__KIND_OUTPUT;
	report.output = &empty;
	link_send(reporter->link, &report);
	reporter->visible_output = visible;
	reporter->watched = false;
}

/* A remark can change for ever, so it waits for room: the daemon may be stopped. */
static void report_remark(struct reporter *reporter)
{
	Keeper__Report report = KEEPER__REPORT__INIT;

	if (strcmp(reporter->remark, reporter->execution->remark) == 0 ||
	    !link_has_room(reporter->link))
		return;
	memcpy(reporter->remark, reporter->execution->remark, sizeof(reporter->remark));
	report.kind_case = KEEPER__REPORT__KIND_REMARK;
	report.remark = bytes_of_text(reporter->remark);
	link_send(reporter->link, &report);
}

/* Likewise. */
static void report_usage(struct reporter *reporter)
{
	const struct usage *usage = &reporter->execution->usage;
	Keeper__Report report = KEEPER__REPORT__INIT;
	Keeper__Usage message = KEEPER__USAGE__INIT;

	if (reporter->usage_changes == usage->changes || !link_has_room(reporter->link))
		return;
	reporter->usage_changes = usage->changes;
	message.user_time = usage->user_time;
	message.system_time = usage->system_time;
	message.memory = usage->memory;
	message.peak_memory = usage_peak(usage, &reporter->execution->tree);
	report.kind_case = KEEPER__REPORT__KIND_USAGE;
	report.usage = &message;
	link_send(reporter->link, &report);
}

/* Each report wakes the daemon, so one that the end of the job will probably overtake waits. */
static void report_process_id(struct reporter *reporter)
{
	const struct tree *tree = &reporter->execution->tree;
	const pid_t id = tree->leader_reaped ? 0 : tree->leader;
	Keeper__Report report = KEEPER__REPORT__INIT;

	if (id == reporter->process_id)
		reporter->process_id_at = FOREVER;
	else if (reporter->process_id_at == FOREVER)
		reporter->process_id_at = !id || reporter->was_brief ? clock_after(BRIEF) : 0;
	if (clock_monotonic() < reporter->process_id_at)
		return;
	reporter->process_id_at = FOREVER;
	reporter->process_id = id;
	report.kind_case = KEEPER__REPORT__KIND_PROCESS_ID;
	report.process_id = (uint32_t)id;
	link_send(reporter->link, &report);
}

void reporter_send_changes(struct reporter *reporter)
{
	report_remark(reporter);
	report_usage(reporter);
	if (!reporter->execution->record.hosting)
		report_process_id(reporter);
	if (reporter->watched)
		report_output(reporter);
}
