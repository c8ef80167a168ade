/* Jobs as a table, one row each. */
#ifndef VIXCTL_JOB_TABLE_H
#define VIXCTL_JOB_TABLE_H

#include <vix/client.h>

#include "client/vixctl/table.h"

struct libscols_table *job_table_new(void);

/* The queue is named only if it is not the one that the job would be in by default. */
void job_table_add(struct libscols_table *table, const struct vixc_status *job);

#endif
