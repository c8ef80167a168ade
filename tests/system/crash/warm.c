/* The worker that follows the ledger. A payload is an entry's number with a NUL, and its result. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/system/crash/ledger.h"

enum {
	DESCRIPTOR = 3
};

static bool follow(struct ledger_entry *ledger, long number, unsigned long id)
{
	struct ledger_entry *entry = &ledger[number];

	ledger_begin(ledger, number);
	entry->id = id;
	if (entry->script.kills_keeper) {
		kill(getppid(), SIGKILL);
		pause();
	}
	if (id % 2)
		dprintf(STDOUT_FILENO, FIRST_LINE);

	const bool success = ledger_end(entry);

	if (id % 2)
		dprintf(STDOUT_FILENO, LAST_LINE);
	return success;
}

int main(void)
{
	struct ledger_entry *ledger = ledger_map();
	FILE *jobs = fdopen(DESCRIPTOR, "r");
	char line[128];
	char payload[16];

	dprintf(DESCRIPTOR, "ready\n");
	while (fgets(line, sizeof(line), jobs)) {
		char *rest;
		const size_t size = strtoul(line + sizeof("job"), &rest, 10);

		if (size > sizeof(payload) || fread(payload, 1, size, jobs) != size)
			return EXIT_FAILURE;

		const bool success =
			follow(ledger, strtol(payload, NULL, 10), strtoul(rest, NULL, 10));

		dprintf(DESCRIPTOR, "%s %zu\n%s", success ? "ok" : "fail", size - 1, payload);
	}
	return EXIT_SUCCESS;
}
