#include "base/text.h"

#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* These would let a label reorder the rest of its line. */
static bool changes_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/* The length of the printable character at the start of the bytes, or 0. */
static size_t printable_length(const char *text, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	wchar_t character;

	if (!(*text & 0x80))
		return *text >= ' ' && *text != 0x7f;
	pthread_once(&once, load_utf8);

	locale_t previous = uselocale(utf8);
	size_t length = mbrtowc(&character, text, size, &(mbstate_t){0});
	bool printable =
		length <= size && iswprint((wint_t)character) && !changes_direction(character);

	uselocale(previous);
	return printable ? length : 0;
}

bool text_is_printable(const void *data, size_t size)
{
	for (size_t at = 0, length; at < size; at += length) {
		length = printable_length((const char *)data + at, size - at);
		if (length == 0)
			return false;
	}
	return true;
}

static void print_byte(FILE *stream, unsigned char byte)
{
	if (byte == '\n')
		fputs("\\n", stream);
	else if (byte == '\t')
		fputs("\\t", stream);
	else if (byte == '\r')
		fputs("\\r", stream);
	else
		fprintf(stream, "\\x%02x", byte);
}

/* The characters in `special` get a backslash too. */
static void print_escaped(FILE *stream, const char *text, size_t size, const char *special)
{
	for (size_t at = 0, length; at < size; at += length ? length : 1) {
		length = printable_length(text + at, size - at);
		if (length == 0) {
			print_byte(stream, (unsigned char)text[at]);
			continue;
		}
		if (strchr(special, text[at]))
			fputc('\\', stream);
		fwrite(text + at, 1, length, stream);
	}
}

void text_print_escaped(FILE *stream, const void *data, size_t size)
{
	print_escaped(stream, data, size, "");
}

static bool needs_quotes(const char *text, size_t size)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789_-+=/.,:@%";

	for (size_t at = 0; at < size; at++)
		if (!memchr(plain, text[at], sizeof(plain) - 1))
			return true;
	return size == 0;
}

void text_print_quoted(FILE *stream, const void *data, size_t size)
{
	if (!needs_quotes(data, size)) {
		fwrite(data, 1, size, stream);
		return;
	}

	bool literal = size == 0 || (text_is_printable(data, size) && !memchr(data, '\'', size));

	fputs(literal ? "'" : "$'", stream);
	print_escaped(stream, data, size, literal ? "" : "'\\");
	fputc('\'', stream);
}
