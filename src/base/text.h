/* Users' bytes as text that is safe on a terminal, in a log line and in JSON. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Prints valid UTF-8 on one line: control characters and stray bytes become \n, \t, \r or \xNN. */
void text_print_escaped(FILE *stream, const void *data, size_t size);

/* Prints one word of the same kind of text, which bash reads back as the same bytes. */
void text_print_quoted(FILE *stream, const void *data, size_t size);

/* Whether text_print_escaped would leave the bytes as they are. */
bool text_is_printable(const void *data, size_t size);

#endif
