/*
 * The daemon's log, on standard error unless a file is chosen. Each message becomes one line, with
 * control characters and stray bytes escaped, so it may hold whatever a user sent. A long message
 * is cut. Any thread may log, and errno is left as it was.
 */
#ifndef LOG_LOG_H
#define LOG_LOG_H

#include <stdint.h>

#include "base/problem.h"

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO,
	LOG_LEVEL_DEBUG,
};

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_debug(const char *format, ...) PRINTF_LIKE(1);

/* The least severe level that is written; at first LOG_LEVEL_INFO. */
void log_set_level(enum log_level level);
bool log_level_parse(const char *text, enum log_level *level, struct problem *problem);

/*
 * Makes a file standard error, so that it also gets what plugins and libc print. A file that has
 * reached `limit` bytes is renamed to PATH.old, and a new one begun.
 */
bool log_to_file(const char *path, uint64_t limit, struct problem *problem);

#endif
