/*
 * A recursive descent by POSIX's rules for recognising tokens. Each scan_ function starts after
 * what opens its construct, and returns after what closes it or at the end of the text.
 *
 * Of the grammar it knows only `case`, whose patterns end with a ')' that closes nothing.
 */
#include "base/shell_scanner.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"

#define BLANKS " \t"
#define WORD_ENDS BLANKS "\n;&|<>()"
#define CONTINUATION "\\\n"

struct scanner {
	const char *text;
	enum shell_context *contexts;
	size_t at;
	unsigned depth;
	bool too_deep;
	bool exhausted;
};

struct here_document {
	char *delimiter;
	bool quoted;
	bool strips_tabs;
};

/* The state of one list of commands. */
struct commands {
	bool at_command;  /* a word here may be a reserved one */
	bool has_program; /* the command so far has a word that names one */
	bool at_target;	  /* of a redirection */
	size_t open_cases;
	struct here_document *documents; /* whose bodies begin after the next newline */
	size_t document_count;
};

static bool scan_expansion(struct scanner *scanner, enum shell_context context, bool quoted);
static bool scan_commands(struct scanner *scanner, bool in_parentheses);

static const char *rest(const struct scanner *scanner)
{
	return scanner->text + scanner->at;
}

/* Once the text is too deep, or memory has run out, it seems to have ended. */
static char peek(const struct scanner *scanner)
{
	return (char)(scanner->too_deep || scanner->exhausted ? '\0' : *rest(scanner));
}

static bool looking_at(const struct scanner *scanner, const char *start)
{
	return strncmp(rest(scanner), start, strlen(start)) == 0;
}

static void take(struct scanner *scanner, size_t count, enum shell_context context)
{
	for (; count > 0 && *rest(scanner); count--)
		scanner->contexts[scanner->at++] = context;
}

static bool take_if(struct scanner *scanner, const char *start, enum shell_context context)
{
	if (!looking_at(scanner, start))
		return false;
	take(scanner, strlen(start), context);
	return true;
}

static void scan_single_quotes(struct scanner *scanner)
{
	take(scanner, strcspn(rest(scanner), "'") + 1, SHELL_SINGLE_QUOTES);
}

static void scan_double_quotes(struct scanner *scanner)
{
	while (peek(scanner) && !take_if(scanner, "\"", SHELL_DOUBLE_QUOTES))
		if (!scan_expansion(scanner, SHELL_DOUBLE_QUOTES, true))
			take(scanner, 1, SHELL_DOUBLE_QUOTES);
}

/* One byte of a word, or all that it opens. Within double quotes, a single quote opens nothing. */
static void scan_word_part(struct scanner *scanner, enum shell_context context, bool quoted)
{
	if (take_if(scanner, "\"", context))
		scan_double_quotes(scanner);
	else if (!quoted && take_if(scanner, "'", context))
		scan_single_quotes(scanner);
	else if (!scan_expansion(scanner, context, quoted))
		take(scanner, 1, context);
}

/* Double quotes around ${name#pattern} and ${name%pattern} do not quote the pattern. */
static void scan_parameter(struct scanner *scanner, bool quoted)
{
	take(scanner, peek(scanner) != '}', SHELL_PARAMETER);
	take(scanner, strcspn(rest(scanner), "#%:-=?+}\"'`$\\"), SHELL_PARAMETER);
	if (peek(scanner) == '#' || peek(scanner) == '%')
		quoted = false;
	while (peek(scanner) && !take_if(scanner, "}", SHELL_PARAMETER))
		scan_word_part(scanner, SHELL_PARAMETER, quoted);
}

static void scan_arithmetic(struct scanner *scanner)
{
	for (size_t open = strlen("(("); open > 0 && peek(scanner);) {
		open += peek(scanner) == '(';
		open -= peek(scanner) == ')';
		if (!scan_expansion(scanner, SHELL_ARITHMETIC, true))
			take(scanner, 1, SHELL_ARITHMETIC);
	}
}

/* Whether this is a backslash that the shell removes before it reads a backquoted command. */
static bool is_removed(const char *text, bool quoted)
{
	return text[0] == '\\' && text[1] && strchr(quoted ? "$`\\\"" : "$`\\", text[1]);
}

static void scan_backquotes(struct scanner *scanner, bool quoted)
{
	const char *end = rest(scanner);
	size_t size = 0;

	for (; *end && *end != '`'; size++)
		end += 1 + is_removed(end, quoted);

	char *command = calloc(size + 1, 1);
	enum shell_context *contexts = calloc(size + 1, sizeof(*contexts));
	struct scanner inner = {command,	contexts,	   0,
				scanner->depth, scanner->too_deep, scanner->exhausted};
	const char *next = rest(scanner);

	if (!command || !contexts) {
		scanner->exhausted = true;
		goto release;
	}
	for (size_t index = 0; index < size; index++) {
		next += is_removed(next, quoted);
		command[index] = *next++;
	}
	scan_commands(&inner, false);
	for (size_t index = 0; index < size; index++)
		take(scanner, 1 + (size_t)is_removed(rest(scanner), quoted), contexts[index]);
	take(scanner, 1, SHELL_CODE);
	scanner->too_deep = inner.too_deep;
	scanner->exhausted = inner.exhausted;
release:
	free(command);
	free(contexts);
}

/* Scans what a backslash, a backquote or a dollar sign opens here. False if nothing opens. */
static bool scan_expansion(struct scanner *scanner, enum shell_context context, bool quoted)
{
	const size_t start = scanner->at;

	scanner->too_deep |= scanner->depth++ > SHELL_DEEPEST_NESTING;
	if (peek(scanner) == '\\')
		take(scanner, 2, SHELL_ESCAPED);
	else if (take_if(scanner, "`", context))
		scan_backquotes(scanner, quoted);
	else if (take_if(scanner, "$((", context))
		scan_arithmetic(scanner);
	else if (take_if(scanner, "$(", context))
		scan_commands(scanner, true);
	else if (take_if(scanner, "${", context))
		scan_parameter(scanner, quoted);
	else
		take_if(scanner, "$$", context);
	scanner->depth--;
	return scanner->at > start;
}

/* The word after <<, of which the shell removes the quotes and expands nothing. */
static struct here_document scan_delimiter(struct scanner *scanner)
{
	struct here_document document = {.strips_tabs = take_if(scanner, "-", SHELL_CODE)};
	size_t size;
	FILE *delimiter = open_memstream(&document.delimiter, &size);

	if (!delimiter)
		return document;
	take(scanner, strspn(rest(scanner), BLANKS), SHELL_CODE);
	for (char quote = '\0', letter;
	     (letter = peek(scanner)) && (quote || !strchr(WORD_ENDS, letter));) {
		bool toggles = quote ? letter == quote : letter == '"' || letter == '\'';
		bool escapes =
			quote ? quote == '"' && is_removed(rest(scanner), true) : letter == '\\';

		document.quoted |= toggles || escapes;
		take(scanner, escapes, SHELL_HERE_DELIMITER);
		if (toggles)
			quote = (char)(quote ? '\0' : letter);
		else
			fputc(peek(scanner), delimiter);
		take(scanner, 1, SHELL_HERE_DELIMITER);
	}
	if (ferror(delimiter) | fclose(delimiter))
		free(TAKE(document.delimiter));
	return document;
}

static bool take_last_line(struct scanner *scanner, const struct here_document *document)
{
	size_t indent = document->strips_tabs ? strspn(rest(scanner), "\t") : 0;
	const char *line = rest(scanner) + indent;
	size_t size = strcspn(line, "\n");

	if (strncmp(line, document->delimiter, size) != 0 || document->delimiter[size])
		return false;
	take(scanner, indent + size + 1, SHELL_HERE_DELIMITER);
	return true;
}

static void scan_expanded_line(struct scanner *scanner)
{
	while (peek(scanner) && !take_if(scanner, "\n", SHELL_HERE_DOCUMENT))
		if (!scan_expansion(scanner, SHELL_HERE_DOCUMENT, true))
			take(scanner, 1, SHELL_HERE_DOCUMENT);
}

static void scan_here_document(struct scanner *scanner, const struct here_document *document)
{
	while (peek(scanner) && !take_last_line(scanner, document))
		if (document->quoted)
			take(scanner, strcspn(rest(scanner), "\n") + 1, SHELL_QUOTED_HERE_DOCUMENT);
		else
			scan_expanded_line(scanner);
}

static bool expect_document(struct commands *commands, struct here_document document)
{
	struct here_document *documents =
		document.delimiter ? reallocarray(commands->documents, commands->document_count + 1,
						  sizeof(document))
				   : NULL;

	if (!documents) {
		free(document.delimiter);
		return false;
	}
	commands->documents = documents;
	commands->documents[commands->document_count++] = document;
	return true;
}

static void drop_documents(struct commands *commands)
{
	while (commands->document_count > 0)
		free(commands->documents[--commands->document_count].delimiter);
	free(TAKE(commands->documents));
}

static bool is_word(const char *word, size_t size, const char *known)
{
	return size == strlen(known) && memcmp(word, known, size) == 0;
}

static bool precedes_command(const char *word, size_t size)
{
	static const char *const reserved[] = {"!",  "{",    "do",    "elif", "else",
					       "if", "then", "until", "while"};

	for (size_t index = 0; index < ARRAY_LENGTH(reserved); index++)
		if (is_word(word, size, reserved[index]))
			return true;
	return false;
}

static bool is_assignment(const char *word)
{
	const char *end = word;

	while (isalnum((unsigned char)*end) || *end == '_')
		end++;
	return end > word && *end == '=';
}

/* What follows the word can be read too. */
static bool names_program(const char *word, size_t size)
{
	const bool is_descriptor =
		strspn(word, "0123456789") == size && (word[size] == '<' || word[size] == '>');

	return !is_descriptor && !is_assignment(word) && !precedes_command(word, size) &&
	       !is_word(word, size, "}") && !is_word(word, size, "fi") &&
	       !is_word(word, size, "done") && !is_word(word, size, "esac");
}

static void scan_word(struct scanner *scanner, struct commands *commands)
{
	const char *word = rest(scanner);

	while (peek(scanner) && !strchr(WORD_ENDS, peek(scanner)))
		scan_word_part(scanner, SHELL_CODE, false);

	size_t size = (size_t)(rest(scanner) - word);

	commands->has_program |= !commands->at_target && names_program(word, size);
	commands->at_target = false;
	if (!commands->at_command)
		return;
	commands->open_cases += is_word(word, size, "case");
	commands->open_cases -= is_word(word, size, "esac") && commands->open_cases > 0;
	commands->at_command = precedes_command(word, size);
}

static void scan_operator(struct scanner *scanner, struct commands *commands)
{
	const char first = peek(scanner);

	commands->at_command = first != '<' && first != '>';
	commands->has_program &= !commands->at_command;
	commands->at_target = !commands->at_command;
	if (take_if(scanner, "<<<", SHELL_CODE)) /* bash's here-string, which has no body */
		return;
	if (take_if(scanner, ">&", SHELL_CODE) || take_if(scanner, "<&", SHELL_CODE) ||
	    take_if(scanner, ">|", SHELL_CODE))
		return;
	if (take_if(scanner, "<<", SHELL_CODE)) {
		commands->at_target = false;
		if (!expect_document(commands, scan_delimiter(scanner)))
			scanner->exhausted = true;
		return;
	}
	take(scanner, 1, SHELL_CODE);
	if (first != '\n')
		return;
	for (size_t index = 0; index < commands->document_count; index++)
		scan_here_document(scanner, &commands->documents[index]);
	drop_documents(commands);
}

static void scan_token(struct scanner *scanner, struct commands *commands)
{
	if (strchr(BLANKS, peek(scanner)))
		take(scanner, 1, SHELL_CODE);
	else if (looking_at(scanner, CONTINUATION))
		take(scanner, strlen(CONTINUATION), SHELL_ESCAPED);
	else if (peek(scanner) == '#')
		take(scanner, strcspn(rest(scanner), "\n"), SHELL_COMMENT);
	else if (strchr(WORD_ENDS, peek(scanner)))
		scan_operator(scanner, commands);
	else
		scan_word(scanner, commands);
}

/*
 * Every '(' within a `case` has its ')' there too, so parentheses are counted only outside.
 * Returns whether one more word would be an argument.
 */
static bool scan_commands(struct scanner *scanner, bool in_parentheses)
{
	CLEANUP(drop_documents) struct commands commands = {.at_command = true};

	for (size_t open = 1; peek(scanner) && open > 0; scan_token(scanner, &commands))
		if (in_parentheses && commands.open_cases == 0) {
			open += peek(scanner) == '(';
			open -= peek(scanner) == ')';
		}
	return commands.has_program && !commands.at_target;
}

enum shell_context *shell_scan(const char *text, struct problem *problem)
{
	CLEANUP(free_scoped)
	enum shell_context *contexts = calloc(strlen(text) + 1, sizeof(*contexts));
	struct scanner scanner = {.text = text, .contexts = contexts, .exhausted = !contexts};

	scan_commands(&scanner, false);
	if (!scanner.too_deep && !scanner.exhausted)
		return TAKE(contexts);
	if (scanner.exhausted)
		problem_no_memory(problem);
	else
		problem_set(problem,
			    "the shell text is nested more than %d deep; put it in a script",
			    SHELL_DEEPEST_NESTING);
	return NULL;
}

bool shell_takes_argument(const char *text)
{
	const size_t size = strlen(text);
	enum shell_context *contexts = calloc(size + 1, sizeof(*contexts));
	struct scanner scanner = {.text = text, .contexts = contexts, .exhausted = !contexts};
	const bool takes_one = scan_commands(&scanner, false) && !scanner.exhausted;

	free(contexts);
	return takes_one && text[size - 1] != '\\';
}
