/* A job with placeholders, from which each row makes one. */
#ifndef VIXCTL_MAP_PATTERN_H
#define VIXCTL_MAP_PATTERN_H

#include <vix/client.h>

#include "client/vixctl/map/rows.h"

struct pattern;

/*
 * Borrows the job, whose payload is a string if it has one. With `is_shell`, its arguments are a
 * shell, "-c" and text. `columns` is as rows_columns gives it.
 */
struct pattern *pattern_open(const struct vixc_job *job, bool is_shell, size_t columns,
			     struct problem *problem);
void pattern_close(struct pattern *pattern);

/* The job lasts until the next call. NULL if the row does not suit the pattern. */
const struct vixc_job *pattern_fill(struct pattern *pattern, const struct row *row,
				    struct problem *problem);

#endif
