#include <string.h>
#include <vix/error.h>

#include "base/macros.h"

#define ERROR_TEXT(name, text) [VIX_ERROR_##name] = (text),
static const char *const texts[] = {[VIX_OK] = "success", VIX_ERROR_LIST(ERROR_TEXT)};

const char *vix_error_text(enum vix_error error)
{
	const char *text = NULL;

	if (error < 0)
		text = strerrordesc_np(-error);
	else if ((size_t)error < ARRAY_LENGTH(texts))
		text = texts[error];
	return text ? text : "unknown error";
}
