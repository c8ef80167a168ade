/* Jobs as a table, one row each. */
#ifndef VIXCTL_JOB_TABLE_H
#define VIXCTL_JOB_TABLE_H

#include <vix/client.h>

#include "client/vixctl/table.h"

struct libscols_table *job_table_new(void);

/* The queue is worth its column only when some job is not in the one that it would be by default.
 */
bool job_chose_queue(const struct vixc_status *job);

void job_table_add(struct libscols_table *table, const struct vixc_status *job, bool with_queue);

#endif
