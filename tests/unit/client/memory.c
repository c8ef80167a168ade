/* Allocations that fail. The linker sends this program's own calls through the functions here. */
#include <errno.h>

#include "tests/unit/client/mock.h"

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_realloc(void *old, size_t size) __asm__("__real_realloc");
void *failing_malloc(size_t size) __asm__("__wrap_malloc");
void *failing_realloc(void *old, size_t size) __asm__("__wrap_realloc");

static _Thread_local int countdown; /* the allocation that brings it to zero fails */

static bool fails(void)
{
	if (countdown == 0 || --countdown > 0)
		return false;
	errno = ENOMEM;
	return true;
}

void *failing_malloc(size_t size)
{
	return fails() ? NULL : real_malloc(size);
}

void *failing_realloc(void *old, size_t size)
{
	return fails() ? NULL : real_realloc(old, size);
}

static void note_code(void *code, const struct vixc_reply *reply)
{
	*(enum vixc_code *)code = reply->error.code;
}

TEST(whichever_allocation_fails_the_future_ends_and_says_so, .rounds = 16)
{
	static const char data[3000];
	enum vixc_code code = VIXC_ERROR_REJECTED;

	mock_start_echoing();
	countdown = _i + 1;
	vixc_then(vixc_submit(client, &(struct vixc_job){"echo", {data, sizeof(data)}}), note_code,
		  &code);
	while (vixc_pending(client) > 0)
		vixc_process(client, VIXC_FOREVER);

	bool has_failed = countdown == 0;

	countdown = 0;
	ck_assert_msg(!has_failed || _i < 15, "there are more allocations than rounds");
	if (has_failed)
		ck_assert(code == VIXC_ERROR_NO_MEMORY || code == VIXC_ERROR_OUTCOME_UNKNOWN);
	else
		ck_assert_int_eq(code, VIXC_OK);
}
