#include "client/vixctl/selection.h"

#include <inttypes.h>

#include "client/vixctl/output.h"
#include "client/vixctl/reply.h"

struct selection selection;

#define TARGET(member) (&selection.options.member)

const struct verb_option selection_options[] = {
	{"state", 's', &value_states, TARGET(states), "select jobs in these: running,failed..."},
	{"queue", 'q', &value_queue, TARGET(queue), "select jobs in this queue"},
	{"label", 'l', &value_nonempty_text, TARGET(label),
	 "with this label; a final * is any ending"},
	{"key", 'k', &value_nonempty_text, TARGET(key), "with this key"},
	{"since", 0, &value_past_time, TARGET(since), "ended, or else given, since 09:00, 2h..."},
	{"before", 0, &value_past_time, TARGET(before), "ended, or else given, before then"},
	{0},
};

bool selection_has_options(void)
{
	const struct vixc_filter *options = &selection.options;

	return options->states || options->queue || options->label || options->key ||
	       options->since || options->before;
}

bool selection_is_empty(void)
{
	return selection.ids.count == 0 && !selection_has_options();
}

struct vixc_filter *selection_filter(void)
{
	selection.options.ids = selection.ids.ids;
	selection.options.id_count = selection.ids.count;
	return &selection.options;
}

int selection_list(struct vixc_client *client, bool brief,
		   int (*take)(void *context, const struct vixc_page *page), void *context)
{
	struct vixc_filter filter = *selection_filter();
	int code;

	filter.brief = brief;
	do {
		SCOPED_REPLY *reply = ask(vixc_list(client, &filter));

		if (reply->error.code != VIXC_OK)
			return report_error(reply);
		code = take(context, reply->page);
		filter.cursor = reply->page->cursor;
	} while (code == 0 && filter.cursor != 0 && !ferror(stdout));
	return code;
}

int selection_refuse_empty(const char *verb)
{
	return fail("say which jobs to %s: give ids, or select with --queue, --label and the like",
		    verb);
}

int selection_refuse_unmatched(const char *kind)
{
	return fail("no %s matches; 'vixctl list' takes the same selection", kind);
}

/* A million jobs take longer than `ask` would wait. */
int selection_report(struct vixc_future *future, const char *kind)
{
	if (!selection_has_options())
		return report_tally(future, false);

	SCOPED_REPLY *reply = vixc_await(future, VIXC_FOREVER);
	const struct vixc_tally *tally = reply->tally;

	if (tally && tally->count + tally->unchanged + tally->refusal_count == 0)
		return selection_refuse_unmatched(kind);
	return report_changes(reply, true);
}
