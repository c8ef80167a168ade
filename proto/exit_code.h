/* The one number that tells a script how a job ended. vixctl(1) lists them. */
#ifndef PROTO_EXIT_CODE_H
#define PROTO_EXIT_CODE_H

#include "proto/vix.pb-c.h"

enum {
	EXIT_CALL_FAILED = 1,
	EXIT_SKIPPED = 121,
	EXIT_INTERRUPTED = 122,
	EXIT_CANCELLED = 123,
	EXIT_TIMED_OUT = 124,
	EXIT_SIGNAL = 128,
};

/* `code` and `signal` are those of the last attempt, and not positive if it had none. */
static inline int exit_code_of(Vix__State state, int code, int signal)
{
	switch (state) {
	case VIX__STATE__STATE_FAILED:
		if (signal > 0)
			return EXIT_SIGNAL + signal;
		return code > 0 ? code : EXIT_CALL_FAILED;
	case VIX__STATE__STATE_TIMED_OUT:
		return EXIT_TIMED_OUT;
	case VIX__STATE__STATE_CANCELLED:
		return EXIT_CANCELLED;
	case VIX__STATE__STATE_SKIPPED:
		return EXIT_SKIPPED;
	case VIX__STATE__STATE_INTERRUPTED:
		return EXIT_INTERRUPTED;
	default:
		return 0;
	}
}

static inline int exit_code_of_attempt(Vix__State state, const Vix__Attempt *attempt)
{
	return exit_code_of(
		state,
		attempt->ending_case == VIX__ATTEMPT__ENDING_EXIT_CODE ? (int)attempt->exit_code
								       : 0,
		attempt->ending_case == VIX__ATTEMPT__ENDING_SIGNAL ? (int)attempt->signal : 0);
}

#endif
