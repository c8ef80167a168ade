#include "jobs/requests/refusal.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "proto/bytes.h"

static void escape(struct refusal *refusal)
{
	const struct refusal raw = *refusal;
	CLEANUP(fclose_scoped) FILE *stream = fmemopen(refusal->text, sizeof(refusal->text), "w");

	if (stream)
		text_print_escaped(stream, raw.text, strlen(raw.text));
}

bool refusal_set_list(struct refusal *refusal, Vix__ErrorCode code, const char *format,
		      va_list arguments)
{
	vsnprintf(refusal->text, sizeof(refusal->text), format, arguments);
	if (!text_is_printable(refusal->text, strlen(refusal->text)))
		escape(refusal);
	vix__error__init(&refusal->error);
	refusal->error.code = code;
	refusal->error.message = bytes_of_text(refusal->text);
	return false;
}

bool refusal_set(struct refusal *refusal, Vix__ErrorCode code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	refusal_set_list(refusal, code, format, arguments);
	va_end(arguments);
	return false;
}

bool refusal_about(struct refusal *refusal, Vix__ErrorCode code, uint64_t id, const char *text)
{
	refusal_set(refusal, code, "job %" PRIu64 " %s", id, text);
	refusal->error.id = id;
	return false;
}

bool refusal_no_memory(struct refusal *refusal)
{
	return refusal_set(refusal, ERROR_CODE(NO_MEMORY),
			   "vixd is out of memory; try again once some jobs have finished");
}

bool refusal_limit(struct refusal *refusal, const struct problem *problem)
{
	if (problem->number == ENOMEM)
		return refusal_no_memory(refusal);
	return refusal_set(refusal, ERROR_CODE(LIMIT), "%s", problem->text);
}

bool refusal_storage(struct refusal *refusal, const struct store_failure *failure)
{
	if (failure->uncertain)
		return refusal_set(refusal, ERROR_CODE(OUTCOME_UNKNOWN),
				   "%s; the request may have reached the disk, so look before you "
				   "repeat it",
				   failure->problem.text);
	if (failure->problem.number == ENOMEM)
		return refusal_no_memory(refusal);
	return refusal_set(refusal, ERROR_CODE(STORAGE), "%s; try again once that is mended",
			   failure->problem.text);
}
