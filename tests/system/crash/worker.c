/* worker NUMBER: the command that follows that entry of the ledger. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/system/crash/ledger.h"

int main(int argc, char **argv)
{
	const char *id = getenv("VIX_JOB_ID");

	if (argc != 2 || !id)
		return EXIT_FAILURE;

	const long number = strtol(argv[1], NULL, 10);
	struct ledger_entry *ledger = ledger_map();
	struct ledger_entry *entry = &ledger[number];

	ledger_begin(ledger, number);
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
