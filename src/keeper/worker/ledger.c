#include "keeper/worker/ledger.h"

#include <stdlib.h>
#include <string.h>

#include "base/macros.h"

/* One allocation, which begins with the outcome. */
struct copy {
	Keeper__Outcome outcome;
	Vix__Attempt result;
	uint8_t bytes[];
};

void ledger_init(struct ledger *ledger, uint64_t worker_id)
{
	keeper__hosting__init(&ledger->names);
	keeper__outcomes__init(&ledger->ended);
	ledger->names.worker_id = worker_id;
	ledger->names.ids = ledger->ids;
	ledger->names.attempts = ledger->attempts;
	ledger->ended.outcomes = ledger->outcomes;
}

static void set_count(struct ledger *ledger, size_t count)
{
	ledger->names.n_ids = ledger->names.n_attempts = count;
}

bool ledger_open(struct ledger *ledger, uint64_t id, uint32_t attempt)
{
	const size_t count = ledger->names.n_ids;

	if (count == MAX_HELD_CALLS)
		return false;
	ledger->ids[count] = id;
	ledger->attempts[count] = attempt;
	set_count(ledger, count + 1);
	return true;
}

void ledger_cancel(struct ledger *ledger)
{
	set_count(ledger, ledger->ended.n_outcomes);
}

bool ledger_close(struct ledger *ledger, const Keeper__Outcome *outcome)
{
	const Vix__Attempt *result = outcome->result;
	struct copy *copy = malloc(sizeof(*copy) + outcome->returned.len + result->error.len +
				   result->note.len + result->progress.len);

	if (!copy)
		return false;
	copy->outcome = *outcome;
	copy->outcome.result = &copy->result;
	copy->result = *result;

	ProtobufCBinaryData *const fields[] = {&copy->outcome.returned, &copy->result.error,
					       &copy->result.note, &copy->result.progress};
	uint8_t *end = copy->bytes;

	for (size_t i = 0; i < ARRAY_LENGTH(fields); i++) {
		if (fields[i]->len > 0)
			fields[i]->data = memcpy(end, fields[i]->data, fields[i]->len);
		end += fields[i]->len;
	}
	ledger->outcomes[ledger->ended.n_outcomes++] = &copy->outcome;
	return true;
}

void ledger_release(struct ledger *ledger, uint64_t id, uint32_t attempt)
{
	size_t index = 0;

	while (index < ledger->ended.n_outcomes &&
	       (ledger->ids[index] != id || ledger->attempts[index] != attempt))
		index++;
	if (index == ledger->ended.n_outcomes)
		return;
	free(ledger->outcomes[index]);
	ledger->ended.n_outcomes--;
	set_count(ledger, ledger->names.n_ids - 1);
	for (; index < ledger->names.n_ids; index++) {
		ledger->ids[index] = ledger->ids[index + 1];
		ledger->attempts[index] = ledger->attempts[index + 1];
		ledger->outcomes[index] = ledger->outcomes[index + 1];
	}
}
