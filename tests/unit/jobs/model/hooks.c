/* Each ending fires each of its hooks once, and nothing else fires any. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/arena.h"
#include "proto/bytes.h"
#include "proto/names.h"
#include "tests/unit/jobs/model/model.h"

struct value {
	char text[32];
};

static struct value value_of(const Vix__Command *command, const char *name)
{
	struct value value = {""};
	const size_t size = strlen(name);

	for (size_t i = 0; i < command->n_variables; i++) {
		const ProtobufCBinaryData variable = command->variables[i];

		if (variable.len > size && memcmp(variable.data, name, size) == 0)
			snprintf(value.text, sizeof(value.text), "%.*s",
				 BYTES_FORMAT(bytes_of(variable.data + size, variable.len - size)));
	}
	return value;
}

static Vix__State final_state_named(const char *name)
{
	for (Vix__State state = STATE(COMPLETED); state <= STATE(INTERRUPTED); state++)
		if (strcmp(enum_name(&vix__state__descriptor, (int)state).text, name) == 0)
			return state;
	return STATE(UNSPECIFIED);
}

static bool is_bad(Vix__State state)
{
	return state == STATE(FAILED) || state == STATE(INTERRUPTED);
}

struct ending *ending_of(struct fact *fact, uint64_t attempt)
{
	REQUIRE(fact, attempt < MOST_ATTEMPTS);
	return &fact->endings[attempt];
}

void note_hook(uint64_t id, ProtobufCBinaryData description)
{
	SCRATCH(arena);
	const Vix__Command *command =
		vix__job__unpack(&arena.allocator, description.len, description.data)->command;
	struct fact *fact = &world.facts[(uint8_t)value_of(command, "VIX_ENDED_LABEL=").text[0]];
	struct ending *ending =
		ending_of(fact, strtoul(value_of(command, "VIX_ENDED_ATTEMPT=").text, NULL, 10));
	const Vix__State state = final_state_named(value_of(command, "VIX_ENDED_STATE=").text);
	const bool on_failure = bytes_equal(command->arguments[2], bytes_of_text(FAILURE_HOOK));
	uint64_t *fired = on_failure ? &ending->failure_hook : &ending->finish_hook;

	REQUIRE(fact, world.hooks && ending != fact->endings);
	REQUIRE(fact, !fact->id || fact->id == strtoul(value_of(command, "VIX_ENDED_ID=").text,
						       NULL, 10));
	REQUIRE(fact, !*fired || *fired == id);
	REQUIRE(fact, state && (!ending->state || ending->state == state));
	REQUIRE(fact, !on_failure || is_bad(state));
	*fired = id;
	ending->state = state;
}

static void check_ending(const struct fact *fact, const struct ending *ending)
{
	/* A crash leaves no trace of a repeatable call's attempt, so the one before it is the last.
	 */
	REQUIRE(fact, !ending->ruled_out || !ending->state ||
			      (uses_pool(fact) && fact->may_be_interrupted));
	REQUIRE(fact, !(ending->certain || ending->state) || ending->finish_hook);
	REQUIRE(fact, !is_bad(ending->state) || ending->failure_hook);
}

/* Hooks end as they begin, so by now all have begun, unless a stop keeps them. */
void check_hooks_at_rest(struct fact *fact)
{
	if (!world.hooks || world.stopping)
		return;

	struct ending *last = ending_of(fact, fact->attempts_at_rest);

	if (state_is_final(fact->at_rest) && fact->attempts_at_rest > 0) {
		last->certain = true;
		REQUIRE(fact, fact->period || fact->revived || last->state == fact->at_rest);
	}
	if (fact->period && !fact->running && !fact->may_repeat && !has_retry_left(fact) &&
	    fact->attempt > 0)
		ending_of(fact, fact->attempt)->certain = true;
	REQUIRE(fact, !fact->running || !ending_of(fact, fact->attempt)->state);
	for (size_t i = 1; i <= MAX(fact->attempt, fact->attempts_at_rest); i++)
		check_ending(fact, &fact->endings[i]);
}
