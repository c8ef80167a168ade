#include "handlers/builtin/builtin.h"

#include <ctype.h>
#include <string.h>

#include "base/macros.h"

char *builtin_argument(struct vix_call *call)
{
	char *text = vix_call_text(call);

	for (size_t end = text ? strlen(text) : 0; end && isspace((unsigned char)text[end - 1]);)
		text[--end] = '\0';
	return text;
}

struct builtin_wait *builtin_wait_new(struct vix_call *call)
{
	struct builtin_wait *wait = vix_call_allocate(call, sizeof(*wait));

	if (wait)
		wait->call = call;
	return wait;
}

void builtin_finish(struct vix_op *op, enum vix_error error)
{
	vix_call_finish(CONTAINER_OF(op, struct builtin_wait, op)->call, error);
}
