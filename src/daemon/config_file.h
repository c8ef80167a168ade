/* The configuration file. A problem names the file and the line. */
#ifndef DAEMON_CONFIG_FILE_H
#define DAEMON_CONFIG_FILE_H

#include "daemon/config.h"

/* These add to a configuration that has its defaults. The path is absolute. */
bool config_file_read(struct config *config, const char *path, struct problem *problem);
bool config_file_parse(struct config *config, const char *path, const void *contents, size_t size,
		       struct problem *problem);

#endif
