#include "client/vixctl/id_word.h"

#include <inttypes.h>

void id_word_begin(struct id_word *word)
{
	*word = (struct id_word){0};
	string_begin(&word->builder);
}

static void write_run(const struct id_word *word, const char *separator)
{
	if (word->first == 0)
		return;
	fprintf(word->builder.stream, "%" PRIu64, word->first);
	if (word->last > word->first)
		fprintf(word->builder.stream, "-%" PRIu64, word->last);
	fputs(separator, word->builder.stream);
}

void id_word_add(struct id_word *word, uint64_t id)
{
	if (word->first == 0 || id != word->last + 1) {
		write_run(word, ",");
		word->first = id;
	}
	word->last = id;
}

char *id_word_end(struct id_word *word)
{
	write_run(word, "");
	return string_end(&word->builder);
}

char *id_word_of(const uint64_t *ids, size_t count)
{
	struct id_word word;

	id_word_begin(&word);
	for (size_t index = 0; index < count; index++)
		id_word_add(&word, ids[index]);
	return id_word_end(&word);
}
