#include "log/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

#define CUT_MARK "..."

enum {
	MESSAGE_SIZE = 2048,
	LINE_SIZE = 4 * MESSAGE_SIZE + 128, /* every byte escaped, and the prefix */
};

enum style {
	STYLE_UNKNOWN,
	STYLE_PLAIN,
	STYLE_TERMINAL,
	STYLE_JOURNAL,
};

static const struct {
	const char *name;
	int priority;
	const char *colour;
} levels[] = {
	[LOG_LEVEL_ERROR] = {"error", LOG_ERR, "1;31"},
	[LOG_LEVEL_WARNING] = {"warning", LOG_WARNING, "1;33"},
	[LOG_LEVEL_INFO] = {"info", LOG_INFO, ""},
	[LOG_LEVEL_DEBUG] = {"debug", LOG_DEBUG, "2"},
};

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;

static struct {
	pthread_mutex_t lock;
	enum style style;
	uint64_t limit; /* 0 unless the log has a file of its own */
	char path[PATH_MAX];
} sink = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The variable is inherited, so it counts only if it names this very descriptor. */
static bool is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat status;
	char identity[48];

	if (!stream || fstat(STDERR_FILENO, &status) < 0)
		return false;
	snprintf(identity, sizeof(identity), "%ju:%ju", (uintmax_t)status.st_dev,
		 (uintmax_t)status.st_ino);
	return strcmp(stream, identity) == 0;
}

static enum style choose_style(void)
{
	const char *no_colour = getenv("NO_COLOR");

	if (is_journal())
		return STYLE_JOURNAL;
	return isatty(STDERR_FILENO) && !(no_colour && *no_colour) ? STYLE_TERMINAL : STYLE_PLAIN;
}

static void print_time(FILE *line)
{
	int64_t now = clock_wall();
	struct tm local = {0};
	char text[32];

	localtime_r(&(time_t){clock_timespec(now).tv_sec}, &local);
	strftime(text, sizeof(text), "%F %T", &local);
	fprintf(line, "%s.%03d ", text, (int)(now % SECOND / MILLISECOND));
}

static void print_prefix(FILE *line, enum log_level level)
{
	if (sink.style == STYLE_JOURNAL) {
		fprintf(line, "<%d>", levels[level].priority);
		return;
	}
	print_time(line);
	if (level == LOG_LEVEL_INFO)
		return;
	if (sink.style == STYLE_TERMINAL)
		fprintf(line, "\033[%sm%s:\033[m ", levels[level].colour, levels[level].name);
	else
		fprintf(line, "%s: ", levels[level].name);
}

static bool redirect(const char *path)
{
	CLEANUP(close_scoped)
	int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0600);

	return file >= 0 && dup2(file, STDERR_FILENO) >= 0;
}

/* If no new file can be begun, the old one is emptied: the bound holds either way. */
static bool make_room(void)
{
	char old[PATH_MAX + sizeof(".old")];
	struct stat status;

	if (!sink.limit || fstat(STDERR_FILENO, &status) < 0 ||
	    (uint64_t)status.st_size < sink.limit)
		return true;
	snprintf(old, sizeof(old), "%s.old", sink.path);
	rename(sink.path, old);
	return redirect(sink.path) || ftruncate(STDERR_FILENO, 0) == 0;
}

static void write_line(enum log_level level, const char *message, bool cut)
{
	char text[LINE_SIZE];
	CLEANUP(fclose_scoped) FILE *line = fmemopen(text, sizeof(text), "w");

	if (!line || !make_room())
		return;
	if (sink.style == STYLE_UNKNOWN)
		sink.style = choose_style();
	print_prefix(line, level);
	text_print_escaped(line, message, strlen(message));
	fputs(cut ? CUT_MARK "\n" : "\n", line);
	if (fflush(line) == 0)
		io_write_all(STDERR_FILENO, text, (size_t)ftell(line));
}

static void log_list(enum log_level level, const char *format, va_list arguments)
{
	if (level > atomic_load_explicit(&threshold, memory_order_relaxed))
		return;

	int saved = errno;
	char message[MESSAGE_SIZE] = "";
	int length = vsnprintf(message, sizeof(message), format, arguments);

	pthread_mutex_lock(&sink.lock);
	write_line(level, message, length >= MESSAGE_SIZE);
	pthread_mutex_unlock(&sink.lock);
	errno = saved;
}

#define DEFINE_LOG_FUNCTION(name, level)            \
	void name(const char *format, ...)          \
	{                                           \
		va_list arguments;                  \
                                                    \
		va_start(arguments, format);        \
		log_list(level, format, arguments); \
		va_end(arguments);                  \
	}

DEFINE_LOG_FUNCTION(log_error, LOG_LEVEL_ERROR)
DEFINE_LOG_FUNCTION(log_warning, LOG_LEVEL_WARNING)
DEFINE_LOG_FUNCTION(log_info, LOG_LEVEL_INFO)
DEFINE_LOG_FUNCTION(log_debug, LOG_LEVEL_DEBUG)

void log_set_level(enum log_level level)
{
	threshold = level;
}

bool log_level_parse(const char *text, enum log_level *level, struct problem *problem)
{
	for (enum log_level each = LOG_LEVEL_ERROR; each <= LOG_LEVEL_DEBUG; each++) {
		if (strcasecmp(text, levels[each].name) == 0) {
			*level = each;
			return true;
		}
	}
	return problem_set(problem, "'%s' is not a level; use error, warning, info or debug", text);
}

bool log_to_file(const char *path, uint64_t limit, struct problem *problem)
{
	pthread_mutex_lock(&sink.lock);

	bool opened = redirect(path) || problem_system(problem, "cannot open the log %s", path);

	if (opened) {
		snprintf(sink.path, sizeof(sink.path), "%s", path);
		sink.limit = limit;
		sink.style = STYLE_PLAIN;
	}
	pthread_mutex_unlock(&sink.lock);
	return opened;
}
