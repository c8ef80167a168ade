#ifndef VIXCTL_WORKERS_H
#define VIXCTL_WORKERS_H

#include <vix/client.h>

/* An empty line, a table, and why any of them cannot start. Nothing if there are none. */
void workers_print(const struct vixc_worker *workers, size_t count);

#endif
