/*
 * inih finds the keys, but left to itself it would misread some files in silence: it joins an
 * indented line to the one before, cuts long lines and section names, sees a comment inside quotes,
 * and never reports an empty section. So it is fed one trimmed line at a time, headings are taken
 * on the way in, and a value comes from the whole line.
 */
#include "daemon/config_file.h"

#include <ini.h>
#include <string.h>

#include "base/cleanup.h"
#include "daemon/keys.h"
#include "daemon/path.h"
#include "proto/limits.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
	MAX_FILE_SIZE = 1 << 20,
};

struct reader {
	struct config *config;
	const char *directory;
	char *rest; /* of the file */
	char *line;
	int number;

	const struct key *keys; /* of the current section; NULL before the first */
	void *target;
	uint32_t *given; /* a bit for each key that the section has had */
	uint32_t daemon_given;
	uint32_t queue_given[MAX_QUEUES];

	bool failed;
	struct problem *problem;
};

static char *trim(char *text)
{
	size_t end = strlen(text);

	while (end > 0 && strchr(BLANKS "\r", text[end - 1]))
		end--;
	text[end] = '\0';
	return text + strspn(text, BLANKS);
}

/* A comment mark counts at the start and after a blank. */
static char *without_comment(char *text)
{
	for (char *mark = text; (mark = strpbrk(mark, COMMENT_MARKS)); mark++) {
		if (mark == text || strchr(BLANKS, mark[-1])) {
			*mark = '\0';
			break;
		}
	}
	return trim(text);
}

static bool add_queue(struct job_settings *jobs, const char *name, struct problem *problem)
{
	if (!queue_name_check(name, strlen(name), problem))
		return false;
	if (jobs->queue_count == MAX_QUEUES)
		return problem_set(problem, "there are more than %d queues", MAX_QUEUES);

	struct queue_settings *queues =
		reallocarray(jobs->queues, jobs->queue_count + 1, sizeof(*queues));

	if (!queues)
		return problem_no_memory(problem);
	jobs->queues = queues;

	struct queue_settings *queue = &queues[jobs->queue_count++];

	*queue = (struct queue_settings){.name = strdup(name), .slots = -1};
	return queue->name || problem_no_memory(problem);
}

static bool enter_queue(struct reader *reader, const char *name)
{
	struct job_settings *jobs = &reader->config->jobs;
	size_t index = 0;

	while (index < jobs->queue_count && strcmp(jobs->queues[index].name, name) != 0)
		index++;
	if (index == jobs->queue_count && !add_queue(jobs, name, reader->problem))
		return false;
	reader->keys = queue_keys;
	reader->target = &jobs->queues[index];
	reader->given = &reader->queue_given[index];
	return true;
}

static bool enter_section(struct reader *reader)
{
	CLEANUP(words_clear) struct words words = {0};
	char *heading = reader->line + 1;
	char *end = strchr(heading, ']');

	if (!end || *without_comment(end + 1))
		return problem_set(reader->problem,
				   "a heading must end with ']' and have its line to itself");
	*end = '\0';
	if (!words_split(&words, heading, reader->problem))
		return false;
	if (words.count == 2 && strcasecmp(words.list[0], "queue") == 0)
		return enter_queue(reader, words.list[1]);
	if (words.count != 1 || strcasecmp(words.list[0], "daemon") != 0)
		return problem_set(reader->problem,
				   "unknown section [%.80s]; write [daemon] or [queue NAME]",
				   heading);
	reader->keys = daemon_keys;
	reader->target = reader->config;
	reader->given = &reader->daemon_given;
	return true;
}

static bool refuse_key(const struct reader *reader, const char *name)
{
	const char *nearest = reader->keys ? key_nearest(reader->keys, name) : NULL;

	if (reader->keys != daemon_keys && key_find(daemon_keys, name))
		return problem_set(reader->problem, "'%s' belongs under [daemon]", name);
	if (reader->keys != queue_keys && key_find(queue_keys, name))
		return problem_set(reader->problem, "'%s' belongs under [queue NAME]", name);
	problem_set(reader->problem, "unknown key '%s'", name);
	return nearest ? problem_advise(reader->problem, "did you mean '%s'?", nearest)
		       : problem_advise(reader->problem, "see vixd.conf(5)");
}

static bool set_value(const struct reader *reader, const struct key *key, char *text)
{
	CLEANUP(words_clear) struct words quoted = {0};

	if (!key->is_words && (text[0] == '"' || text[0] == '\'')) {
		if (!words_split(&quoted, text, reader->problem))
			return false;
		if (quoted.count != 1)
			return problem_set(reader->problem,
					   "text follows the quotes; quote all of it");
		text = quoted.list[0];
	} else if (!key->is_words) {
		text = without_comment(text);
	}
	if (strstr(text, NO_BREAK_SPACE))
		return problem_set(reader->problem,
				   "the value holds a no-break space; type a plain one");
	return key_set(key, reader->target, text, reader->directory, reader->problem);
}

static bool take_pair(const struct reader *reader, const char *name)
{
	const struct key *key = reader->keys ? key_find(reader->keys, name) : NULL;

	if (!key)
		return refuse_key(reader, name);

	uint32_t bit = UINT32_C(1) << (key - reader->keys);

	if ((*reader->given & bit) && !key->repeats)
		return problem_set(reader->problem, "'%s' is set twice; keep one", key->name);
	*reader->given |= bit;
	return set_value(reader, key, trim(strpbrk(reader->line, "=:") + 1)) ||
	       problem_prefix(reader->problem, "%s", key->name);
}

static int on_pair(void *data, UNUSED const char *section, const char *name,
		   UNUSED const char *value)
{
	struct reader *reader = data;

	reader->failed = !take_pair(reader, name);
	return true;
}

/* Leaves in `line` what inih should see, which may be nothing. */
static bool take_line(struct reader *reader)
{
	char *line = strsep(&reader->rest, "\n");

	reader->number++;
	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	reader->line = trim(line);
	if (strchr(reader->line, '\r'))
		return problem_set(reader->problem,
				   "a carriage return is in the middle of the line; "
				   "end lines with LF or CRLF");
	if (strchr("\f\v", reader->line[0]) && reader->line[0])
		return problem_set(reader->problem, "the line begins with a control character");
	if (reader->line[0] == '[' && !enter_section(reader))
		return false;
	if (strchr("[" COMMENT_MARKS, reader->line[0]))
		reader->line[0] = '\0';
	return true;
}

static char *feed_line(char *buffer, int size, void *data)
{
	struct reader *reader = data;

	if (reader->failed || !reader->rest)
		return NULL;
	reader->failed = !take_line(reader);
	snprintf(buffer, (size_t)size, "%.*s\n", size - 3, reader->line);
	return reader->failed ? NULL : buffer;
}

bool config_file_parse(struct config *config, const char *path, const void *contents, size_t size,
		       struct problem *problem)
{
	if (memchr(contents, '\0', size))
		return problem_set(problem, "%s:1: this is UTF-16 or not text; save it as UTF-8",
				   path);

	char *text = strndup(contents, size);
	CLEANUP(free_scoped) char *directory = path_parent(path, problem);
	struct reader reader = {
		.config = config, .directory = directory, .rest = text, .problem = problem};
	int bad_line =
		text && directory ? ini_parse_stream(feed_line, &reader, on_pair, &reader) : -1;

	free(text);
	if (bad_line < 0)
		return problem_no_memory(problem);
	if (bad_line > 0)
		return problem_set(problem,
				   "%s:%d: this is neither 'key = value' nor a heading; begin a "
				   "comment with '#'",
				   path, bad_line);
	return !reader.failed || problem_prefix(problem, "%s:%d", path, reader.number);
}

/* `contents` has room for a byte more than a file may hold. */
static bool read_whole(const char *path, char *contents, size_t *size, struct problem *problem)
{
	CLEANUP(fclose_scoped) FILE *file = fopen(path, "re");

	*size = file ? fread(contents, 1, MAX_FILE_SIZE + 1, file) : 0;
	if (!file || ferror(file))
		return problem_system(problem, "cannot read the configuration %s", path);
	return *size <= MAX_FILE_SIZE ||
	       problem_set(problem, "%s is over 1 MiB, too large for a configuration", path);
}

bool config_file_read(struct config *config, const char *path, struct problem *problem)
{
	char *contents = malloc(MAX_FILE_SIZE + 1);
	size_t size;

	if (!contents)
		return problem_no_memory(problem);

	bool understood = read_whole(path, contents, &size, problem) &&
			  config_file_parse(config, path, contents, size, problem);

	free(contents);
	return understood;
}
