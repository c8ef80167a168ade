/* Each line is a heading, a pair of key and value, a comment, or blank. keys.c has the tables. */
#include "daemon/config_file.h"

#include <string.h>

#include "base/cleanup.h"
#include "daemon/path.h"
#include "daemon/resource_keys.h"
#include "daemon/section.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
	MAX_FILE_SIZE = 1 << 20,
};

/* A bit for each key of a section. */
typedef uint64_t key_mask;

struct reader {
	struct config *config;
	const char *directory;
	key_mask (*given)[MAX_SECTIONS]; /* by kind and index, since a heading may come again */

	const struct section *section; /* the kind of the current one; NULL before the first */
	size_t index;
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

static const char *section_argument(const struct section *section)
{
	return section_is_named(section) ? " NAME" : "";
}

static bool refuse_heading(const char *heading, struct problem *problem)
{
	char known[200] = "";

	for (size_t i = 0, used = 0; i < section_count && used < sizeof(known); i++)
		used += (size_t)snprintf(known + used, sizeof(known) - used, "%s[%s%s]",
					 i ? " or " : "", sections[i].name,
					 section_argument(&sections[i]));
	return problem_set(problem, "unknown section [%.80s]; write %s", heading, known);
}

static bool read_heading(struct reader *reader, char *heading, struct problem *problem)
{
	CLEANUP(words_clear) struct words words = {0};
	char *end = strchr(heading, ']');

	if (!end || *without_comment(end + 1))
		return problem_set(problem,
				   "a heading must end with ']' and have its line to itself");
	*end = '\0';
	if (!words_split(&words, heading, problem))
		return false;
	for (const struct section *section = sections; section < sections + section_count;
	     section++) {
		if (words.count == (section_is_named(section) ? 2 : 1) &&
		    strcasecmp(words.list[0], section->name) == 0) {
			reader->section = section;
			return section_open(section, reader->config, words.list[1], &reader->index,
					    problem);
		}
	}
	return refuse_heading(heading, problem);
}

static bool refuse_key(const struct section *section, const char *name, struct problem *problem)
{
	const char *nearest = section ? key_nearest(section->keys, name) : NULL;

	for (size_t i = 0; i < section_count; i++)
		if (key_find(sections[i].keys, name))
			return problem_set(problem, "'%s' belongs under [%s%s]", name,
					   sections[i].name, section_argument(&sections[i]));
	problem_set(problem, "unknown key '%.80s'", name);
	return nearest ? problem_advise(problem, "did you mean '%s'?", nearest)
		       : problem_advise(problem, "see vixd.conf(5)");
}

/* The value without its quotes or its comment. It lies in the text or in `quoted`. */
static const char *plain_value(char *text, struct words *quoted, struct problem *problem)
{
	if (text[0] != '"' && text[0] != '\'')
		return without_comment(text);
	if (!words_split(quoted, text, problem))
		return NULL;
	if (quoted->count == 1)
		return quoted->list[0];
	problem_set(problem, "text follows the quotes; quote all of it");
	return NULL;
}

/* The key is NULL in a section that takes any. */
static bool set_value(const struct reader *reader, const struct key *key, const char *name,
		      char *text, struct problem *problem)
{
	CLEANUP(words_clear) struct words quoted = {0};
	const char *value = key && key->is_words ? text : plain_value(text, &quoted, problem);
	void *fields = section_fields(reader->section, reader->config, reader->index);

	if (!value)
		return false;
	if (strstr(value, NO_BREAK_SPACE))
		return problem_set(problem, "the value holds a no-break space; type a plain one");
	return key ? key_set(key, fields, value, reader->directory, problem)
		   : reader->section->add(fields, name, value, problem);
}

static bool read_pair(const struct reader *reader, char *line, struct problem *problem)
{
	const struct section *section = reader->section;
	const char *name = trim(strsep(&line, "=:"));

	if (!line || !name[0])
		return problem_set(
			problem,
			"this is neither 'key = value' nor a heading; begin a comment with '#'");

	if (section && section->add)
		return set_value(reader, NULL, name, trim(line), problem) ||
		       problem_prefix(problem, "%.80s", name);

	const struct key *key = section ? key_find(section->keys, name) : NULL;

	if (!key)
		return refuse_key(section, name, problem);

	key_mask *given = &reader->given[section - sections][reader->index];
	const key_mask bit = (key_mask)1 << (key - section->keys);

	if ((*given & bit) && !key->repeats)
		return problem_set(problem, "'%s' is set twice; keep one", key->name);
	*given |= bit;
	return set_value(reader, key, name, trim(line), problem) ||
	       problem_prefix(problem, "%s", key->name);
}

static bool read_line(struct reader *reader, char *line, struct problem *problem)
{
	if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		line += strlen(BYTE_ORDER_MARK);
	line = trim(line);
	if (strchr(line, '\r'))
		return problem_set(problem, "a carriage return is in the middle of the line; "
					    "end lines with LF or CRLF");
	if (!line[0] || strchr(COMMENT_MARKS, line[0]))
		return true;
	return line[0] == '[' ? read_heading(reader, line + 1, problem)
			      : read_pair(reader, line, problem);
}

static bool read_lines(struct reader *reader, const char *path, char *text, struct problem *problem)
{
	for (int number = 1; text; number++)
		if (!read_line(reader, strsep(&text, "\n"), problem))
			return problem_prefix(problem, "%s:%d", path, number);
	return resource_keys_check(&reader->config->jobs, problem) ||
	       problem_prefix(problem, "%s", path);
}

bool config_file_parse(struct config *config, const char *path, const void *contents, size_t size,
		       struct problem *problem)
{
	if (memchr(contents, '\0', size))
		return problem_set(problem, "%s:1: this is UTF-16 or not text; save it as UTF-8",
				   path);

	char *text = strndup(contents, size);
	CLEANUP(free_scoped) char *directory = path_parent(path, problem);
	struct reader reader = {config, directory,
				.given = calloc(section_count, sizeof(*reader.given))};
	const bool understood = text && directory && reader.given
					? read_lines(&reader, path, text, problem)
					: problem_no_memory(problem);

	free(reader.given);
	free(text);
	return understood;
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
