/* Any bytes as a configuration file give either settings within their bounds or a message. */
#include "daemon/config.h"

#include <string.h>

#include "base/cleanup.h"
#include "daemon/config_file.h"
#include "proto/limits.h"
#include "tests/fuzz/target.h"

#define PATH "/etc/vixd.conf"

static bool is_sound(const struct job_settings *jobs)
{
	for (size_t i = 0; i < jobs->queue_count; i++) {
		const struct queue_settings *queue = &jobs->queues[i];

		if (!queue->name[0] || queue->slots > MAX_SLOTS ||
		    (queue->launcher && !queue->launcher[0][0]))
			return false;
	}
	return jobs->slots > 0 && jobs->slots <= MAX_SLOTS && jobs->queue_count <= MAX_QUEUES &&
	       jobs->drain_timeout >= 0 && jobs->kill_grace >= 0 &&
	       jobs->drain_then >= VIX__POLICY__POLICY_DETACH;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(config_clear) struct config config = {0};
	struct problem problem = {0};

	if (!config_set_defaults(&config, &problem))
		abort();

	bool accepted = config_file_parse(&config, PATH, data, size, &problem);

	if (accepted ? !is_sound(&config.jobs) : !strstr(problem.text, PATH ":"))
		abort();
	return 0;
}
