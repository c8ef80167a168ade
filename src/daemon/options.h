/* The command line. */
#ifndef DAEMON_OPTIONS_H
#define DAEMON_OPTIONS_H

#include "daemon/config.h"

enum action {
	ACTION_SERVE,
	ACTION_CHECK_CONFIG,
	ACTION_HELP,
	ACTION_VERSION,
};

struct options {
	enum action action;
	bool background;
	struct config_source source;
};

/* Fills in zeroed options, which borrow from argv and need options_clear even after a failure. */
bool options_parse(struct options *options, int argc, char **argv, struct problem *problem);
void options_clear(struct options *options);

void options_print_help(void);

#endif
