#include <errno.h>
#include <vix/error.h>

#include "tests/runner.h"

TEST(every_error_value_has_a_text)
{
	ck_assert_str_eq(vix_error_text(VIX_OK), "success");
	ck_assert_str_eq(vix_error_text(VIX_ERROR_QUEUE_FULL), "the queue is full");
	ck_assert_str_eq(vix_error_text(vix_error_from_errno(EPIPE)), "Broken pipe");
	ck_assert_str_eq(vix_error_text(1000), "unknown error");
	ck_assert_str_eq(vix_error_text(VIX_ERROR_LOWEST_SYSTEM), "unknown error");
}
