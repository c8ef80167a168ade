#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "tests/runner.h"

typedef void print_function(FILE *stream, const void *data, size_t size);

static char *printed(print_function *print, const char *data, size_t size)
{
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	print(stream, data, size);
	ck_assert_int_eq(fclose(stream), 0);
	ck_assert(text_is_printable(text, length));
	return text;
}

static void assert_prints(print_function *print, const char *data, const char *expected)
{
	CLEANUP(free_scoped) char *text = printed(print, data, strlen(data));

	ck_assert_str_eq(text, expected);
}

TEST(printable_text_in_any_script_is_left_as_it_is)
{
	const char *text = "naïve 日本語 🙂 \\ 'x'";

	ck_assert(text_is_printable(text, strlen(text)));
	assert_prints(text_print_escaped, text, text);
}

TEST(control_characters_are_escaped)
{
	CLEANUP(free_scoped) char *with_nul = printed(text_print_escaped, "a\0b", 3);

	ck_assert_str_eq(with_nul, "a\\x00b");
	assert_prints(text_print_escaped, "a\n\t\r", "a\\n\\t\\r");
	assert_prints(text_print_escaped, "\033[2J\177", "\\x1b[2J\\x7f");
	assert_prints(text_print_escaped, "\xc2\x9b", "\\xc2\\x9b");
	assert_prints(text_print_escaped, "\xe2\x80\xae\xe2\x80\xac",
		      "\\xe2\\x80\\xae\\xe2\\x80\\xac");
	assert_prints(text_print_escaped, "\xe2\x80\xa8", "\\xe2\\x80\\xa8");
}

TEST(stray_overlong_surrogate_and_cut_off_sequences_are_escaped)
{
	assert_prints(text_print_escaped, "\xff!", "\\xff!");
	assert_prints(text_print_escaped, "\xc0\xaf", "\\xc0\\xaf");
	assert_prints(text_print_escaped, "\xed\xa0\x80", "\\xed\\xa0\\x80");
	assert_prints(text_print_escaped, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
	assert_prints(text_print_escaped, "\xe6\x97", "\\xe6\\x97");
	ck_assert(!text_is_printable("é", 1));
}

TEST(a_word_gets_the_plainest_quotes_that_will_do)
{
	assert_prints(text_print_quoted, "--out=a/b.txt", "--out=a/b.txt");
	assert_prints(text_print_quoted, "", "''");
	assert_prints(text_print_quoted, "a $b\\", "'a $b\\'");
	assert_prints(text_print_quoted, "it's\n", "$'it\\'s\\n'");
}

/* No word holds a NUL, as no argument can. */
static void write_random_word(FILE *stream, uint64_t *seed)
{
	static const char *const pieces[] = {
		"'", "\\",    "\"", "$", "`", " ", "\n", "!",  "*",    "?",    "~",
		"#", "{a,b}", "=",  ":", "f", "0", "é",	 "日", "\001", "\177",
	};

	for (uint64_t left = test_random(seed, 7); left > 0; left--) {
		if (test_random(seed, 4))
			fputs(pieces[test_random(seed, ARRAY_LENGTH(pieces))], stream);
		else
			fputc(1 + (int)test_random(seed, 255), stream);
	}
}

/* The script prints each word and a NUL. */
static void write_script(FILE *script, FILE *expected, uint64_t seed)
{
	fputs("printf '%s\\0'", script);
	for (int i = 0; i < 2000; i++) {
		char word[64] = "";
		FILE *stream = fmemopen(word, sizeof(word), "w");

		write_random_word(stream, &seed);
		fclose(stream);

		CLEANUP(free_scoped) char *quoted = printed(text_print_quoted, word, strlen(word));

		fprintf(script, " %s", quoted);
		fwrite(word, 1, strlen(word) + 1, expected);
	}
	fflush(script);
	rewind(expected);
}

TEST(bash_reads_quoted_words_back_as_the_same_bytes, .rounds = 2)
{
	CLEANUP(fclose_scoped) FILE *script = fdopen(memfd_create("script", 0), "w");
	CLEANUP(fclose_scoped) FILE *expected = tmpfile();
	char command[64];

	write_script(script, expected, test_seed());
	snprintf(command, sizeof(command), "LC_ALL=%s bash /dev/fd/%d", _i ? "C.UTF-8" : "C",
		 fileno(script));

	FILE *bash = popen(command, "r");
	int byte;

	while ((byte = fgetc(expected)) == fgetc(bash) && byte != EOF)
		continue;
	ck_assert_msg(byte == EOF && feof(bash), "the bytes differ at %ld", ftell(expected));
	ck_assert_int_eq(pclose(bash), 0);
}
