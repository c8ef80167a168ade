/* One run of `map`, from its first job to its summary. */
#ifndef VIXCTL_MAP_SESSION_H
#define VIXCTL_MAP_SESSION_H

#include "client/vixctl/map/pattern.h"
#include "client/vixctl/map/resume.h"

struct session_settings {
	bool no_wait, no_output, unordered, tag, fail_fast;
	bool reads_terminal;
};

/* What the jobs are made from. */
struct session_source {
	const struct vixc_job *model; /* that the pattern was made of */
	struct rows *rows;
	struct pattern *pattern;
	struct resume *resume; /* or NULL */
};

/* Once in a process. Returns the exit code, having said why where that is due. */
int session_run(struct vixc_client *client, const struct session_settings *settings,
		const struct session_source *source);

#endif
