/*
 * The text of --shell. A row's fields reach the shell as arguments, never as part of the text: that
 * begins by copying them to variables, which hold in functions and after `shift` too, and each
 * placeholder becomes a reference to one, quoted to suit its place.
 */
#ifndef VIXCTL_MAP_SCRIPT_H
#define VIXCTL_MAP_SCRIPT_H

#include "client/vixctl/map/template.h"

struct script {
	char *text;
	enum shell_context *contexts;
	struct template template;
};

/* Release it after a failure too. */
bool script_parse(struct script *script, const char *text, size_t columns, struct problem *problem);
void script_release(struct script *script);

/* Prints the arguments that follow "sh -c", each ended by NUL. */
bool script_print(const struct script *script, const struct row *row, FILE *stream,
		  struct problem *problem);

#endif
