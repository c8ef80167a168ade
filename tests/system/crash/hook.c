/* hook failure|finish: notes in the ledger that it was fired. A job's label is its entry. */
#include <stdlib.h>
#include <string.h>

#include "tests/system/crash/ledger.h"

static const char *variable(const char *name)
{
	return getenv(name) ?: "";
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return EXIT_FAILURE;

	struct ledger_entry *entry = &ledger_map()[strtol(variable("VIX_ENDED_LABEL"), NULL, 10)];
	struct firings *firings =
		strcmp(argv[1], "failure") == 0 ? &entry->on_failure : &entry->on_finish;
	const uint64_t bit = attempt_bit(strtoul(variable("VIX_ENDED_ATTEMPT"), NULL, 10));

	if (atomic_fetch_or(&firings->attempts, bit) & bit)
		firings->doubled = true;
	firings->count++;
	firings->completions += strcmp(variable("VIX_ENDED_STATE"), "completed") == 0;
	firings->cancellations += strcmp(variable("VIX_ENDED_STATE"), "cancelled") == 0;
	return EXIT_SUCCESS;
}
