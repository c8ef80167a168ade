/* The keys of [resource NAME]. */
#ifndef DAEMON_RESOURCE_KEYS_H
#define DAEMON_RESOURCE_KEYS_H

#include "daemon/keys.h"

extern const struct key resource_keys[]; /* fields of struct resource_settings */

/* For a worker's key `need`, whose field is a struct worker_needs. */
bool resource_keys_parse_need(const struct assignment *assignment, struct problem *problem);

/* What can be told only once the whole file has been read. */
bool resource_keys_check(const struct job_settings *settings, struct problem *problem);

#endif
