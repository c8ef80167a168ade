/* `reload`, from the moment at which the configuration has been applied. */
#ifndef JOBS_REQUESTS_RELOAD_H
#define JOBS_REQUESTS_RELOAD_H

#include "jobs/requests/ticket.h"

LIST_HEAD(reloads, reload);

/*
 * Renews the worker that the request names, and answers once every renewal is over. The keys, which
 * need a restart, are a list of static texts that ends with NULL; it is copied.
 */
void reload_await(struct ticket *ticket, const Vix__Reload *request, const char *const *keys);

/* As each turn ends. */
void reloads_check(struct service *service);

#endif
