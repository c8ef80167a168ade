/* An error for a client. Each function returns false, so that a check can return what it does. */
#ifndef JOBS_REQUESTS_REFUSAL_H
#define JOBS_REQUESTS_REFUSAL_H

#include <stdarg.h>

#include "store/store.h"

#define ERROR_CODE(name) VIX__ERROR_CODE__ERROR_CODE_##name

/* The error points into it, so it stays where it was filled in. */
struct refusal {
	Vix__Error error;
	char text[1024];
};

/* The text comes out as one printable line, whatever the arguments hold. */
bool refusal_set(struct refusal *refusal, Vix__ErrorCode code, const char *format, ...)
	PRINTF_LIKE(3);
bool refusal_set_list(struct refusal *refusal, Vix__ErrorCode code, const char *format,
		      va_list arguments);

#define refusal_invalid(refusal, ...) \
	refusal_set(refusal, ERROR_CODE(INVALID_ARGUMENT), __VA_ARGS__)

/* "job ID TEXT". */
bool refusal_about(struct refusal *refusal, Vix__ErrorCode code, uint64_t id, const char *text);

bool refusal_no_memory(struct refusal *refusal);

/* For a problem that is either a limit or a lack of memory. */
bool refusal_limit(struct refusal *refusal, const struct problem *problem);

bool refusal_storage(struct refusal *refusal, const struct store_failure *failure);

#endif
