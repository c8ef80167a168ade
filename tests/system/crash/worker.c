/* worker NUMBER: the command that follows that entry of the ledger. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "tests/system/crash/ledger.h"

/* Until the process ends. */
static bool lock(const char *kind, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "%s-%s", kind, name);
	return flock(open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600), LOCK_EX | LOCK_NB) == 0;
}

static bool lock_holdings(const struct script *script)
{
	char *items = getenv("GPUS");
	int count = 0;

	for (const char *item; items && *items && (item = strsep(&items, ","));)
		count += lock("gpu", item);
	return count == script->gpus &&
	       (!script->outlives || lock("slot", getenv("VIX_SLOT") ?: ""));
}

int main(int argc, char **argv)
{
	const char *id = getenv("VIX_JOB_ID");

	if (argc != 2 || !id)
		return EXIT_FAILURE;

	const long number = strtol(argv[1], NULL, 10);
	struct ledger_entry *ledger = ledger_map();
	struct ledger_entry *entry = &ledger[number];

	ledger_begin(ledger, number);
	if (!lock_holdings(&entry->script))
		entry->shared = true;
	entry->id = strtoul(id, NULL, 10);
	if (entry->script.kills_keeper && entry->starts == 1) {
		kill(getppid(), SIGKILL);
		pause();
	}
	dprintf(STDOUT_FILENO, FIRST_LINE);

	const bool success = ledger_end(entry);

	dprintf(STDOUT_FILENO, LAST_LINE);
	return success ? EXIT_SUCCESS : FAILURE_CODE;
}
