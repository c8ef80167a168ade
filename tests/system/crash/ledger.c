#include "tests/system/crash/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"

struct ledger_entry *ledger_map(void)
{
	const size_t size = LEDGER_CAPACITY * sizeof(struct ledger_entry);
	CLEANUP(close_scoped) int file = open(LEDGER_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	void *ledger = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	if (ledger == MAP_FAILED || ftruncate(file, (off_t)size) < 0)
		abort();
	return ledger;
}

void ledger_prepare(struct ledger_entry *entry, struct script script)
{
	pthread_mutexattr_t attributes;

	entry->script = script;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&entry->running, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

void ledger_begin(struct ledger_entry *ledger, long number)
{
	struct ledger_entry *entry = &ledger[number];
	const int error = pthread_mutex_trylock(&entry->running);

	entry->starts++;
	if (error == EOWNERDEAD)
		pthread_mutex_consistent(&entry->running);
	else if (error)
		entry->overlapped = true;
	if (entry->script.needs && ledger[entry->script.needs].successes == 0)
		entry->premature = true;
	if (entry->script.follows)
		ledger[entry->script.follows].followed = true;
	if (entry->followed)
		entry->overtaken = true;
}

bool ledger_end(struct ledger_entry *entry)
{
	const bool success = entry->failures >= entry->script.failures;

	if (entry->script.microseconds)
		usleep((useconds_t)entry->script.microseconds);
	if (entry->followed)
		entry->overtaken = true;
	++*(success ? &entry->successes : &entry->failures);
	pthread_mutex_unlock(&entry->running);
	return success;
}
